/* L-BFGS (Liu and Nocedal 1989) whose whole state is one array. NLopt's cannot be saved, so a
 * search that must go on from a checkpoint as if it had never stopped uses this one. Nothing here
 * is collective. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t parameters;
    double *state; /* of dc_lbfgs_size numbers */
} dc_lbfgs;

int64_t dc_lbfgs_size(int64_t parameters);

void dc_lbfgs_start(dc_lbfgs search, const double *point);

/* False for a state that is all zeros. */
bool dc_lbfgs_has_started(dc_lbfgs search);

/* The point to evaluate next. */
const double *dc_lbfgs_trial(dc_lbfgs search);

/* Takes the value and the gradient there. Returns false if no step lowers the value any more. */
bool dc_lbfgs_take(dc_lbfgs search, double value, const double *gradient);
