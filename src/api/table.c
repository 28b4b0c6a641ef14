#include "api/table.h"

#include "base/words.h"
#include "io/arrays/part.h"

#include <string.h>

enum { WIDTH = sizeof(double) };

static dc_status read_rectangle(dc_array_part *part, dc_rectangle rectangle, dc_rows to,
                                dc_error *error) {
    const dc_spread_table *table = part->state;
    const dc_rectangle own = table->rectangle;
    if (dc_range_overlap(rectangle.rows, own.rows).count != rectangle.rows.count ||
        dc_range_overlap(rectangle.columns, own.columns).count != rectangle.columns.count)
        return dc_fail(error, "a rank was asked for a part of the table that another one holds");
    const dc_rows from = {(void *)table->values, own.columns.count, DC_DOUBLE};
    for (int64_t row = 0; row < rectangle.rows.count; row++)
        dc_decode_numbers(part, part->type,
                          dc_rows_at(from, rectangle.rows.first - own.rows.first + row,
                                     rectangle.columns.first - own.columns.first)
                              .reals,
                          rectangle.columns.count, dc_rows_at(to, row, 0));
    return DC_OK;
}

static dc_status trade_columns(dc_team *team, int64_t columns, int64_t rows, const double *values,
                               double *own) {
    dc_arena arena = {0};
    double *packed = dc_arena_alloc(&arena, rows * columns, WIDTH, &team->error), *to = packed;
    int64_t *counts = dc_arena_alloc(&arena, team->size, sizeof(int64_t[2]), &team->error);
    if (!dc_team_agree(team)) {
        for (int rank = 0; rank < team->size; rank++) {
            const dc_range share = dc_split(columns, team->size, rank);
            counts[rank] = rows * share.count;
            for (int64_t row = 0; row < rows; row++)
                to = mempcpy(to, values + row * columns + share.first, (size_t)share.count * WIDTH);
        }
        dc_team_alltoall(team, counts, counts + team->size);
        dc_team_alltoallv(team, WIDTH, packed, counts, own, counts + team->size);
    }
    dc_arena_free(&arena);
    return team->error.status;
}

dc_status dc_spread_table_open(dc_team *team, dc_spread_table *table, dc_shape shape, dc_range held,
                               const double *values, int64_t *room) {
    const int64_t rows = shape.extent[0], columns = shape.extent[1];
    const bool wide = columns > rows;
    table->rectangle = (dc_rectangle){{0, rows}, {0, columns}};
    *(wide ? &table->rectangle.columns : &table->rectangle.rows) =
        dc_split(wide ? columns : rows, team->size, team->rank);
    table->values = values;
    table->array.name = "the table";
    const dc_array_part part = {.path = table->array.name,
                                .shape = shape,
                                .type = dc_native_type(DC_DOUBLE),
                                .read = read_rectangle,
                                .state = table};
    dc_array_of_part(&table->array, &part, &team->error);
    const bool in_place =
        held.count == table->rectangle.rows.count && table->rectangle.columns.count == columns;
    if (dc_team_allreduce_integer(team, DC_MIN, in_place))
        return dc_team_agree(team);

    const int64_t size = dc_rectangle_size(table->rectangle);
    const int64_t bytes =
        WIDTH * dc_team_allreduce_integer(team, DC_MAX, size + (wide ? held.count * columns : 0));
    *room -= bytes;
    if (*room < 0)
        dc_error_set(&team->error, DC_REFUSED,
                     "spreading the table evenly needs %s on a rank; allow more memory",
                     dc_say_bytes(bytes).text);
    double *own = dc_arena_alloc(&table->array.arena, size, WIDTH, &team->error);
    DC_TRY(dc_team_agree(team));
    table->values = own;
    if (wide)
        return trade_columns(team, columns, held.count, values, own);
    dc_team_repartition(team, columns * WIDTH, held.count ? values : own, held, own,
                        table->rectangle.rows);
    return DC_OK;
}
