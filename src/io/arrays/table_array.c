/* Delimited text as a matrix. */
#include "io/arrays/table_array.h"

#include "io/arrays/part.h"

#include <inttypes.h>

/* Wider tables are marked, or work that goes down their columns would take quadratic time. */
enum { MOST_UNMARKED_COLUMNS = 4 * DC_RUN_TOKENS };

typedef struct {
    dc_table table;
    int64_t *chosen; /* the table's column for each of ours */
    bool *used;      /* for each of the table's */
    int label_count;
    int64_t labels[DC_MOST_LABELS];
} text_matrix;

static dc_status read_tokens(dc_array_part *part, dc_rectangle rectangle, dc_rows to,
                             dc_error *error) {
    const text_matrix *matrix = part->state;
    const int64_t *chosen = matrix->chosen + rectangle.columns.first;
    int64_t first = INT64_MAX, last = 0;
    for (int64_t i = 0; i < rectangle.columns.count; i++) {
        first = dc_min(first, chosen[i]);
        last = dc_max(last, chosen[i]);
    }
    const dc_range columns = {first, dc_max(0, last - first + 1)};
    DC_SCOPED_ARENA(arena);
    dc_column_sink *sinks = dc_arena_alloc(&arena, columns.count, sizeof *sinks, error);
    for (int64_t i = 0; sinks && i < rectangle.columns.count; i++)
        sinks[chosen[i] - first] =
            (dc_column_sink){dc_rows_at(to, 0, i).reals, to.stride,
                             to.precision == DC_SINGLE ? DC_AS_FLOAT : DC_AS_DOUBLE};
    if (sinks && columns.count)
        dc_table_read(&matrix->table, rectangle.rows, &columns, sinks, NULL, &part->losses, error);
    return error->status;
}

static dc_status read_words(dc_array_part *part, int64_t column, dc_range rows, char **words,
                            dc_error *error) {
    const text_matrix *matrix = part->state;
    return dc_table_read(&matrix->table, rows, &(dc_range){matrix->chosen[column], 1},
                         &(dc_column_sink){(void *)words, 1, DC_AS_TEXT}, NULL, NULL, error);
}

static void close_table(dc_team *team, dc_array_part *part) {
    dc_table_close(&((text_matrix *)part->state)->table);
}

static void bar_words(dc_team *team, const char *path, const dc_layout *layout, bool *barred) {
    char list[512] = "";
    for (int64_t i = 0; layout->worded && i < layout->columns; i++) {
        if (!layout->worded[i] || barred[i])
            continue;
        barred[i] = true;
        dc_append(list, sizeof list, "%s%" PRId64, *list ? ", " : "", i);
        if (layout->names)
            dc_append(list, sizeof list, " (%s)",
                      dc_say_excerpt(layout->names[i], (int64_t)strlen(layout->names[i])).text);
    }
    if (*list)
        dc_team_say(team, DC_NOTE, "%s: left out as text: column %s", path, list);
}

/* The row names of pandas and R. */
static void bar_index(dc_team *team, const char *path, const dc_layout *layout, bool *barred) {
    for (int64_t i = 0; layout->names && i < layout->columns; i++) {
        if (i < layout->index_columns && !barred[i] && !layout->vacant[i])
            dc_team_say(team, DC_NOTE,
                        "%s: column %" PRId64 " has no name, so it is left out as an index", path,
                        i);
        barred[i] |= i < layout->index_columns;
    }
}

static dc_status choose_columns(dc_team *team, dc_array_part *part,
                                const dc_array_request *request) {
    text_matrix *matrix = part->state;
    const dc_layout *layout = &matrix->table.layout;
    dc_error *error = &team->error;
    int64_t *chosen = matrix->chosen =
        dc_arena_alloc(&part->arena, 2 * layout->columns, sizeof *chosen, error);
    bool *barred = dc_arena_alloc(&part->arena, layout->columns, sizeof *barred, error);
    if (!chosen || !barred)
        return error->status;
    int64_t *listed = chosen + layout->columns, count = 0;
    if (request->excluded_columns)
        count = dc_table_choose(&matrix->table, request->excluded_columns, listed, error);
    for (int64_t i = 0; i < count; i++)
        barred[listed[i]] = true;
    if (!request->columns)
        bar_index(team, part->path, layout, barred);
    if (!request->columns && request->skips_words)
        bar_words(team, part->path, layout, barred);
    for (count = 0; count < layout->columns; count++)
        listed[count] = count;
    if (request->columns)
        count = dc_table_choose(&matrix->table, request->columns, listed, error);
    part->shape = (dc_shape){2, {matrix->table.rows, 0}};
    for (int64_t i = 0; i < count; i++)
        if (!barred[listed[i]])
            chosen[part->shape.extent[1]++] = listed[i];
    if (!part->shape.extent[1])
        dc_error_set(error, DC_REFUSED, "%s has no column left to use", part->path);
    return error->status;
}

static void find_labels(dc_array_part *part, dc_error *error) {
    text_matrix *matrix = part->state;
    const dc_layout *layout = &matrix->table.layout;
    bool *used = matrix->used = dc_arena_alloc(&part->arena, layout->columns, sizeof *used, error);
    for (int64_t i = 0; used && i < part->shape.extent[1]; i++)
        used[matrix->chosen[i]] = true;
    for (int64_t i = 0; used && i < layout->columns && matrix->label_count < DC_MOST_LABELS; i++)
        if (!used[i] && !layout->vacant[i] &&
            (layout->holds_labels[i] || i < layout->index_columns))
            matrix->labels[matrix->label_count++] = i;
}

/* Of the chosen columns, each with a line end. */
static const char *join(dc_array_part *part, char *const *names, dc_error *error) {
    const text_matrix *matrix = part->state;
    int64_t length = 1;
    for (int64_t i = 0; i < part->shape.extent[1]; i++)
        length += (int64_t)strlen(names[matrix->chosen[i]]) + 1;
    char *joined = dc_arena_alloc(&part->arena, length, 1, error), *to = joined;
    for (int64_t i = 0; to && i < part->shape.extent[1]; i++)
        to = stpcpy(stpcpy(to, names[matrix->chosen[i]]), "\n");
    return joined;
}

dc_status dc_table_array_open(dc_team *team, dc_array_part *part, const dc_text *text,
                              const dc_array_request *request) {
    text_matrix *matrix = part->state =
        dc_arena_alloc(&part->arena, 1, sizeof *matrix, &team->error);
    if (dc_team_agree(team) || !matrix)
        return team->error.status;
    part->close = close_table;
    part->read = read_tokens;
    part->read_words = read_words;
    part->type = dc_native_type(DC_DOUBLE);
    DC_TRY(dc_table_open(team, &matrix->table, text, request->text));
    matrix->table.gaps = request->text.gaps;
    choose_columns(team, part, request);
    find_labels(part, &team->error);
    DC_TRY(dc_team_agree(team));
    DC_TRY(dc_table_check_last_row(team, &matrix->table, matrix->used));
    part->is_text = true;
    const dc_layout *layout = &matrix->table.layout;
    if (layout->names)
        part->names = join(part, layout->names, &team->error);
    const char *units = layout->units ? join(part, layout->units, &team->error) : NULL;
    part->units = units && units[strspn(units, "\n")] ? units : NULL;
    part->grain_rows = dc_ceil_div(matrix->table.rows, dc_max(1, matrix->table.blocks));
    part->grain_columns = part->shape.extent[1];
    if (part->grain_columns <= MOST_UNMARKED_COLUMNS)
        return DC_OK;
    part->grain_rows = 1;
    part->grain_columns = DC_RUN_TOKENS;
    return dc_table_mark(team, &matrix->table);
}

static const text_matrix *matrix_of(const dc_array *array, int part) {
    return part < array->part_count && array->parts[part].read == read_tokens
               ? array->parts[part].state
               : NULL;
}

const dc_table *dc_array_table(const dc_array *array) {
    const text_matrix *matrix = matrix_of(array, 0);
    return matrix ? &matrix->table : NULL;
}

bool dc_array_uses(const dc_array *array, int64_t column) {
    const text_matrix *matrix = matrix_of(array, 0);
    return matrix && matrix->used[column];
}

int dc_array_label_names(const dc_array *array, const char *names[DC_MOST_LABELS]) {
    const text_matrix *first = matrix_of(array, 0);
    for (int part = 1; first && part < array->part_count; part++) {
        const text_matrix *other = matrix_of(array, part);
        if (!other || other->label_count != first->label_count)
            return 0;
    }
    for (int i = 0; first && i < first->label_count; i++)
        names[i] = first->table.layout.names ? first->table.layout.names[first->labels[i]] : "";
    return first ? first->label_count : 0;
}

dc_status dc_array_read_labels(const dc_array *array, dc_range rows, char **labels,
                               dc_error *error) {
    for (int part = 0; part < array->part_count; part++) {
        const text_matrix *matrix = array->parts[part].state;
        const int64_t first = array->parts[part].first_row, count = matrix->label_count;
        const dc_range own = dc_range_overlap(rows, (dc_range){first, matrix->table.rows});
        if (!own.count)
            continue;
        const dc_range columns = {matrix->labels[0],
                                  matrix->labels[count - 1] - matrix->labels[0] + 1};
        DC_SCOPED_ARENA(arena);
        dc_column_sink *sinks = dc_arena_alloc(&arena, columns.count, sizeof *sinks, error);
        if (!sinks)
            return DC_FAILED;
        for (int i = 0; i < count; i++)
            sinks[matrix->labels[i] - columns.first] =
                (dc_column_sink){labels + (own.first - rows.first) * count + i, count, DC_AS_TEXT};
        DC_TRY(dc_table_read(&matrix->table, (dc_range){own.first - first, own.count}, &columns,
                             sinks, NULL, NULL, error));
    }
    return DC_OK;
}
