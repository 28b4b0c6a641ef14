#include "grids/problem.h"

double dc_shot_increment(const dc_field_problem *problem, int64_t step) {
    if (!problem->shot.present)
        return 0;
    const double dt = problem->dt, *spacing = problem->grid.spacing;
    /* The first step is half of a leapfrog step. */
    return dc_shot_strength(&problem->shot, step, dt) * (step ? 1 : 0.5) * (dt / spacing[0]) *
           (dt / spacing[2]) / spacing[1];
}

int dc_default_depth(const dc_field_problem *problem) {
    const dc_grid *grid = &problem->grid;
    const dc_quantity *quantity = problem->quantity;
    if (problem->reach > 1 || problem->absorbing_width)
        return 1;
    bool plain = !problem->wave && quantity[DC_HEAT_SOURCE].number == 0;
    for (dc_quantity_role role = DC_MEDIUM; role < DC_QUANTITIES; role++)
        plain &= !quantity[role].is_field;
    const int fused = grid->dimensions == 3 ? DC_MOST_FUSED_3D : DC_MOST_FUSED_2D;
    /* Without fused steps, a deep halo saves only messages. */
    int depth = plain ? fused : dc_grid_blocks(grid) > 1 ? fused / 2 : 1;
    /* A halo costs memory, and work that the neighbour does too. */
    for (;; depth /= 2) {
        double growth = 1;
        for (int axis = 0; axis < DC_AXES; axis++)
            if (dc_grid_has_axis(grid, axis))
                growth *= 1 + 2.0 * depth * grid->parts[axis] / (double)grid->extent[axis];
        if (depth == 1 || growth < 1.1)
            return depth;
    }
}

/* The memory of a layer's cells is not exchanged, so none of them can be stepped in a halo. */
int dc_deepest(const dc_field_problem *problem) {
    return problem->absorbing_width ? 1 : DC_DEEPEST_HALO / problem->reach;
}
