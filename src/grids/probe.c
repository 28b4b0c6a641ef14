#include "grids/probe.h"

#include "io/random.h"

#include <float.h>
#include <stdlib.h>

/* The first patches lie at the grid's corners, or a third of the way into the layers there. The
 * next lie at the corners of blocks, one at the shot, and the rest at random. */
static void choose_middle(const dc_field_problem *problem, int probe, int64_t middle[DC_AXES]) {
    const dc_grid *grid = &problem->grid;
    dc_random random = {.index = (uint64_t)probe};
    const int blocks = dc_grid_blocks(grid);
    const dc_brick block = dc_grid_block(grid, (int)(dc_random_uniform(&random) * blocks) % blocks);
    for (int axis = 0; axis < DC_AXES; axis++) {
        const int64_t last = grid->extent[axis] - 1, high = probe >> axis & 1;
        const int64_t layer = grid->layer[axis][high],
                      inwards = layer ? -dc_ceil_div(layer, 3) : dc_min(1, last);
        const dc_range own = block.axis[axis];
        middle[axis] = probe < 8    ? (high ? last - inwards : inwards)
                       : probe < 24 ? own.first + high * (own.count - 1)
                       : probe == 24 && problem->shot.present
                           ? (int64_t)(problem->shot.place.at[axis] + 0.5)
                           : (int64_t)(dc_random_uniform(&random) * (double)last + 0.5);
    }
}

static bool has_array(const dc_field_problem *problem, int array) {
    if (array >= DC_QUANTITIES)
        return problem->absorbing_width;
    return array < DC_MEDIUM || dc_varies(problem, array);
}

dc_status dc_probe_create(dc_team *team, dc_probe *probe, const dc_field_problem *problem) {
    const dc_grid *grid = &problem->grid;
    probe->problem = problem;
    probe->own = dc_grid_block(grid, team->rank);
    /* One step more than the default halo lasts, so that an exchange is checked too. */
    probe->steps =
        problem->reach > 1 ? 2 : 1 + (grid->dimensions == 3 ? DC_MOST_FUSED_3D : DC_MOST_FUSED_2D);
    for (int i = 0; i < DC_PROBES; i++) {
        choose_middle(problem, i, probe->middle[i]);
        for (int axis = 0; axis < DC_AXES; axis++) {
            dc_range *range = &probe->patch[i].axis[axis];
            *range = dc_range_grown((dc_range){probe->middle[i][axis], 1},
                                    (int64_t)probe->steps * problem->reach);
            if (grid->face[axis][0] != DC_PERIODIC)
                *range = dc_range_overlap(*range, dc_grid_whole(grid, axis));
        }
        probe->room = dc_max(probe->room, dc_brick_size(probe->patch[i]));
    }
    for (int array = 0; array < DC_PATCH_ARRAYS; array++)
        if (has_array(problem, array))
            probe->values[array] = dc_arena_alloc(&probe->arena, DC_PROBES * probe->room,
                                                  sizeof(double), &team->error);
    probe->spare = dc_arena_alloc(&probe->arena, probe->room, sizeof(double), &team->error);
    return dc_team_agree(team);
}

/* A cell of a layer gets the value on its face. */
void dc_probe_take(dc_probe *probe, dc_quantity_role role, const void *values) {
    const dc_grid *grid = &probe->problem->grid;
    for (int i = 0; i < DC_PROBES; i++)
        for (int64_t at = 0; at < dc_brick_size(probe->patch[i]); at++) {
            int64_t place[DC_AXES], cell[DC_AXES];
            dc_patch_locate(grid, probe->patch[i], at, place, cell);
            for (int axis = 0; axis < DC_AXES; axis++)
                cell[axis] = dc_max(0, dc_min(grid->extent[axis] - 1, cell[axis]));
            const int64_t own = dc_brick_find(probe->own, cell);
            if (own >= 0)
                probe->values[role][i * probe->room + at] =
                    dc_real_at(values, probe->problem->precision, own);
        }
}

void dc_probe_take_layers(dc_probe *probe, const dc_layers *layers) {
    for (int i = 0; i < DC_PROBES && probe->problem->absorbing_width; i++)
        for (int64_t at = 0; at < dc_brick_size(probe->patch[i]); at++) {
            int64_t place[DC_AXES], cell[DC_AXES];
            dc_patch_locate(&probe->problem->grid, probe->patch[i], at, place, cell);
            for (int face = 0; face < DC_FACES; face++) {
                const int64_t own = dc_brick_find(layers->face[face].own, cell);
                const int filters = DC_QUANTITIES + face / 2 * DC_LAYER_FILTERS;
                for (int k = 0; own >= 0 && k < DC_LAYER_VALUES; k++)
                    probe->values[k < 2 ? k : filters + k - 2][i * probe->room + at] =
                        dc_real_at(layers->face[face].host, probe->problem->precision,
                                   own * DC_LAYER_VALUES + k);
            }
        }
}

static bool is_within(const dc_patch *patch, int64_t at, const int64_t middle[DC_AXES],
                      int64_t distance) {
    int64_t place[DC_AXES], cell[DC_AXES], apart = 0;
    dc_patch_locate(&patch->problem->grid, patch->brick, at, place, cell);
    for (int axis = 0; axis < DC_AXES; axis++)
        apart += llabs(patch->brick.axis[axis].first + place[axis] - middle[axis]);
    return apart <= distance;
}

/* Steps the cells that the middle will depend on, and returns the largest magnitude that the field
 * reached. */
static double step_patch(dc_probe *probe, const dc_patch *patch, const int64_t middle[DC_AXES],
                         int64_t step) {
    const int64_t cells = dc_brick_size(patch->brick);
    double *now = patch->values[DC_FIELD_NOW], largest = 0;
    for (int64_t left = probe->steps - 1; left >= 0; left--, step++) {
        for (int64_t at = 0; at < cells; at++)
            probe->spare[at] = is_within(patch, at, middle, left * probe->problem->reach)
                                   ? dc_patch_next(patch, at, step)
                                   : now[at];
        for (int64_t at = 0; at < cells; at++) {
            largest = fmax(largest, fmax(fabs(probe->spare[at]), fabs(now[at])));
            patch->values[DC_FIELD_BEFORE][at] = now[at];
            now[at] = probe->spare[at];
        }
    }
    return largest;
}

/* Returns whether this rank has the cell. */
static bool find_value(const dc_probe *probe, const void *block, const dc_layers *layers,
                       const int64_t cell[DC_AXES], double *value) {
    int64_t at = dc_brick_find(probe->own, cell);
    for (int face = 0; face < DC_FACES && at < 0; face++) {
        at = DC_LAYER_VALUES * dc_brick_find(layers->face[face].own, cell);
        block = layers->face[face].host;
    }
    *value = at < 0 ? 0 : dc_real_at(block, probe->problem->precision, at);
    return at >= 0;
}

double dc_probe_error(dc_team *team, dc_probe *probe, int64_t step, const void *later,
                      const dc_layers *layers) {
    /* Below this, subnormal numbers leave too few digits. */
    const double tiny =
        probe->problem->precision == DC_SINGLE ? FLT_MIN / FLT_EPSILON : DBL_MIN / DBL_EPSILON;
    for (int array = 0; array < DC_PATCH_ARRAYS; array++)
        if (probe->values[array])
            dc_team_allgather_in_place(team, probe->values[array],
                                       DC_PROBES * probe->room * (int64_t)sizeof(double));
    double worst = 0, found;
    for (int i = 0; i < DC_PROBES; i++) {
        if (!find_value(probe, later, layers, probe->middle[i], &found))
            continue;
        dc_patch patch = {probe->problem, probe->patch[i]};
        for (int array = 0; array < DC_PATCH_ARRAYS; array++)
            if (probe->values[array])
                patch.values[array] = probe->values[array] + i * probe->room;
        const double scale = fmax(tiny, step_patch(probe, &patch, probe->middle[i], step));
        const double wanted =
            patch.values[DC_FIELD_NOW][dc_brick_find(patch.brick, probe->middle[i])];
        const double error = fabs(found - wanted) / scale;
        worst = fmax(worst, isnan(error) ? INFINITY : error);
    }
    return dc_team_allreduce_real(team, DC_MAX, worst);
}
