#include "grids/plain.h"

#include "grids/wave/accuracy.h"

#include <stdlib.h>

void dc_patch_locate(const dc_grid *grid, dc_brick patch, int64_t at, int64_t place[DC_AXES],
                     int64_t cell[DC_AXES]) {
    for (int axis = DC_AXES - 1; axis >= 0; at /= patch.axis[axis--].count) {
        const int64_t extent = grid->extent[axis];
        place[axis] = at % patch.axis[axis].count;
        cell[axis] = patch.axis[axis].first + place[axis];
        if (grid->face[axis][0] == DC_PERIODIC)
            cell[axis] = (cell[axis] % extent + extent) % extent;
    }
}

static double coefficient(const dc_patch *patch, dc_quantity_role role, int64_t at) {
    return dc_varies(patch->problem, role) ? patch->values[role][at]
                                           : patch->problem->quantity[role].number;
}

/* A cell, and the line of the patch's cells through it along an axis. */
typedef struct {
    const dc_patch *patch;
    int axis;
    int64_t at, place, stride;
} line;

static bool on_fixed_face(const line *line, int64_t place) {
    const dc_grid *grid = &line->patch->problem->grid;
    const dc_range whole = dc_grid_whole(grid, line->axis);
    const int64_t cell = line->patch->brick.axis[line->axis].first + place;
    return (cell == whole.first && dc_face_is_fixed(grid->face[line->axis][0])) ||
           (cell == dc_range_end(whole) - 1 && dc_face_is_fixed(grid->face[line->axis][1]));
}

/* A cell at the patch's end has no neighbour there, which is what an insulated face means. */
static bool is_in_patch(const line *line, int64_t place) {
    return place >= 0 && place < line->patch->brick.axis[line->axis].count;
}

static double heat_inflow(const line *line) {
    const double *u = line->patch->values[DC_FIELD_NOW];
    double sum = 0;
    for (int64_t side = -1; side <= 1; side += 2) {
        const int64_t next = line->at + side * line->stride;
        if (!is_in_patch(line, line->place + side))
            continue;
        const double here = coefficient(line->patch, DC_MEDIUM, line->at),
                     there = coefficient(line->patch, DC_MEDIUM, next);
        if (here + there > 0)
            sum += 2 * here * (there / (here + there)) * (u[next] - u[line->at]);
    }
    return sum;
}

/* Walks along the line, and returns the wave there. The walk turns back at an insulated face. At a
 * fixed one, and at any wall that counts, the wave also turns upside down. */
static double walk(const line *line, int offset, bool walls_count, int64_t *end) {
    const double *u = line->patch->values[DC_FIELD_NOW];
    int64_t place = line->place, at = line->at, direction = offset < 0 ? -1 : 1;
    double sum = 0, sign = 1;
    for (int64_t left = offset * direction; left > 0; left--) {
        if (!is_in_patch(line, place + direction)) {
            direction = -direction;
            continue;
        }
        place += direction;
        at += direction * line->stride;
        const bool wall = walls_count && coefficient(line->patch, DC_MEDIUM, at) == 0;
        if (left > 1 && (wall || on_fixed_face(line, place))) {
            sum += 2 * sign * u[at];
            sign = -sign;
            direction = -direction;
        }
    }
    *end = at;
    return sum + sign * u[at];
}

static double wave_at(const line *line, int offset, bool walls_count) {
    return walk(line, offset, walls_count, &(int64_t){0});
}

/* The cell's density over the mean on the way to an offset, by the trapezoidal rule. */
static double stiffness_to(const line *line, int offset) {
    const double *density = line->patch->values[DC_DENSITY];
    if (!line->patch->problem->quantity[DC_DENSITY].is_field)
        return 1;
    const int distance = abs(offset);
    double sum = 0;
    for (int i = 0; i <= distance; i++) {
        int64_t at;
        walk(line, offset < 0 ? -i : i, false, &at);
        sum += density[at] * (i % distance ? 1 : 0.5);
    }
    return density[line->at] * distance / sum;
}

/* Divides by the stretch at a cell's low face (0), its middle (1) or its high face (2). What that
 * takes away follows y' = sigma value - (sigma + alpha) y, by the trapezoidal rule. */
static double unstretched(const line *line, int filter, double value) {
    const dc_field_problem *problem = line->patch->problem;
    const double cell = (double)(line->patch->brick.axis[line->axis].first + line->place);
    const dc_stretch stretch = dc_stretch_at(problem, line->axis, cell + (filter - 1) / 2.0);
    double *memory =
        &line->patch->values[DC_QUANTITIES + line->axis * DC_LAYER_FILTERS + filter][line->at];
    const double half = problem->dt / 2, rate = stretch.sigma + stretch.alpha;
    const double lost = *memory + half * stretch.sigma * value / (1 + half * rate);
    *memory = (lost + half * (stretch.sigma * value - rate * lost)) / (1 + half * rate);
    return value - lost;
}

/* The second derivative along the line, times `scale`. The filters' memory has that factor too. */
static double wave_curvature(const line *line, double scale) {
    const dc_field_problem *problem = line->patch->problem;
    const int64_t cell = line->patch->brick.axis[line->axis].first + line->place;
    const bool in_layer = problem->grid.face[line->axis][0] != DC_PERIODIC &&
                          !dc_range_holds((dc_range){0, problem->grid.extent[line->axis]}, cell);
    double sum = 0, low = 0, high = 0;
    for (int j = 1; j <= problem->reach; j++) {
        const double weight = scale * dc_stencil_weight(problem->reach, j);
        for (int offset = -j; offset <= j; offset += 2 * j)
            sum += weight * stiffness_to(line, offset) *
                   (wave_at(line, offset, true) - wave_at(line, 0, true));
        for (int i = 1; in_layer && i <= j; i++) {
            low += weight * (wave_at(line, i - 1, false) - wave_at(line, -i, false));
            high += weight * (wave_at(line, i, false) - wave_at(line, 1 - i, false));
        }
    }
    if (!in_layer)
        return sum;
    const double stretched = unstretched(line, 2, high) - unstretched(line, 0, low);
    return sum + unstretched(line, 1, stretched) - (high - low);
}

double dc_patch_next(const dc_patch *patch, int64_t at, int64_t step) {
    const dc_field_problem *problem = patch->problem;
    const dc_quantity *medium = &problem->quantity[DC_MEDIUM];
    const double u = patch->values[DC_FIELD_NOW][at], dt = problem->dt;
    int64_t place[DC_AXES], cell[DC_AXES], stride = 1;
    dc_patch_locate(&problem->grid, patch->brick, at, place, cell);
    double sum = 0;
    for (int axis = DC_AXES - 1; axis >= 0; stride *= patch->brick.axis[axis--].count) {
        const line line = {patch, axis, at, place[axis], stride};
        const double dx = dc_grid_flow_spacing(&problem->grid, axis);
        if (on_fixed_face(&line, place[axis]))
            return u;
        sum +=
            problem->wave
                ? wave_curvature(&line, pow((medium->is_field ? 1 : medium->number) * dt / dx, 2))
                : heat_inflow(&line) / (dx * dx);
    }
    if (!problem->wave)
        return u + dt *
                       (sum + coefficient(patch, DC_HEAT_SOURCE, at) -
                        coefficient(patch, DC_HEAT_LOSS, at) * u) /
                       coefficient(patch, DC_CAPACITY, at);
    const double speed = medium->is_field ? patch->values[DC_MEDIUM][at] : 1;
    double share = speed != 0;
    for (int axis = 0; axis < DC_AXES; axis++)
        share *= dc_taps_share(&problem->grid, axis, &problem->shot.taps[axis], cell[axis]);
    return 2 * u - patch->values[DC_FIELD_BEFORE][at] + speed * speed * sum +
           (share != 0 ? share * dc_shot_increment(problem, step) : 0);
}
