#include "grids/poisson/coarsen.h"

#include "grids/poisson/problem.h"

/* An axis is strongly coupled if it has at least this fraction of the strongest coupling. */
#define STRONG 0.6

/* Agglomerated blocks are this many times the minimum size, so that the next few levels need no
 * repartitioning. */
enum { AGGLOMERATED = 8 };

dc_coarse_axis dc_coarse_axis_of(const dc_grid *grid, int axis) {
    return (dc_coarse_axis){grid->extent[axis], grid->extent[axis],
                            grid->face[axis][0] == DC_PERIODIC};
}

static int64_t finest_place(const dc_coarse_axis *coarse, int64_t cell) {
    if (cell == coarse->extent)
        return coarse->finest;
    for (int halving = coarse->halvings - 1; halving >= 0; halving--)
        cell = dc_fine_place(cell, coarse->short_interval[halving]);
    return cell;
}

int64_t dc_cell_gap(const dc_coarse_axis *coarse, int64_t cell) {
    if (coarse->extent == 1 || (!coarse->periodic && (cell < 0 || cell >= coarse->extent - 1)))
        return 0;
    cell = (cell + coarse->extent) % coarse->extent;
    return finest_place(coarse, cell + 1) - finest_place(coarse, cell);
}

double dc_cell_width(const dc_coarse_axis *coarse, int64_t cell) {
    if (coarse->extent == 1)
        return (double)coarse->finest;
    /* An insulated face lies half a finest cell beyond the end. */
    return (double)(dc_max(1, dc_cell_gap(coarse, cell - 1)) +
                    dc_max(1, dc_cell_gap(coarse, cell))) /
           2;
}

/* With an odd number of intervals, one is not merged. Choosing the longest keeps their lengths
 * even. Each halving has left at most one short interval, so a long one is among the first few. */
static int64_t choose_short_interval(const dc_coarse_axis *coarse, int64_t intervals) {
    int64_t best = 0;
    for (int64_t pair = 1; pair <= coarse->halvings && 2 * pair < intervals; pair++)
        if (dc_cell_gap(coarse, 2 * pair) > dc_cell_gap(coarse, 2 * best))
            best = pair;
    return best;
}

int64_t dc_halve_axis(dc_coarse_axis *coarse) {
    const int64_t intervals = coarse->extent - !coarse->periodic;
    const int64_t short_interval = intervals % 2 && coarse->extent > 2
                                       ? choose_short_interval(coarse, intervals)
                                       : DC_NO_SHORT_INTERVAL;
    coarse->extent = coarse->extent == 2 ? 1 : dc_ceil_div(intervals, 2) + !coarse->periodic;
    return coarse->short_interval[coarse->halvings++] = short_interval;
}

int dc_halvable_axes(const dc_grid *grid) {
    const dc_brick unknowns = dc_grid_unknowns(grid);
    int axes = 0;
    for (int axis = 0; axis < DC_AXES; axis++)
        axes |= (unknowns.axis[axis].count > 1) << axis;
    return dc_brick_size(unknowns) ? axes : 0;
}

void dc_uniform_coupling(const dc_grid *grid, const dc_coarse_axis coarse_axes[DC_AXES],
                         double strength[DC_AXES]) {
    for (int axis = 0; axis < DC_AXES; axis++) {
        const dc_coarse_axis *coarse = &coarse_axes[axis];
        const double gap = (double)(coarse->finest - !coarse->periodic) /
                           (double)dc_max(1, coarse->extent - !coarse->periodic);
        strength[axis] = gap > 0 ? pow(gap * grid->spacing[axis], -2) : 0;
    }
}

int dc_strong_axes(const dc_grid *grid, const double strength[DC_AXES], bool strongest_only) {
    const int halvable = dc_halvable_axes(grid);
    double strongest = 0;
    for (int axis = 0; axis < DC_AXES; axis++)
        strongest = halvable >> axis & 1 ? fmax(strongest, strength[axis]) : strongest;
    int axes = 0;
    for (int axis = 0; axis < DC_AXES; axis++)
        axes |= !(strength[axis] < (strongest_only ? 1 : STRONG) * strongest) << axis;
    return axes & halvable;
}

/* A block needs two cells along the axis to be sure of keeping one. */
static bool too_thin(const dc_grid *grid, int axis) {
    if (!grid->cuts[axis])
        return grid->extent[axis] / grid->parts[axis] < 2;
    for (int part = 0; part < grid->parts[axis]; part++)
        if (dc_grid_part_range(grid, axis, part).count < 2)
            return true;
    return false;
}

bool dc_agglomerate(dc_grid *grid, int axis, int64_t fewest) {
    const int blocks = dc_grid_blocks(grid);
    const bool small = blocks > 1 && dc_grid_cells(grid) < fewest * blocks;
    if (!small && !too_thin(grid, axis))
        return false;
    for (int any = 0; any < DC_AXES; any++)
        grid->cuts[any] = NULL;
    if (small)
        dc_grid_split(grid, (int)dc_max(1, dc_grid_cells(grid) / (AGGLOMERATED * fewest)));
    grid->parts[axis] = (int)dc_min(grid->parts[axis], grid->extent[axis] / 2);
    return true;
}

void dc_halve_blocks(dc_grid *grid, int axis, const dc_coarse_axis *halved, int64_t *cuts) {
    const int64_t short_interval = halved->short_interval[halved->halvings - 1];
    for (int part = 0; part < grid->parts[axis]; part++)
        cuts[part] = dc_ceil_div(
            dc_coarse_halves(dc_grid_part_range(grid, axis, part).first, short_interval), 2);
    cuts[grid->parts[axis]] = grid->extent[axis] = halved->extent;
    grid->cuts[axis] = cuts;
}
