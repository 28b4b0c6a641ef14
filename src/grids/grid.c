#include "grids/grid.h"

#include <math.h>

const char *const dc_face_names[DC_FACE_KINDS] = {"fixed",     "insulated",  "periodic",
                                                  "absorbing", "convective", "flux"};

/* Farther than any halo reaches. */
#define ENDLESS (INT64_C(1) << 60)

/* Rows of at least this many cells begin on cache lines. */
enum { LONG_ROW = 1024, LONG_ROW_OF_WIDE_STENCIL = 256, LONG_ROW_ALIGNMENT = 16 };

dc_grid dc_grid_of(const dc_shape *shape) {
    dc_grid grid = {.dimensions = shape->dimensions,
                    .extent = {1, 1, 1},
                    .spacing = {1, 1, 1},
                    .parts = {1, 1, 1}};
    for (int axis = 0; axis < shape->dimensions; axis++)
        grid.extent[dc_grid_axis(&grid, axis)] = shape->extent[axis];
    if (grid.dimensions == 2)
        grid.face[1][0] = grid.face[1][1] = DC_INSULATED;
    return grid;
}

dc_shape dc_grid_shape(const dc_grid *grid) {
    dc_shape shape = {.dimensions = grid->dimensions};
    for (int axis = 0; axis < grid->dimensions; axis++)
        shape.extent[axis] = grid->extent[dc_grid_axis(grid, axis)];
    return shape;
}

dc_shape_text dc_grid_say_cell(const dc_grid *grid, int64_t index) {
    dc_shape cell = dc_grid_shape(grid);
    for (int axis = cell.dimensions - 1; axis >= 0; axis--) {
        int64_t extent = grid->extent[dc_grid_axis(grid, axis)];
        cell.extent[axis] = index % extent;
        index /= extent;
    }
    return dc_say_shape(&cell);
}

static double cut_area(const dc_grid *grid, const int parts[DC_AXES]) {
    double area = 0;
    for (int axis = 0; axis < DC_AXES; axis++) {
        int cuts = parts[axis] - (parts[axis] == 1 || grid->face[axis][0] != DC_PERIODIC);
        area += cuts * ((double)dc_grid_cells(grid) / (double)grid->extent[axis]);
    }
    return area;
}

void dc_grid_split(dc_grid *grid, int ranks) {
    double least = INFINITY;
    for (int used = (int)dc_min(ranks, dc_grid_cells(grid)); isinf(least); used--)
        /* Among equals the first wins, which cuts the slow axes and leaves the rows long. */
        for (int z = (int)dc_min(used, grid->extent[0]); z > 0; z--)
            for (int y = used % z ? 0 : (int)dc_min(used / z, grid->extent[1]); y > 0; y--) {
                const int parts[] = {z, y, used / z / y};
                if (used / z % y || parts[2] > grid->extent[2] || cut_area(grid, parts) >= least)
                    continue;
                least = cut_area(grid, parts);
                for (int axis = 0; axis < DC_AXES; axis++)
                    grid->parts[axis] = parts[axis];
            }
}

dc_range dc_grid_part_range(const dc_grid *grid, int axis, int part) {
    const int64_t *cuts = grid->cuts[axis];
    return cuts ? (dc_range){cuts[part], cuts[part + 1] - cuts[part]}
                : dc_split(grid->extent[axis], grid->parts[axis], part);
}

dc_brick dc_grid_block(const dc_grid *grid, int rank) {
    dc_brick block;
    for (int axis = DC_AXES - 1; axis >= 0; rank /= grid->parts[axis--])
        block.axis[axis] = dc_grid_part_range(grid, axis, rank % grid->parts[axis]);
    return rank ? (dc_brick){0} : block;
}

int64_t dc_grid_fold(const dc_grid *grid, int axis, int64_t place, int *direction) {
    const dc_range whole = dc_grid_whole(grid, axis);
    const int64_t extent = whole.count;
    *direction = 1;
    if (grid->face[axis][0] == DC_PERIODIC)
        return (place % extent + extent) % extent;
    for (place -= whole.first; place < 0 || place >= extent; *direction = -*direction) {
        if (dc_face_is_fixed(grid->face[axis][place >= 0]))
            return DC_NO_CELL;
        place = (place < 0 ? 0 : 2 * extent) - 1 - place;
    }
    return whole.first + place;
}

dc_range dc_grid_active(const dc_grid *grid, int axis) {
    const dc_range whole = dc_grid_whole(grid, axis);
    const int64_t extent = whole.count;
    const bool low = dc_face_is_fixed(grid->face[axis][0]),
               high = dc_face_is_fixed(grid->face[axis][1]);
    const int64_t first = low ? 1 : high ? 1 - extent : -ENDLESS;
    const int64_t end = high ? extent - 1 : low ? 2 * extent - 1 : ENDLESS;
    return (dc_range){whole.first + first, dc_max(0, end - first)};
}

static dc_range with_layers(const dc_grid *grid, int axis, dc_range own) {
    const int64_t low = own.count && !own.first ? grid->layer[axis][0] : 0,
                  high = dc_range_end(own) == grid->extent[axis] ? grid->layer[axis][1] : 0;
    return (dc_range){own.first - low, low + own.count + high};
}

dc_storage dc_grid_storage(const dc_grid *grid, int rank, int halo) {
    const int64_t long_row = grid->wide_stencil ? LONG_ROW_OF_WIDE_STENCIL : LONG_ROW;
    dc_storage storage = {.own = dc_grid_block(grid, rank), .size = 1};
    for (int axis = 0; axis < DC_AXES; axis++) {
        const dc_range whole = with_layers(grid, axis, storage.own.axis[axis]);
        const int64_t unit = axis < 2                 ? 1
                             : whole.count < long_row ? DC_ROW_ALIGNMENT
                                                      : LONG_ROW_ALIGNMENT;
        storage.whole.axis[axis] = whole;
        storage.halo[axis] = whole.count && dc_grid_has_axis(grid, axis) ? halo : 0;
        const int64_t before = dc_ceil_div(storage.halo[axis], unit) * unit;
        storage.origin[axis] = whole.first - before;
        storage.extent[axis] = dc_ceil_div(before + whole.count + storage.halo[axis], unit) * unit;
        storage.size = dc_size_product(storage.size, storage.extent[axis]);
    }
    return storage;
}

dc_brick dc_storage_brick(const dc_storage *storage, dc_brick brick) {
    for (int axis = 0; axis < DC_AXES; axis++)
        brick.axis[axis].first -= storage->origin[axis];
    return brick;
}

int64_t dc_storage_index(const dc_storage *storage, int64_t z, int64_t y, int64_t x) {
    return ((z - storage->origin[0]) * storage->extent[1] + y - storage->origin[1]) *
               storage->extent[2] +
           x - storage->origin[2];
}
