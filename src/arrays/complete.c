#include "arrays/complete.h"

#include "io/arrays/part.h"

enum { NUMBERS_AT_ONCE = 4096 };

static bool is_kept(const dc_complete_rows *rows, int64_t row) {
    return rows->is_kept[row / 8] >> row % 8 & 1;
}

static bool is_complete(const dc_complete_rows *rows, dc_rows row) {
    bool complete = true;
    for (int64_t column = 0; column < row.stride; column++) {
        const double value = dc_real_at(row.reals, row.precision, column);
        complete &= rows->drops_infinite ? isfinite(value) != 0 : !isnan(value);
    }
    return complete;
}

/* Marks this rank's complete rows and counts them. Once there is a sink, it writes them too. */
static int64_t filter_rows(dc_complete_rows *rows, const dc_array *source, dc_rows block,
                           int64_t height, dc_error *error) {
    const size_t row_bytes = (size_t)(block.stride * dc_real_bytes(block.precision));
    int64_t total = 0;
    for (int64_t top = 0; top < rows->own.count; top += height) {
        dc_rectangle rectangle = {{rows->own.first + top, dc_min(height, rows->own.count - top)},
                                  {0, source->columns}};
        if (error->status || dc_view_read((dc_view){source}, rectangle, block, error))
            break;
        int64_t count = 0;
        for (int64_t row = 0; row < rectangle.rows.count; row++) {
            if (!is_complete(rows, dc_rows_at(block, row, 0)))
                continue;
            rows->is_kept[(top + row) / 8] |= 1 << (top + row) % 8;
            memmove(dc_rows_at(block, count++, 0).reals, dc_rows_at(block, row, 0).reals,
                    row_bytes);
        }
        rectangle.rows = (dc_range){rows->kept.first + total, count};
        total += count;
        if (rows->sink.scratch.begun && total <= rows->kept.count)
            dc_sink_write(&rows->sink, rectangle, block.reals, error);
    }
    return total;
}

static dc_status keep_places(dc_team *team, dc_complete_rows *rows) {
    DC_TRY(dc_sink_create(team, &rows->places_sink, NULL, (dc_shape){1, {rows->table.rows}},
                          DC_DOUBLE));
    double places[NUMBERS_AT_ONCE];
    dc_rectangle filled = {{rows->kept.first, 0}, {0, 1}};
    for (int64_t row = 0; row < rows->own.count; row++) {
        if (is_kept(rows, row))
            places[filled.rows.count++] = (double)(rows->own.first + row);
        if (filled.rows.count < NUMBERS_AT_ONCE && row + 1 < rows->own.count)
            continue;
        dc_sink_write(&rows->places_sink, filled, places, &team->error);
        filled.rows = (dc_range){dc_range_end(filled.rows), 0};
    }
    return dc_sink_read_back(team, &rows->places_sink, &rows->places);
}

static dc_status copy(dc_team *team, dc_complete_rows *rows, const dc_array *source, dc_rows block,
                      int64_t height) {
    rows->kept.first = rows->kept.count = filter_rows(rows, source, block, height, &team->error);
    DC_TRY(dc_team_agree(team));
    dc_team_exscan(team, &rows->kept.first, 1);
    dc_shape shape = source->shape;
    shape.extent[0] = dc_team_allreduce_integer(team, DC_SUM, rows->kept.count);
    if (!shape.extent[0])
        return dc_refuse(
            &team->error,
            "every row of %s has a missing value; leave out the columns with the most gaps",
            source->name);
    DC_TRY(dc_sink_create(team, &rows->sink, NULL, shape, source->precision));
    if (filter_rows(rows, source, block, height, &team->error) != rows->kept.count)
        dc_error_set(&team->error, DC_FAILED, "%s changed while it was read", source->name);
    DC_TRY(dc_sink_read_back(team, &rows->sink, &rows->table));
    rows->table.name = source->name;
    rows->table.names = source->names;
    return keep_places(team, rows);
}

dc_status dc_complete_copy(dc_team *team, dc_complete_rows *rows, const dc_array *source,
                           int64_t bytes) {
    const int64_t row_bytes = source->columns * dc_real_bytes(source->precision);
    rows->own = dc_split(source->rows, team->size, team->rank);
    const int64_t height = dc_max(1, dc_min(rows->own.count, bytes / dc_max(1, row_bytes)));
    DC_SCOPED_ARENA(arena);
    rows->is_kept = dc_arena_alloc(&rows->arena, rows->own.count / 8 + 1, 1, &team->error);
    dc_rows block = {dc_arena_alloc(&arena, height, row_bytes, &team->error), source->columns,
                     source->precision};
    if (!dc_team_agree(team))
        copy(team, rows, source, block, height);
    return team->error.status;
}

dc_status dc_complete_save(dc_team *team, const dc_complete_rows *rows, const char *path) {
    dc_shared_file file = {0};
    DC_TRY(dc_shared_begin(team, &file, path));
    int64_t offset = team->rank ? 0
                                : dc_npy_plan(&file, &(dc_shape){1, {rows->table.rows}},
                                              (dc_number_type){'i', sizeof(int64_t)}, &team->error);
    dc_team_broadcast(team, 0, &offset, sizeof offset);
    double places[NUMBERS_AT_ONCE];
    int64_t numbers[NUMBERS_AT_ONCE];
    const int64_t width = sizeof *numbers, end = dc_range_end(rows->kept);
    for (int64_t first = rows->kept.first; first < end; first += NUMBERS_AT_ONCE) {
        const dc_rectangle part = {{first, dc_min(NUMBERS_AT_ONCE, end - first)}, {0, 1}};
        if (dc_view_read((dc_view){&rows->places}, part, (dc_rows){places, 1, DC_DOUBLE},
                         &team->error))
            break;
        for (int64_t i = 0; i < part.rows.count; i++)
            numbers[i] = (int64_t)places[i];
        dc_shared_write(&file, offset + first * width, numbers, part.rows.count * width,
                        &team->error);
    }
    dc_shared_sync(&file, &team->error);
    return dc_shared_finish(team, &file);
}

void dc_complete_close(dc_team *team, dc_complete_rows *rows) {
    dc_array_close(team, &rows->table);
    dc_array_close(team, &rows->places);
    dc_shared_discard(team, &rows->sink.scratch);
    dc_shared_discard(team, &rows->places_sink.scratch);
    dc_arena_free(&rows->arena);
}
