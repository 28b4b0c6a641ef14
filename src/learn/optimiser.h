/* Minimises a sum over rows that are spread over the ranks.
 *
 * The objective is a user's, so it may be badly scaled, or have a wrong gradient.
 * NLopt does the search: L-BFGS, Nelder-Mead, or Brent's form of Powell's method. */
#pragma once

#include "learn/objective.h"

/* Without a gradient, the first stands for the second. */
typedef enum { DC_LBFGS, DC_NELDER_MEAD, DC_POWELL } dc_search_method;

typedef struct {
    double *point; /* the start, and then the best so far; the same on all ranks */
    int64_t most_evaluations;
    const atomic_bool *interrupted; /* or NULL; one rank's ends the search */
    dc_search_method method;
    const double *lower, *upper; /* bounds on the point; both or neither may be NULL */

    double value; /* at `point`; infinite until a finite one was seen */
    int64_t evaluations;
    bool was_interrupted;
} dc_search;

/* Ends when no step improves the value, after `most_evaluations`, or on an interruption. */
dc_status dc_minimise(dc_team *team, const dc_objective *objective, dc_search *search);
