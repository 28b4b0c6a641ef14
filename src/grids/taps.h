/* A place between cells, as weights of the cells around it. Nothing here is collective. */
#pragma once

#include "grids/grid.h"
#include "kernels/grids/points.h"

/* A place counts in cells along each axis. */
typedef struct {
    double at[DC_AXES];
} dc_grid_place;

/* Lagrange's polynomial through `reach` cells on each side. A place on a cell has that one tap. The
 * taps beyond a periodic face stay there. Those beyond another face go to their images, as a field
 * goes on there. */
dc_taps dc_taps_at(const dc_grid *grid, int axis, double place, int reach);

/* The weight that a cell of the extended grid has, with all its images. A fixed cell has none. */
double dc_taps_share(const dc_grid *grid, int axis, const dc_taps *taps, int64_t place);

/* A cell whose block holds all taps, with a halo of their reach. */
void dc_nearest_cell(const dc_grid_place *place, int64_t cell[DC_AXES]);
