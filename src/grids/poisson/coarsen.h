/* The geometry of the levels. Nothing here is collective.
 *
 * A level keeps every other cell of the one above along one axis, and both end cells. So faces stay
 * where they are, for any extent. Where the intervals are odd in number, one stays as it was. */
#pragma once

#include "grids/grid.h"
#include "kernels/grids/poisson.h"

enum { DC_MOST_HALVINGS = 64 };

/* How one axis of the finest grid has been halved so far. */
typedef struct {
    int64_t finest, extent;
    bool periodic;
    int halvings;
    int64_t short_interval[DC_MOST_HALVINGS];
} dc_coarse_axis;

dc_coarse_axis dc_coarse_axis_of(const dc_grid *grid, int axis);

/* Halves the axis once more, and returns the `short_interval` for a dc_poisson_job. */
int64_t dc_halve_axis(dc_coarse_axis *coarse);

/* Lengths in cells of the finest grid. The gap is the distance from a cell to the next, or 0 if no
 * face joins them. The width is that of the cell's control volume. The cell may lie one beyond an
 * end. */
int64_t dc_cell_gap(const dc_coarse_axis *coarse, int64_t cell);
double dc_cell_width(const dc_coarse_axis *coarse, int64_t cell);

/* The axes along which there is more than one unknown, as bits. */
int dc_halvable_axes(const dc_grid *grid);

/* How strongly neighbours are coupled along each axis, if k is a number. */
void dc_uniform_coupling(const dc_grid *grid, const dc_coarse_axis coarse_axes[DC_AXES],
                         double strength[DC_AXES]);

/* Relaxation smooths an error only along the strongest axes. Returns those, as bits. */
int dc_strong_axes(const dc_grid *grid, const double strength[DC_AXES], bool strongest_only);

/* Repartitions the grid for fewer ranks, if its blocks have fewer cells than `fewest` or are too
 * thin to be halved along the axis. Returns whether it did. */
bool dc_agglomerate(dc_grid *grid, int axis, int64_t fewest);

/* Halves the grid along an axis, and leaves each coarse cell on the rank of its fine cell. `cuts`
 * has room for one more than the parts along the axis. */
void dc_halve_blocks(dc_grid *grid, int axis, const dc_coarse_axis *halved, int64_t *cuts);
