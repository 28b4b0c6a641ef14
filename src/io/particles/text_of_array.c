#include "io/particles/text_of_array.h"

#include "base/missing.h"

#include <inttypes.h>

enum { VALUES_AT_ONCE = 1 << 20, MOST_COLUMNS = 1 << 16 };

static bool put_value(const dc_table *table, const dc_column_sink *sink, int64_t row,
                      double value) {
    if (sink->as == DC_AS_UNSIGNED) {
        const bool whole = value >= 0 && value < 0x1p53 && value == rint(value);
        ((uint64_t *)sink->to)[row * sink->stride] = whole ? (uint64_t)value : 0;
        return whole;
    }
    ((double *)sink->to)[row * sink->stride] = dc_is_missing(value) ? NAN : value;
    return table->gaps == DC_GAPS_AS_NAN || !dc_is_missing(value);
}

static dc_status read_array(const dc_table *table, dc_range rows, dc_range columns,
                            const dc_column_sink *sinks, dc_error *error) {
    const dc_array *array = table->source;
    const int64_t height = dc_min(rows.count, VALUES_AT_ONCE / columns.count);
    DC_SCOPED_ARENA(arena);
    double *values = dc_arena_alloc(&arena, height * columns.count, sizeof *values, error);
    for (int64_t top = 0; values && top < rows.count; top += height) {
        const dc_rectangle part = {{rows.first + top, dc_min(height, rows.count - top)}, columns};
        DC_TRY(dc_view_read((dc_view){array}, part, (dc_rows){values, columns.count, DC_DOUBLE},
                            error));
        for (int64_t i = 0; i < dc_rectangle_size(part); i++) {
            const int64_t row = top + i / columns.count, column = i % columns.count;
            if (sinks[column].to && !put_value(table, &sinks[column], row, values[i]))
                return dc_refuse(
                    error, "%s, row %" PRId64 ", column %" PRId64 " (counting from 0): %s",
                    array->name, rows.first + row, columns.first + column,
                    dc_is_missing(values[i]) ? "the value is missing; fill it in, or remove the row"
                                             : "an id must be a whole number from 0 to 2^53");
        }
    }
    return error->status;
}

/* Of a list whose items each have a line end; NULL for NULL. */
static char **split_list(const char *list, int64_t count, dc_arena *arena, dc_error *error) {
    char **items = list ? dc_arena_alloc(arena, count, sizeof *items, error) : NULL;
    for (int64_t i = 0; items && i < count; i++, list += strcspn(list, "\n") + 1)
        items[i] = dc_arena_format(arena, error, "%.*s", (int)strcspn(list, "\n"), list);
    return items;
}

static char **units_in(char *const *names, int64_t count, dc_arena *arena, dc_error *error) {
    char **units = dc_arena_alloc(arena, count, sizeof *units, error);
    for (int64_t i = 0; units && i < count && !error->status; i++) {
        const dc_span unit = dc_in_brackets(dc_span_of(names[i]));
        units[i] = dc_arena_format(arena, error, "%.*s", (int)unit.length, unit.text);
    }
    return units;
}

dc_status dc_table_of_array(dc_team *team, dc_table *table, dc_posing_array *posing,
                            const char *name, const char *missing) {
    dc_array *array = &posing->array;
    DC_TRY(dc_array_open(
        team, array,
        (dc_array_request){.name = name, .text.missing = missing, .skips_words = true}));
    if (array->shape.dimensions != 2 || !array->columns || array->columns > MOST_COLUMNS)
        return dc_refuse(&team->error,
                         "%s has the shape %s, and bodies are rows of m x y z vx vy vz", name,
                         dc_say_shape(&array->shape).text);
    DC_TRY(dc_array_prepare(team, array));
    posing->named.path = name;
    *table =
        (dc_table){.text.input = &posing->named,
                   .layout = {.columns = array->columns, .preamble = "", .last_row_settled = true},
                   .rows = array->rows,
                   .read_instead = read_array,
                   .source = array};
    dc_layout *layout = &table->layout;
    layout->worded = layout->vacant = layout->holds_labels =
        dc_arena_alloc(&table->arena, array->columns, sizeof(bool), &team->error);
    layout->names = split_list(array->names, array->columns, &table->arena, &team->error);
    layout->units = split_list(array->units, array->columns, &table->arena, &team->error);
    if (layout->names && !array->units)
        layout->units = units_in(layout->names, array->columns, &table->arena, &team->error);
    return dc_team_agree(team);
}
