/* A rank's rows of X meet a panel of Y. The terms of a row are reduced a tile of Y at a time, and
 * the tiles come in their order on any number of ranks, so the bits are the same. */
#pragma once

#include "device/kernel.h"
#include "kernels/formula/program.h"
#include "kernels/formula/tiles.h"

/* In the order of the choices of --reduce. */
typedef enum {
    DC_PAIRS_SUM,
    DC_PAIRS_MIN,
    DC_PAIRS_MAX,
    DC_PAIRS_ARGMIN,
    DC_PAIRS_ARGMAX,
    DC_PAIRS_LOGSUMEXP
} dc_pair_reduction;

/* Where a symbol gets its value. Its place is that, plus DC_PAIR_SOURCES times any field. */
typedef enum {
    DC_PAIR_X_FIELD,
    DC_PAIR_X_ROW,
    DC_PAIR_Y_FIELD,
    DC_PAIR_Y_ROW,
    DC_PAIR_SQUARED_DISTANCE,
    DC_PAIR_PRODUCT,
    DC_PAIR_SOURCES
} dc_pair_source;

/* A sum and its rounding errors; an extreme and its row of Y; or the largest term, and the sum of
 * the exponentials of the terms less that. */
typedef struct {
    double value, rest;
} dc_partial;

DC_INLINE bool dc_seeks_least(dc_pair_reduction how) {
    return how == DC_PAIRS_MIN || how == DC_PAIRS_ARGMIN;
}

DC_INLINE bool dc_gives_rows(dc_pair_reduction how) {
    return how == DC_PAIRS_ARGMIN || how == DC_PAIRS_ARGMAX;
}

DC_INLINE dc_partial dc_no_terms(dc_pair_reduction how) {
    const dc_partial none = {how == DC_PAIRS_SUM ? 0 : dc_seeks_least(how) ? INFINITY : -INFINITY};
    return none;
}

/* Takes in a later tile. A sum is Knuth's, with its exact error. */
DC_INLINE void dc_merge_tile(dc_pair_reduction how, dc_partial *partial, dc_partial tile) {
    const double before = partial->value;
    if (how == DC_PAIRS_SUM) {
        const double sum = partial->value = before + tile.value, taken = sum - before;
        if (isfinite(sum))
            partial->rest += (before - (sum - taken)) + (tile.value - taken);
    } else if (how == DC_PAIRS_LOGSUMEXP) {
        const double top = partial->value = dc_do_MAX(before, tile.value, 0);
        if (isfinite(top))
            partial->rest =
                partial->rest * dc_exp(before - top) + tile.rest * dc_exp(tile.value - top);
    } else if (isnan(tile.value) ||
               (dc_seeks_least(how) ? tile.value < before : tile.value > before)) {
        *partial = tile;
    }
}

typedef struct {
    dc_formula_code code;
    dc_pair_reduction reduction;
    dc_row_tiles x, y;    /* the first fields of Y are its coordinates, as many as X has */
    dc_partial *partials; /* for each row of X */

    /* For a card. */
    int rows_at_once;          /* in a thread, as its kernel was compiled */
    dc_partial *tile_partials; /* room for each tile and row, to share the tiles out; or NULL */
} dc_pairs_job;

enum { DC_PAIR_THREADS = 128 };

/* There must be a row of X. */
DC_DECLARE_KERNEL(pairs_meet, dc_pairs_job);
