#include "grids/probe.h"

#include "io/random.h"

#include <float.h>
#include <string.h>

/* The first patches lie at the grid's corners, the next at the corners of blocks, one at the shot,
 * and the rest at random. */
static void choose_middle(const dc_field_problem *problem, int probe, int64_t middle[DC_AXES]) {
    const dc_grid *grid = &problem->grid;
    dc_random random = {.index = (uint64_t)probe};
    const int blocks = dc_grid_blocks(grid);
    const dc_brick block = dc_grid_block(grid, (int)(dc_random_uniform(&random) * blocks) % blocks);
    for (int axis = 0; axis < DC_AXES; axis++) {
        const int64_t last = grid->extent[axis] - 1, high = probe >> axis & 1;
        const dc_range own = block.axis[axis];
        middle[axis] = probe < 8    ? dc_max(0, dc_min(last, high ? last - 1 : 1))
                       : probe < 24 ? own.first + high * (own.count - 1)
                       : probe == 24 && problem->shot.present
                           ? problem->shot.cell[axis]
                           : (int64_t)(dc_random_uniform(&random) * (double)last + 0.5);
    }
}

dc_status dc_probe_create(dc_team *team, dc_probe *probe, const dc_field_problem *problem) {
    const dc_grid *grid = &problem->grid;
    probe->problem = problem;
    probe->own = dc_grid_block(grid, team->rank);
    /* One step more than the default halo lasts, so that an exchange is checked too. */
    probe->steps = 1 + (grid->dimensions == 3 ? DC_MOST_FUSED_3D : DC_MOST_FUSED_2D);
    for (int i = 0; i < DC_PROBES; i++) {
        choose_middle(problem, i, probe->middle[i]);
        for (int axis = 0; axis < DC_AXES; axis++) {
            dc_range *range = &probe->patch[i].axis[axis];
            *range = dc_range_grown((dc_range){probe->middle[i][axis], 1}, probe->steps);
            if (grid->face[axis][0] != DC_PERIODIC)
                *range = dc_range_overlap(*range, (dc_range){0, grid->extent[axis]});
        }
        probe->room = dc_max(probe->room, dc_brick_size(probe->patch[i]));
    }
    for (dc_quantity_role role = 0; role < DC_QUANTITIES; role++)
        probe->values[role] =
            dc_arena_alloc(&probe->arena, DC_PROBES * probe->room, sizeof(double), &team->error);
    probe->spare = dc_arena_alloc(&probe->arena, probe->room, sizeof(double), &team->error);
    return dc_team_agree(team);
}

/* Finds the indices of a patch's cell number `at`, in the patch and in the grid. */
static void locate(const dc_grid *grid, dc_brick patch, int64_t at, int64_t place[DC_AXES],
                   int64_t cell[DC_AXES]) {
    for (int axis = DC_AXES - 1; axis >= 0; at /= patch.axis[axis--].count) {
        const int64_t extent = grid->extent[axis];
        place[axis] = at % patch.axis[axis].count;
        cell[axis] = ((patch.axis[axis].first + place[axis]) % extent + extent) % extent;
    }
}

void dc_probe_take(dc_probe *probe, dc_quantity_role role, const void *values) {
    for (int i = 0; i < DC_PROBES; i++)
        for (int64_t at = 0; at < dc_brick_size(probe->patch[i]); at++) {
            int64_t place[DC_AXES], cell[DC_AXES];
            locate(&probe->problem->grid, probe->patch[i], at, place, cell);
            const int64_t own = dc_brick_find(probe->own, cell);
            if (own >= 0)
                probe->values[role][i * probe->room + at] =
                    dc_real_at(values, probe->problem->precision, own);
        }
}

typedef struct {
    const dc_field_problem *problem;
    dc_brick brick;
    double *values[DC_QUANTITIES];
} patch;

static double coefficient(const patch *patch, dc_quantity_role role, int64_t at) {
    const dc_quantity *quantity = &patch->problem->quantity[role];
    return quantity->is_field ? patch->values[role][at] : quantity->number;
}

/* A cell at the patch's end has no neighbour there, which is what an insulated face means. */
static double inflow(const patch *patch, int64_t at, const int64_t place[DC_AXES]) {
    const double *u = patch->values[DC_FIELD_NOW];
    double sum = 0;
    int64_t stride = 1;
    for (int axis = DC_AXES - 1; axis >= 0; stride *= patch->brick.axis[axis--].count)
        for (int64_t side = -1; side <= 1; side += 2) {
            if (place[axis] + side < 0 || place[axis] + side >= patch->brick.axis[axis].count)
                continue;
            const double here = coefficient(patch, DC_MEDIUM, at),
                         there = coefficient(patch, DC_MEDIUM, at + side * stride);
            const double face = patch->problem->wave ? here * here
                                : here + there > 0   ? 2 * here * (there / (here + there))
                                                     : 0;
            sum +=
                face * (u[at + side * stride] - u[at]) / pow(patch->problem->grid.spacing[axis], 2);
        }
    return sum;
}

static double next_value(const patch *patch, int64_t at, int64_t step) {
    const dc_field_problem *problem = patch->problem;
    const dc_grid *grid = &problem->grid;
    const double u = patch->values[DC_FIELD_NOW][at], dt = problem->dt;
    int64_t place[DC_AXES], cell[DC_AXES];
    locate(grid, patch->brick, at, place, cell);
    double damping = 0;
    for (int axis = 0; axis < DC_AXES; axis++) {
        if ((!cell[axis] && dc_face_is_fixed(grid->face[axis][0])) ||
            (cell[axis] == grid->extent[axis] - 1 && dc_face_is_fixed(grid->face[axis][1])))
            return u;
        damping += problem->absorbing_width ? dc_damping(problem, axis, cell[axis]) : 0;
    }
    if (!problem->wave)
        return u + dt * (inflow(patch, at, place) + coefficient(patch, DC_HEAT_SOURCE, at)) /
                       coefficient(patch, DC_CAPACITY, at);
    const double s = damping * coefficient(patch, DC_MEDIUM, at) * dt;
    const bool hit = !memcmp(cell, problem->shot.cell, sizeof cell);
    return (2 * u - (1 - s) * patch->values[DC_FIELD_BEFORE][at] +
            dt * dt * inflow(patch, at, place)) /
               (1 + s) +
           (hit ? dc_shot_increment(problem, step) : 0);
}

/* Steps the patch, and returns the largest magnitude that its field reached. */
static double step_patch(dc_probe *probe, const patch *patch, int64_t first_step) {
    const int64_t cells = dc_brick_size(patch->brick);
    double largest = 0;
    for (int64_t step = first_step; step < first_step + probe->steps; step++) {
        for (int64_t at = 0; at < cells; at++)
            probe->spare[at] = next_value(patch, at, step);
        for (int64_t at = 0; at < cells; at++) {
            patch->values[DC_FIELD_BEFORE][at] = patch->values[DC_FIELD_NOW][at];
            patch->values[DC_FIELD_NOW][at] = probe->spare[at];
            largest = fmax(largest,
                           fmax(fabs(probe->spare[at]), fabs(patch->values[DC_FIELD_BEFORE][at])));
        }
    }
    return largest;
}

double dc_probe_error(dc_team *team, dc_probe *probe, int64_t step, const void *later) {
    const dc_precision precision = probe->problem->precision;
    /* Below this, subnormal numbers leave too few digits. */
    const double tiny = precision == DC_SINGLE ? FLT_MIN / FLT_EPSILON : DBL_MIN / DBL_EPSILON;
    for (dc_quantity_role role = 0; role < DC_QUANTITIES; role++)
        dc_team_allgather_in_place(team, probe->values[role],
                                   DC_PROBES * probe->room * (int64_t)sizeof(double));
    double worst = 0;
    for (int i = 0; i < DC_PROBES; i++) {
        const int64_t own = dc_brick_find(probe->own, probe->middle[i]);
        if (own < 0)
            continue;
        patch patch = {probe->problem, probe->patch[i]};
        for (dc_quantity_role role = 0; role < DC_QUANTITIES; role++)
            patch.values[role] = probe->values[role] + i * probe->room;
        const double scale = fmax(tiny, step_patch(probe, &patch, step));
        const double wanted =
            patch.values[DC_FIELD_NOW][dc_brick_find(patch.brick, probe->middle[i])];
        const double error = fabs(dc_real_at(later, precision, own) - wanted) / scale;
        worst = fmax(worst, isnan(error) ? INFINITY : error);
    }
    return dc_team_allreduce_real(team, DC_MAX, worst);
}
