/* The closed regions of a medium in which k is 0 in places: sets of free cells that reach each
 * other, but no held cell and no convective wall. Each has a steady state only if its f balances,
 * and then any constant can be added to its u. */
#pragma once

#include "grids/poisson/matrix.h"

/* Starts zeroed. Its memory belongs to the device. */
typedef struct {
    int64_t *root; /* for each cell of the block: one cell of its region there */
    double
        *name; /* for each root: its region's first index in the grid; not finite unless closed */
    int64_t count; /* over all ranks */
} dc_regions;

/* It overwrites the matrix's block on the host, and the finest level's x and b. */
dc_status dc_regions_find(dc_regions *regions, dc_poisson_system *system);

/* Gives each cell of `means` the mean of the values over its closed region, and else 0. The bits do
 * not depend on the ranks. `largest` becomes the largest magnitude in any closed region. */
dc_status dc_regions_average(const dc_regions *regions, const dc_poisson_system *system,
                             const double *values, double *means, double *largest);
