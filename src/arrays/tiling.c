#include "arrays/tiling.h"

#include <math.h>

/* Tile sizes, in bytes of one buffer. A tile of whole rows should fit a thread's cache. A square
 * tile must be wide enough for long reads. A GPU's tile must take longer to process than to
 * queue. */
#define ROWS_TILE (512 * DC_KIB)
#define SQUARE_TILE (8 * DC_MIB)
#define GPU_TILE (8 * DC_MIB)
#define LARGEST_TILE (64 * DC_MIB)

enum { SMALLEST_VALUES = 256, SHARED_VALUES = 4096, SLOTS = 6, GRAINS = 8 };

static int64_t to_grain(int64_t size, int64_t grain, int64_t whole) {
    return dc_max(1, size >= whole ? whole : size > grain ? size - size % grain : size);
}

static void shape_tiles(dc_tiling *tiling, int64_t values, dc_tile_spec spec, dc_rectangle grain) {
    const int64_t rows = spec.most_rows ? dc_min(spec.most_rows, tiling->rows) : tiling->rows;
    int64_t columns = values;
    if (spec.square) /* but a flat matrix still fills its tiles */
        columns = dc_max((int64_t)sqrt((double)values), values / dc_max(1, rows));
    if (grain.rows.count > 1)
        columns = dc_min(columns, values / grain.rows.count);
    columns = dc_min(values, dc_max(columns, grain.columns.count));
    tiling->tile_columns =
        to_grain(spec.whole_rows ? tiling->columns : columns, grain.columns.count, tiling->columns);
    tiling->tile_rows = to_grain(values / tiling->tile_columns, grain.rows.count, rows);
    tiling->down_first = tiling->tile_rows < grain.rows.count;
    for (dc_slot_buffer buffer = 0; buffer < DC_BUFFERS; buffer++)
        tiling->pipeline.largest.bytes[buffer] =
            tiling->tile_rows * (tiling->tile_columns * spec.each_value.bytes[buffer] +
                                 spec.each_row.bytes[buffer]) +
            spec.fixed.bytes[buffer];
}

dc_tiling dc_choose_tiling(const dc_view *views, int count, dc_tile_spec spec, dc_budget budget) {
    dc_tiling tiling = {.rows = dc_view_rows(*views), .columns = dc_view_columns(*views)};
    dc_pipeline *pipeline = &tiling.pipeline;
    dc_rectangle grain = {{0, 1}, {0, 1}};
    for (const dc_view *view = views; view < views + count; view++) {
        dc_rectangle own = dc_view_grain(*view);
        grain = dc_rectangle_size(own) > dc_rectangle_size(grain) ? own : grain;
        spec.square |= view->transposed != view->array->by_columns;
        pipeline->main_thread_loads |= view->array->main_thread_only;
    }
    pipeline->threads = budget.threads;
    pipeline->slots = budget.gpu || pipeline->main_thread_loads ? SLOTS : 0;
    pipeline->host_takes_tiles = !pipeline->main_thread_loads && (!budget.gpu || budget.hybrid);

    const int64_t width = spec.each_value.bytes[DC_IN_A];
    int64_t values = (budget.gpu ? GPU_TILE : spec.square ? SQUARE_TILE : ROWS_TILE) / width;
    values = dc_max(
        values, dc_min(dc_size_product(GRAINS, dc_rectangle_size(grain)), LARGEST_TILE / width));
    int64_t workers = (int64_t)budget.ranks * (pipeline->host_takes_tiles ? budget.threads : 1);
    values =
        dc_min(values, dc_max(SHARED_VALUES, dc_ceil_div(tiling.rows * tiling.columns, workers)));
    for (;; values /= 2) {
        shape_tiles(&tiling, values, spec, grain);
        dc_memory_need need = dc_pipeline_need(pipeline, budget.gpu);
        if (values <= SMALLEST_VALUES || dc_need_fits(need, budget.room))
            return tiling;
    }
}

int64_t dc_tile_count(const dc_tiling *tiling) {
    return dc_ceil_div(tiling->rows, tiling->tile_rows) *
           dc_ceil_div(tiling->columns, tiling->tile_columns);
}

dc_rectangle dc_tile_rectangle(const dc_tiling *tiling, int64_t tile) {
    int64_t across = dc_ceil_div(tiling->columns, tiling->tile_columns);
    int64_t down = dc_ceil_div(tiling->rows, tiling->tile_rows);
    int64_t top = (tiling->down_first ? tile % down : tile / across) * tiling->tile_rows;
    int64_t left = (tiling->down_first ? tile / down : tile % across) * tiling->tile_columns;
    return (dc_rectangle){{top, dc_min(tiling->tile_rows, tiling->rows - top)},
                          {left, dc_min(tiling->tile_columns, tiling->columns - left)}};
}

dc_rectangle dc_rectangle_portion(dc_rectangle rectangle, dc_portion portion) {
    rectangle.rows = dc_split_range(rectangle.rows, portion.count, portion.index);
    return rectangle;
}

void dc_load_portion(dc_view view, dc_rectangle rectangle, dc_portion portion, void *buffer,
                     dc_precision precision, dc_on_missing on_missing, dc_error *error) {
    /* Split along the file's slow axis, so that each worker's reads stay long. */
    dc_rectangle own = view.transposed == view.array->by_columns
                           ? dc_rectangle_portion(rectangle, portion)
                           : dc_rectangle_transposed(
                                 dc_rectangle_portion(dc_rectangle_transposed(rectangle), portion));
    dc_rows whole = {buffer, rectangle.columns.count, precision};
    const dc_rows to = dc_rows_at(whole, own.rows.first - rectangle.rows.first,
                                  own.columns.first - rectangle.columns.first);
    if (dc_view_read(view, own, to, error))
        return;
    if (on_missing == DC_MISSING_REFUSED)
        dc_refuse_missing(view, own, to, error);
    else if (on_missing == DC_MISSING_TO_NAN)
        dc_missing_to_nan(own, to);
}

void dc_store_portion(const dc_array_sink *sink, dc_rectangle rectangle, dc_portion portion,
                      void *buffer, dc_error *error) {
    dc_rectangle own = dc_rectangle_portion(rectangle, portion);
    dc_rows whole = {buffer, rectangle.columns.count, sink->precision};
    dc_sink_write(sink, own, dc_rows_at(whole, own.rows.first - rectangle.rows.first, 0).reals,
                  error);
}

double *dc_read_whole(dc_team *team, dc_array *array, dc_arena *arena) {
    if (dc_array_prepare(team, array))
        return NULL;
    const dc_rectangle whole = {{0, array->rows}, {0, array->columns}};
    double *values = dc_arena_alloc(arena, dc_rectangle_size(whole), sizeof *values, &team->error);
    if (values)
        dc_load_portion((dc_view){array}, whole, (dc_portion){0, 1}, values, DC_DOUBLE,
                        DC_MISSING_REFUSED, &team->error);
    return dc_team_agree(team) ? NULL : values;
}
