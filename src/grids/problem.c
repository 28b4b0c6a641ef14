#include "grids/problem.h"

static dc_status hold_values(dc_field_problem *problem, dc_links *links, void *block) {
    dc_quantity *values = &problem->boundary.values;
    const dc_precision precision = problem->precision;
    const int64_t cells = dc_brick_size(links->own);
    DC_SCOPED_ARENA(arena);
    void *given = dc_arena_alloc(&arena, cells, dc_real_bytes(precision), &links->team->error);
    DC_TRY(dc_team_agree(links->team));
    DC_TRY(dc_quantity_read(links->team, &problem->grid, values, precision, given));
    double least = INFINITY, most = -INFINITY;
    for (int64_t cell = 0; cell < cells; cell++) {
        if (dc_is_held(links, cell))
            dc_real_set(block, precision, cell, dc_real_at(given, precision, cell));
        least = fmin(least, dc_real_at(block, precision, cell));
        most = fmax(most, dc_real_at(block, precision, cell));
    }
    problem->coldest = least;
    problem->hottest = most;
    return dc_links_take_values(links, values, given);
}

dc_status dc_read_initial_heat(dc_field_problem *problem, dc_links *links, void *block) {
    dc_quantity *initial = &problem->quantity[DC_FIELD_NOW];
    DC_TRY(dc_quantity_read(links->team, &problem->grid, initial, problem->precision, block));
    problem->coldest = initial->least;
    problem->hottest = initial->most;
    DC_TRY(problem->boundary.values.name ? hold_values(problem, links, block)
                                         : dc_links_take_values(links, initial, block));
    for (const dc_link *link = links->list; link < links->list + links->count; link++)
        if (link->conductance > 0) {
            problem->coldest = fmin(problem->coldest, link->level);
            problem->hottest = fmax(problem->hottest, link->level);
        }
    problem->coldest = dc_team_allreduce_real(links->team, DC_MIN, problem->coldest);
    problem->hottest = dc_team_allreduce_real(links->team, DC_MAX, problem->hottest);
    return DC_OK;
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
    if (problem->reach > 1 || problem->absorbing_width)
        return 1;
    bool plain = !problem->wave && quantity[DC_HEAT_SOURCE].number == 0;
    for (dc_quantity_role role = DC_MEDIUM; role < DC_QUANTITIES; role++)
        plain &= !dc_varies(problem, role);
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
