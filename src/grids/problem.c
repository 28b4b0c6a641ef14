#include "grids/problem.h"

/* The fraction of a wave's amplitude that is left after crossing an absorbing layer and returning.
 * Stronger damping would reflect more at the layer's inner side than it absorbs. */
#define REFLECTION 0.005

double dc_damping(const dc_field_problem *problem, int axis, int64_t cell) {
    const dc_grid *grid = &problem->grid;
    const double width = (double)problem->absorbing_width;
    double damping = 0;
    for (int side = 0; side < 2; side++) {
        double depth = 1 - (double)(side ? grid->extent[axis] - 1 - cell : cell) / width;
        if (grid->face[axis][side] == DC_ABSORBING && depth > 0)
            damping += -1.5 * log(REFLECTION) / (width * grid->spacing[axis]) * depth * depth;
    }
    return damping;
}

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
