/* For --verify: a plain loop in double over a small patch, which knows nothing of halos or of the
 * kernels. Nothing here is collective. */
#pragma once

#include "grids/wave/layers.h"

/* After the quantities, a patch has the memory of each axis's filters. */
enum { DC_PATCH_ARRAYS = DC_QUANTITIES + DC_AXES * DC_LAYER_FILTERS };

typedef struct {
    const dc_field_problem *problem;
    dc_brick brick; /* where periodic, it may reach beyond the grid */
    double *values[DC_PATCH_ARRAYS];
} dc_patch;

/* Finds the indices of a patch's cell number `at`, in the patch and in the grid. */
void dc_patch_locate(const dc_grid *grid, dc_brick patch, int64_t at, int64_t place[DC_AXES],
                     int64_t cell[DC_AXES]);

/* The cell's value after the step that follows `step`. Its filters move on. */
double dc_patch_next(const dc_patch *patch, int64_t at, int64_t step);
