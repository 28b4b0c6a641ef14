#include "formula/rows.h"

#include "base/missing.h"
#include "formula/columns.h"

#include <inttypes.h>

/* A thread reads about so many values at once, or more to cover a block of the file. */
enum { BAND_VALUES = 1 << 16, MOST_BAND_VALUES = 1 << 21 };

static void spread_column(const dc_row_tiles *tiles, int64_t field, dc_range rows,
                          const double *from, int64_t stride) {
    for (int64_t done = 0; done < rows.count;) {
        const int64_t row = rows.first - tiles->own.first + done;
        const int64_t count = dc_min(rows.count - done, DC_TILE_ROWS - row % DC_TILE_ROWS);
        double *to = dc_field_at(tiles, row, field);
        for (int64_t i = 0; i < count; i++)
            to[i] = from[(done + i) * stride];
        done += count;
    }
}

static dc_status read_band(const dc_row_tiles *tiles, int64_t field, const dc_array *table,
                           const int64_t *columns, int64_t count, dc_range rows, dc_error *error) {
    DC_SCOPED_ARENA(arena);
    double *scratch = dc_arena_alloc(&arena, rows.count * count, sizeof *scratch, error);
    for (int k = 0; scratch && k < (columns ? count : 1); k++) {
        const dc_range run =
            columns ? dc_run_of_columns(columns, (int)count, k) : (dc_range){0, count};
        DC_TRY(dc_view_read((dc_view){table}, (dc_rectangle){rows, run},
                            (dc_rows){scratch, run.count, DC_DOUBLE}, error));
        for (int64_t i = 0; i < count; i++) {
            const int64_t column = columns ? columns[i] : i;
            if (dc_range_holds(run, column))
                spread_column(tiles, field + i, rows, scratch + (column - run.first), run.count);
        }
    }
    return error->status;
}

dc_status dc_row_tiles_read(const dc_row_tiles *tiles, int64_t field, const dc_array *table,
                            const int64_t *columns, int64_t count, dc_error *error) {
    if (!count || error->status)
        return error->status;
    const int64_t grains = table->grain_rows * dc_max(4, BAND_VALUES / count / table->grain_rows);
    const int64_t height = dc_max(1, dc_min(grains, MOST_BAND_VALUES / count));
    const int64_t first = tiles->own.first / height,
                  end = dc_ceil_div(dc_range_end(tiles->own), height);
    int64_t failed = INT64_MAX; /* the earliest band's error is the one to tell */
#pragma omp parallel for schedule(dynamic) if (!table->main_thread_only)
    for (int64_t band = first; band < end; band++) {
        dc_error own = {0};
        if (read_band(tiles, field, table, columns, count,
                      dc_range_overlap(tiles->own, (dc_range){band * height, height}), &own))
#pragma omp critical(dc_row_tiles_read)
            if (band < failed) {
                failed = band;
                *error = own;
            }
    }
    return error->status;
}

dc_status dc_row_tiles_check(const dc_row_tiles *tiles, int64_t field, const dc_array *table,
                             const int64_t *columns, int64_t count, const char *advice,
                             dc_error *error) {
    for (int64_t row = 0; row < tiles->own.count && !error->status; row++)
        for (int64_t i = 0; i < count; i++) {
            const double value = *dc_field_at(tiles, row, field + i);
            if (advice ? isfinite(value) : !isnan(value))
                continue;
            return dc_refuse(
                error, "%s has %s in column %s of row %" PRId64 ", counting from 0; %s",
                table->name, dc_is_missing(value) ? "a missing value" : dc_say_real(value).text,
                dc_say_column(table->names, columns ? columns[i] : i).text, tiles->own.first + row,
                advice ? advice : "fill it in, or remove the row");
        }
    return error->status;
}

void dc_row_tiles_drop(dc_row_tiles *tiles) {
    int64_t kept = 0;
    for (int64_t row = 0; row < tiles->own.count; row++) {
        bool complete = true;
        for (int64_t field = 0; field < tiles->fields; field++)
            complete &=
                isfinite(*dc_field_at(tiles, kept, field) = *dc_field_at(tiles, row, field)) != 0;
        kept += complete;
    }
    tiles->own.count = kept;
}
