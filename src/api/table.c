#include "api/table.h"

#include "base/words.h"
#include "io/arrays/part.h"

#include <string.h>

enum { WIDTH = sizeof(double) };

static dc_status read_box(dc_array_part *part, dc_box box, dc_rows to, dc_error *error) {
    const dc_spread_table *table = part->state;
    const dc_box own = table->box;
    if (dc_range_overlap(box.rows, own.rows).count != box.rows.count ||
        dc_range_overlap(box.columns, own.columns).count != box.columns.count)
        return dc_fail(error, "a rank was asked for a part of the table that another one holds");
    const dc_rows from = {(void *)table->values, own.columns.count, DC_DOUBLE};
    for (int64_t row = 0; row < box.rows.count; row++)
        dc_decode_numbers(part, part->type,
                          dc_rows_at(from, box.rows.first - own.rows.first + row,
                                     box.columns.first - own.columns.first)
                              .reals,
                          box.columns.count, dc_rows_at(to, row, 0));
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
        dc_team_announce(team, counts, counts + team->size);
        dc_team_deliver(team, WIDTH, packed, counts, own, counts + team->size);
    }
    dc_arena_free(&arena);
    return team->error.status;
}

dc_status dc_spread_table_open(dc_team *team, dc_spread_table *table, dc_shape shape, dc_range held,
                               const double *values, int64_t *room) {
    const int64_t rows = shape.extent[0], columns = shape.extent[1];
    const bool wide = columns > rows;
    table->box = (dc_box){{0, rows}, {0, columns}};
    *(wide ? &table->box.columns : &table->box.rows) =
        dc_split(wide ? columns : rows, team->size, team->rank);
    table->values = values;
    table->array.name = "the table";
    const dc_array_part part = {.path = table->array.name,
                                .shape = shape,
                                .type = dc_native_type(DC_DOUBLE),
                                .read = read_box,
                                .state = table};
    dc_array_of_part(&table->array, &part, &team->error);
    const bool in_place =
        held.count == table->box.rows.count && table->box.columns.count == columns;
    if (dc_team_integer(team, DC_MIN, in_place))
        return dc_team_agree(team);

    const int64_t size = dc_box_size(table->box);
    const int64_t bytes =
        WIDTH * dc_team_integer(team, DC_MAX, size + (wide ? held.count * columns : 0));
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
                        table->box.rows);
    return DC_OK;
}
