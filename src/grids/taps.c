#include "grids/taps.h"

/* Beyond a fixed face lies twice the value there, less the mirror image. */
static void add_tap(const dc_grid *grid, int axis, dc_taps *taps, int64_t place, double weight) {
    const dc_range whole = dc_grid_whole(grid, axis);
    while (grid->face[axis][0] != DC_PERIODIC && !dc_range_holds(whole, place)) {
        const int side = place > whole.first;
        const int64_t end = side ? dc_range_end(whole) - 1 : whole.first;
        if (!dc_face_is_fixed(grid->face[axis][side])) {
            place = 2 * end - place + (side ? 1 : -1);
            continue;
        }
        taps->weight[end - taps->first] += 2 * weight;
        place = 2 * end - place;
        weight = -weight;
    }
    taps->weight[place - taps->first] += weight;
}

dc_taps dc_taps_at(const dc_grid *grid, int axis, double place, int reach) {
    const dc_range whole = dc_grid_whole(grid, axis);
    if (place == floor(place) || whole.count == 1)
        return (dc_taps){whole.count == 1 ? 0 : (int64_t)place, 1, {1}};
    const dc_range window = {(int64_t)floor(place) + 1 - reach, 2 * (int64_t)reach};
    const dc_range kept =
        grid->face[axis][0] == DC_PERIODIC ? window : dc_range_overlap(window, whole);
    dc_taps taps = {kept.first, (int)kept.count};
    for (int64_t cell = window.first; cell < dc_range_end(window); cell++) {
        double weight = 1;
        for (int64_t other = window.first; other < dc_range_end(window); other++)
            weight *= other == cell ? 1 : (place - (double)other) / (double)(cell - other);
        add_tap(grid, axis, &taps, cell, weight);
    }
    return taps;
}

double dc_taps_share(const dc_grid *grid, int axis, const dc_taps *taps, int64_t place) {
    const int64_t cell = dc_grid_fold(grid, axis, place, &(int){0});
    double share = 0;
    for (int i = 0; i < taps->count && dc_range_holds(dc_grid_active(grid, axis), place); i++)
        share += dc_grid_fold(grid, axis, taps->first + i, &(int){0}) == cell ? taps->weight[i] : 0;
    return share;
}

void dc_nearest_cell(const dc_grid_place *place, int64_t cell[DC_AXES]) {
    for (int axis = 0; axis < DC_AXES; axis++)
        cell[axis] = (int64_t)(place->at[axis] + 0.5);
}
