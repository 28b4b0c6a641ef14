/* The loops over one row of X and one tile of Y. */
#pragma once

#include "device/backend.h"
#include "kernels/pairs/pairs.h"

/* In both `x` and `y` a row's columns lie DC_TILE_ROWS apart, and `to` gets a whole tile. `y` and
 * `to` begin on cache lines. */
typedef void dc_pair_measure(const double *x, const double *y, int64_t columns, double *to);

typedef struct {
    dc_pair_measure *squared_distances, *products;
    /* `first` is the tile's first row. It overwrites the terms, which have a whole tile's room. */
    void (*reduce)(dc_pair_reduction how, double *terms, int64_t count, int64_t first,
                   dc_partial *partial);
} dc_pair_loops;

/* The kernel pairs_meet, for rows in the host's memory. */
void dc_host_pairs_meet(dc_isa isa, const dc_pairs_job *job);
