/* A sum over rows that are spread over the ranks, and how a search evaluates it.
 *
 * Every rank runs the same search on the same sums, so an evaluation needs only the reduction that
 * joins them. But MPI need not give all ranks the same last bits, so that reduction also shows
 * whether their points were the same. Once they were not, rank 0 leads, and broadcasts its own. */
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

/* An array of sums has room for the parameters and so many more. */
enum { DC_EXTRA_SUMS = 5 };

typedef struct {
    bool led;
    /* A rank raises the alert if this flag is set, or if dc_now has passed this time. */
    const atomic_bool *interrupted; /* or NULL */
    double alarm;
    bool alerted; /* by any rank, in the latest evaluation */
} dc_accord;

/* A search whose state has so many bytes is not worth a copy on each rank, and starts led. */
static inline bool dc_needs_a_leader(int64_t bytes) {
    return bytes > 64 * DC_MIB;
}

/* Evaluates the objective over all ranks, at a point that they all have. */
dc_status dc_evaluate(dc_team *team, const dc_objective *objective, const double *point,
                      double *sums);

/* The same for a search's `trial`: a point and then 1, or 0 to end the search with no evaluation.
 * Afterwards every rank has rank 0's trial. */
dc_status dc_evaluate_trial(dc_team *team, const dc_objective *objective, dc_accord *accord,
                            double *trial, double *sums);
