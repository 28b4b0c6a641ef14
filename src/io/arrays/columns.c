/* The chosen columns of a matrix or a binary table. Text chooses its own, in table_array.c. */
#include "base/words.h"
#include "io/arrays/part.h"
#include "io/text/table.h"

#include <inttypes.h>
#include <string.h>

/* Columns of a row that lie within NEAR of each other are read at once, through a buffer. */
enum { NEAR = 512, BUFFER_REALS = 1 << 16, LARGEST_BUFFER_REALS = 1 << 20 };

/* A tile of whole rows has about so many values. */
enum { TILE_VALUES = 1 << 20 };

static int64_t parse_list(const dc_array_part *part, const char *list, int64_t *listed,
                          dc_error *error) {
    const int64_t columns = part->shape.extent[1];
    DC_SCOPED_ARENA(arena);
    char **names =
        part->column ? (char **)dc_arena_alloc(&arena, columns, sizeof *names, error) : NULL;
    for (int64_t i = 0; names && i < columns; i++)
        names[i] = (char *)part->column[i].name;
    const dc_table table = {.text.input = &(dc_input){.path = part->path},
                            .layout = {.columns = columns, .names = names}};
    return error->status ? -1 : dc_table_choose(&table, list, listed, error);
}

/* Without a list, an index or a mask is left out, and so is what is not numbers if the command says
 * so. */
static void bar_labels(dc_array_part *part, bool skips_words, bool *barred) {
    char indices[96] = "", words[128] = "";
    for (int64_t i = 0; part->column && i < part->shape.extent[1]; i++) {
        const dc_binary_column *column = &part->column[i];
        barred[i] |= column->is_mask;
        if (barred[i] || !(column->is_index || (column->holds && skips_words)))
            continue;
        barred[i] = true;
        if (column->is_index)
            dc_append_item(indices, sizeof indices, dc_excerpt(column->name).text);
        else
            dc_append_item(words, sizeof words, dc_excerpt(column->name).text);
    }
    if (*indices)
        dc_part_note(part, "left out as an index: %s", indices);
    if (*words)
        dc_part_note(part, "left out as not numbers: %s", words);
}

static const char *label_of(const dc_array_part *part, int64_t chosen, bool unit) {
    const dc_binary_column *column = &part->column[part->chosen[chosen]];
    return !unit ? column->name : column->unit ? column->unit : "";
}

/* NULL if all are empty. */
static const char *join_labels(dc_array_part *part, bool units, dc_error *error) {
    int64_t letters = 0;
    for (int64_t i = 0; i < part->chosen_count; i++)
        letters += (int64_t)strlen(label_of(part, i, units));
    char *joined =
        letters ? dc_arena_alloc(&part->arena, letters + part->chosen_count + 1, 1, error) : NULL;
    char *to = joined;
    for (int64_t i = 0; to && i < part->chosen_count; i++) {
        for (const char *at = label_of(part, i, units); *at; at++)
            *to++ = (char)(*at == '\n' ? ' ' : *at);
        *to++ = '\n';
    }
    return joined;
}

static dc_status describe_table(dc_array_part *part, bool takes_words, dc_error *error) {
    bool single = true;
    for (int64_t i = 0; i < part->chosen_count; i++) {
        const dc_binary_column *column = &part->column[part->chosen[i]];
        if (column->holds && !(takes_words && part->read_words && !strcmp(column->holds, "text")))
            return dc_refuse(error,
                             "%s: column %" PRId64 " (%s) holds %s; pick the others with --columns "
                             "or --exclude-columns",
                             part->path, part->chosen[i], dc_excerpt(column->name).text,
                             column->holds);
        single &= column->is_single;
    }
    part->type = dc_native_type(single ? DC_SINGLE : DC_DOUBLE);
    part->grain_rows = dc_min(part->grain_rows, TILE_VALUES / part->chosen_count);
    part->grain_columns = dc_min(part->grain_columns, part->chosen_count);
    part->names = join_labels(part, false, error);
    part->units = join_labels(part, true, error);
    return error->status;
}

dc_status dc_part_choose(dc_array_part *part, const dc_array_request *request, dc_error *error) {
    const int64_t columns = part->shape.extent[1];
    if (columns > DC_MOST_NAMED_COLUMNS)
        return dc_refuse(error, "%s has %" PRId64 " columns, and the most to choose among is %d",
                         part->path, columns, DC_MOST_NAMED_COLUMNS);
    DC_SCOPED_ARENA(arena);
    int64_t *listed = dc_arena_alloc(&part->arena, columns, sizeof *listed, error), count = 0;
    bool *barred = dc_arena_alloc(&arena, columns, sizeof *barred, error);
    if (!listed || !barred)
        return error->status;
    if (request->excluded_columns)
        count = parse_list(part, request->excluded_columns, listed, error);
    for (int64_t i = 0; i < count; i++)
        barred[listed[i]] = true;
    if (request->columns) {
        count = parse_list(part, request->columns, listed, error);
    } else {
        bar_labels(part, request->skips_words, barred);
        for (count = 0; count < columns; count++)
            listed[count] = count;
    }
    part->chosen = listed;
    for (int64_t i = 0; i < count; i++)
        if (!barred[listed[i]])
            part->chosen[part->chosen_count++] = listed[i];
    if (error->status || !part->chosen_count)
        return dc_refuse(error, "%s has no column left to use", part->path);
    return part->column ? describe_table(part, request->takes_words, error) : DC_OK;
}

/* Chosen columns that are read together. */
typedef struct {
    const int64_t *chosen;
    int64_t count;
    dc_range span; /* of the stored columns */
    bool is_run;   /* they are all of the span, in its order */
} cluster;

static cluster next_cluster(const dc_array_part *part, const int64_t *chosen, int64_t most) {
    const int64_t near = dc_max(part->fortran ? 1 : NEAR, part->grain_columns);
    cluster found = {chosen, 1, {*chosen, 1}, true};
    for (; found.count < most; found.count++) {
        const int64_t column = chosen[found.count], low = dc_min(found.span.first, column);
        const dc_range span = {low, dc_max(dc_range_end(found.span), column + 1) - low};
        const bool is_run = found.is_run && column == dc_range_end(found.span);
        if (!is_run && span.count > near)
            break;
        found.span = span;
        found.is_run = is_run;
    }
    return found;
}

/* The rectangle is of the matrix, and `to` lies as the stored one does. */
static dc_status read_stored(dc_array_part *part, dc_rectangle rectangle, dc_rows to,
                             dc_error *error) {
    return part->read(part, part->fortran ? dc_rectangle_transposed(rectangle) : rectangle, to,
                      error);
}

static dc_rows value_at(const dc_array_part *part, dc_rows rows, int64_t row, int64_t column) {
    return part->fortran ? dc_rows_at(rows, column, row) : dc_rows_at(rows, row, column);
}

static dc_status gather(dc_array_part *part, cluster cluster, dc_range rows, dc_rows to,
                        dc_error *error) {
    const int64_t width = cluster.span.count;
    const int64_t reals = dc_min(dc_size_product(part->grain_rows, width), LARGEST_BUFFER_REALS);
    const int64_t height = dc_min(rows.count, dc_max(1, dc_max(BUFFER_REALS, reals) / width));
    DC_SCOPED_ARENA(arena);
    dc_rows all = {dc_arena_alloc(&arena, height * width, dc_real_bytes(to.precision), error),
                   part->fortran ? height : width, to.precision};
    for (int64_t top = 0; top < rows.count && !error->status; top += height) {
        const dc_range band = {rows.first + top, dc_min(height, rows.count - top)};
        DC_TRY(read_stored(part, (dc_rectangle){band, cluster.span}, all, error));
        for (int64_t row = 0; row < band.count; row++)
            for (int64_t i = 0; i < cluster.count; i++) {
                const dc_rows from =
                    value_at(part, all, row, cluster.chosen[i] - cluster.span.first);
                dc_real_set(value_at(part, to, top + row, i).reals, to.precision, 0,
                            dc_real_at(from.reals, to.precision, 0));
            }
    }
    return error->status;
}

dc_status dc_part_read(dc_array_part *part, dc_rectangle rectangle, dc_rows to, dc_error *error) {
    if (!part->chosen || part->column)
        return part->read(part, rectangle, to, error);
    const dc_rectangle wanted = part->fortran ? dc_rectangle_transposed(rectangle) : rectangle;
    for (int64_t done = 0; done < wanted.columns.count;) {
        const cluster next = next_cluster(part, part->chosen + wanted.columns.first + done,
                                          wanted.columns.count - done);
        const dc_rows at = value_at(part, to, 0, done);
        DC_TRY(next.is_run ? read_stored(part, (dc_rectangle){wanted.rows, next.span}, at, error)
                           : gather(part, next, wanted.rows, at, error));
        done += next.count;
    }
    return DC_OK;
}
