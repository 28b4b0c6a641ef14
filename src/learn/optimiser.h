/* Minimises a sum over rows that are spread over the ranks.
 *
 * The objective is a user's, so it may be badly scaled, or have a wrong gradient.
 * NLopt runs on rank 0: L-BFGS, Nelder-Mead, or Brent's form of Powell's method. For each point
 * that it asks for, every rank evaluates its own rows, and one reduction joins them. */
#pragma once

#include "mpi/team.h"

typedef struct {
    void *context;
    int64_t parameters;
    bool has_gradient;
    /* Sets sums[0] to this rank's share of the value, and with a gradient sums[1 + i] to its share
     * of each derivative. They start as zeros. Not collective. */
    void (*evaluate)(void *context, const double *point, double *sums, dc_error *error);
} dc_objective;

/* Without a gradient, the first stands for the second. */
typedef enum { DC_LBFGS, DC_NELDER_MEAD, DC_POWELL } dc_search_method;

typedef struct {
    double *point; /* the start, and then the best so far; the same on all ranks */
    int64_t most_evaluations;
    bool (*monitor)(void *monitor_context); /* collective, after each evaluation; or NULL */
    void *monitor_context;
    dc_search_method method;
    const double *lower, *upper; /* bounds on the point; both or neither may be NULL */

    double value; /* at `point`; infinite until a finite one was seen */
    int64_t evaluations;
} dc_search;

/* Evaluates the objective over all ranks. `sums` has room for `parameters` + 2. */
dc_status dc_evaluate(dc_team *team, const dc_objective *objective, const double *point,
                      double *sums);

/* Ends when no step improves the value, after `most_evaluations`, or when the monitor returns
 * false. */
dc_status dc_minimise(dc_team *team, const dc_objective *objective, dc_search *search);
