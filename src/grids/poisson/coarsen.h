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
} dc_ladder;

dc_ladder dc_ladder_of(const dc_grid *grid, int axis);

/* Returns the short interval, as a dc_poisson_job has it. */
int64_t dc_ladder_halve(dc_ladder *ladder);

/* In finest cells: from a cell to the next, or 0 if no face joins them; and the length that a cell
 * stands for. The cell may lie one beyond an end. */
int64_t dc_ladder_gap(const dc_ladder *ladder, int64_t cell);
double dc_ladder_width(const dc_ladder *ladder, int64_t cell);

/* The axes along which there is more than one unknown, as bits. */
int dc_halvable_axes(const dc_grid *grid);

/* How strongly neighbours are coupled along each axis, if k is a number. */
void dc_even_strengths(const dc_grid *grid, const dc_ladder ladders[DC_AXES],
                       double strength[DC_AXES]);

/* Relaxation smooths an error only along the strongest axes. Returns those, as bits. */
int dc_strong_axes(const dc_grid *grid, const double strength[DC_AXES], bool strongest_only);

/* Cuts the grid anew for fewer ranks, if its blocks have fewer cells than `fewest` or are too thin
 * to be halved along the axis. Returns whether it did. */
bool dc_gather_blocks(dc_grid *grid, int axis, int64_t fewest);

/* Each kept cell stays on its rank. `cuts` has room for one more than the parts along the axis. */
void dc_halve_blocks(dc_grid *grid, int axis, const dc_ladder *halved, int64_t *cuts);
