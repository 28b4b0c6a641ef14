#include "arrays/map.h"

#include "kernels/arrays/arrays.h"

typedef struct {
    const dc_map *map;
    const dc_tiling *tiling;
    const dc_array_sink *sink;
    int64_t first_tile;
} mapping;

dc_tiling dc_map_plan(const dc_map *map, dc_budget budget) {
    const int64_t width = dc_real_bytes(map->precision);
    const dc_view views[] = {map->a, map->b};
    dc_tile_spec spec = {.each_value = {{width, map->b.array ? width : 0, width}},
                         .square = map->kind == DC_MAP_TRANSPOSE};
    return dc_choose_tiling(views, map->b.array ? 2 : 1, spec, budget);
}

static dc_rectangle rectangle_of(const mapping *mapping, int64_t index) {
    return dc_tile_rectangle(mapping->tiling, mapping->first_tile + index);
}

static dc_tile_sizes sizes(void *work, int64_t index) {
    const dc_map *map = ((const mapping *)work)->map;
    int64_t bytes = dc_rectangle_size(rectangle_of(work, index)) * dc_real_bytes(map->precision);
    return (dc_tile_sizes){{bytes, map->b.array ? bytes : 0, bytes}};
}

static void load(void *work, const dc_slot *slot, dc_portion portion, dc_error *error) {
    const dc_map *map = ((const mapping *)work)->map;
    dc_rectangle rectangle = rectangle_of(work, slot->index);
    dc_load_portion(map->a, rectangle, portion, slot->buffer[DC_IN_A], map->precision,
                    map->on_missing, error);
    if (map->b.array)
        dc_load_portion(map->b, rectangle, portion, slot->buffer[DC_IN_B], map->precision,
                        map->on_missing, error);
}

static void compute(void *work, dc_device *device, const dc_slot *slot) {
    const dc_map *map = ((const mapping *)work)->map;
    dc_rectangle rectangle = rectangle_of(work, slot->index);
    dc_array_job job = {.precision = map->precision,
                        .rows = rectangle.rows.count,
                        .columns = rectangle.columns.count,
                        .a = slot->buffer[DC_IN_A],
                        .b = map->b.array ? slot->buffer[DC_IN_B] : NULL,
                        .out = slot->buffer[DC_OUT],
                        .number = map->number};
    if (map->kind == DC_MAP_ADD)
        DC_LAUNCH(device, DC_STREAM_COMPUTE, array_add, &job);
    else if (map->kind == DC_MAP_TRANSPOSE)
        DC_LAUNCH(device, DC_STREAM_COMPUTE, array_transpose, &job);
    else
        DC_LAUNCH(device, DC_STREAM_COMPUTE, array_copy, &job);
}

static void store(void *work, const dc_slot *slot, dc_portion portion, dc_error *error) {
    const mapping *mapping = work;
    dc_rectangle rectangle = rectangle_of(mapping, slot->index);
    if (mapping->map->kind == DC_MAP_TRANSPOSE)
        rectangle = dc_rectangle_transposed(rectangle);
    dc_store_portion(mapping->sink, rectangle, portion, slot->buffer[DC_OUT], error);
}

dc_status dc_map_run(dc_team *team, dc_device *device, const dc_map *map, const dc_tiling *tiling,
                     const dc_array_sink *sink, dc_pipeline_tally *tally) {
    dc_range own = dc_split(dc_tile_count(tiling), team->size, team->rank);
    mapping mapping = {map, tiling, sink, own.first};
    dc_tile_work work = {&mapping, own.count, sizes, load, store, compute};
    return dc_pipeline_run(team, device, &tiling->pipeline, &work, tally);
}
