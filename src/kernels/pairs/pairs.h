/* How the terms of one row of X are reduced, a tile of Y at a time. The tiles come in their order
 * on any number of ranks, so the bits are the same. */
#pragma once

#include "kernels/formula/program.h"

/* In the order of the choices of --reduce. */
typedef enum {
    DC_PAIRS_SUM,
    DC_PAIRS_MIN,
    DC_PAIRS_MAX,
    DC_PAIRS_ARGMIN,
    DC_PAIRS_ARGMAX,
    DC_PAIRS_LOGSUMEXP
} dc_pair_reduction;

/* A sum and its rounding errors; an extreme and its row of Y; or the largest term, and the sum of
 * the exponentials of the terms less that. */
typedef struct {
    double value, rest;
} dc_partial;

static inline bool dc_seeks_least(dc_pair_reduction how) {
    return how == DC_PAIRS_MIN || how == DC_PAIRS_ARGMIN;
}

static inline bool dc_gives_rows(dc_pair_reduction how) {
    return how == DC_PAIRS_ARGMIN || how == DC_PAIRS_ARGMAX;
}

static inline dc_partial dc_no_terms(dc_pair_reduction how) {
    return (dc_partial){how == DC_PAIRS_SUM ? 0 : dc_seeks_least(how) ? INFINITY : -INFINITY, 0};
}
