#include "api/table.h"

#include "base/words.h"

#include <string.h>

enum { WIDTH = sizeof(double) };

static void alltoall_columns(dc_team *team, int64_t columns, int64_t rows, const double *values,
                             double *own) {
    DC_SCOPED_ARENA(arena);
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
}

dc_status dc_distribute_table(dc_team *team, dc_array *table, dc_shape shape, dc_range held,
                              const double *values, int64_t *room) {
    const int64_t rows = shape.extent[0], columns = shape.extent[1];
    const bool wide = columns > rows;
    dc_rectangle block = {{0, rows}, {0, columns}};
    *(wide ? &block.columns : &block.rows) =
        dc_split(wide ? columns : rows, team->size, team->rank);
    const bool in_place = held.count == block.rows.count && block.columns.count == columns;
    if (!dc_team_allreduce_integer(team, DC_MIN, in_place)) {
        const int64_t size = dc_rectangle_size(block);
        const int64_t bytes = WIDTH * dc_team_allreduce_integer(
                                          team, DC_MAX, size + (wide ? held.count * columns : 0));
        *room -= bytes;
        if (*room < 0)
            dc_error_set(&team->error, DC_REFUSED,
                         "spreading the table evenly needs %s on a rank; allow more memory",
                         dc_say_bytes(bytes).text);
        double *own = dc_arena_alloc(&table->arena, size, WIDTH, &team->error);
        DC_TRY(dc_team_agree(team));
        if (wide)
            alltoall_columns(team, columns, held.count, values, own);
        else
            dc_team_repartition(team, columns * WIDTH, held.count ? values : own, held, own,
                                block.rows);
        values = own;
    }
    table->name = "the table";
    dc_array_of_block(table, (dc_rows){(void *)values, block.columns.count, DC_DOUBLE}, block,
                      shape, &team->error);
    return dc_team_agree(team);
}
