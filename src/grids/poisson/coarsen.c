#include "grids/poisson/coarsen.h"

#include "grids/poisson/problem.h"

/* An axis counts as strong from this share of the strongest. */
#define STRONG 0.6

/* Gathered blocks are this many times the smallest, so that they last for some levels. */
enum { GATHERED = 8 };

dc_ladder dc_ladder_of(const dc_grid *grid, int axis) {
    return (dc_ladder){grid->extent[axis], grid->extent[axis], grid->face[axis][0] == DC_PERIODIC};
}

static int64_t finest_place(const dc_ladder *ladder, int64_t cell) {
    if (cell == ladder->extent)
        return ladder->finest;
    for (int halving = ladder->halvings - 1; halving >= 0; halving--)
        cell = dc_fine_place(cell, ladder->short_interval[halving]);
    return cell;
}

int64_t dc_ladder_gap(const dc_ladder *ladder, int64_t cell) {
    if (ladder->extent == 1 || (!ladder->periodic && (cell < 0 || cell >= ladder->extent - 1)))
        return 0;
    cell = (cell + ladder->extent) % ladder->extent;
    return finest_place(ladder, cell + 1) - finest_place(ladder, cell);
}

double dc_ladder_width(const dc_ladder *ladder, int64_t cell) {
    if (ladder->extent == 1)
        return (double)ladder->finest;
    /* An insulated face lies half a finest cell beyond the end. */
    return (double)(dc_max(1, dc_ladder_gap(ladder, cell - 1)) +
                    dc_max(1, dc_ladder_gap(ladder, cell))) /
           2;
}

/* The longest interval stays, so that none falls far behind the others. Each halving has left at
 * most one that is short, so a long one is among the first. */
static int64_t choose_short_interval(const dc_ladder *ladder, int64_t intervals) {
    int64_t best = 0;
    for (int64_t pair = 1; pair <= ladder->halvings && 2 * pair < intervals; pair++)
        if (dc_ladder_gap(ladder, 2 * pair) > dc_ladder_gap(ladder, 2 * best))
            best = pair;
    return best;
}

int64_t dc_ladder_halve(dc_ladder *ladder) {
    const int64_t intervals = ladder->extent - !ladder->periodic;
    const int64_t short_interval = intervals % 2 && ladder->extent > 2
                                       ? choose_short_interval(ladder, intervals)
                                       : DC_NO_SHORT_INTERVAL;
    ladder->extent = ladder->extent == 2 ? 1 : dc_ceil_div(intervals, 2) + !ladder->periodic;
    return ladder->short_interval[ladder->halvings++] = short_interval;
}

int dc_halvable_axes(const dc_grid *grid) {
    const dc_brick unknowns = dc_poisson_unknowns(grid);
    int axes = 0;
    for (int axis = 0; axis < DC_AXES; axis++)
        axes |= (unknowns.axis[axis].count > 1) << axis;
    return dc_brick_size(unknowns) ? axes : 0;
}

void dc_even_strengths(const dc_grid *grid, const dc_ladder ladders[DC_AXES],
                       double strength[DC_AXES]) {
    for (int axis = 0; axis < DC_AXES; axis++) {
        const dc_ladder *ladder = &ladders[axis];
        const double gap = (double)(ladder->finest - !ladder->periodic) /
                           (double)dc_max(1, ladder->extent - !ladder->periodic);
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

/* Of two cells side by side, one is kept. */
static bool too_thin(const dc_grid *grid, int axis) {
    if (!grid->cuts[axis])
        return grid->extent[axis] / grid->parts[axis] < 2;
    for (int part = 0; part < grid->parts[axis]; part++)
        if (dc_grid_part_range(grid, axis, part).count < 2)
            return true;
    return false;
}

bool dc_gather_blocks(dc_grid *grid, int axis, int64_t fewest) {
    const int blocks = dc_grid_blocks(grid);
    const bool small = blocks > 1 && dc_grid_cells(grid) < fewest * blocks;
    if (!small && !too_thin(grid, axis))
        return false;
    for (int any = 0; any < DC_AXES; any++)
        grid->cuts[any] = NULL;
    if (small)
        dc_grid_split(grid, (int)dc_max(1, dc_grid_cells(grid) / (GATHERED * fewest)));
    grid->parts[axis] = (int)dc_min(grid->parts[axis], grid->extent[axis] / 2);
    return true;
}

void dc_halve_blocks(dc_grid *grid, int axis, const dc_ladder *halved, int64_t *cuts) {
    const int64_t short_interval = halved->short_interval[halved->halvings - 1];
    for (int part = 0; part < grid->parts[axis]; part++)
        cuts[part] = dc_ceil_div(
            dc_coarse_halves(dc_grid_part_range(grid, axis, part).first, short_interval), 2);
    cuts[grid->parts[axis]] = grid->extent[axis] = halved->extent;
    grid->cuts[axis] = cuts;
}
