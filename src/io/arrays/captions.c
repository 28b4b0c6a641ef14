#include "io/arrays/captions.h"

#include "io/arrays/table_array.h"

#include <inttypes.h>
#include <stdlib.h>

enum { ROWS_AT_ONCE = 1 << 16 };

static int label_names(const dc_captions *captions, const char *names[DC_MOST_LABELS]) {
    names[0] = "";
    if (captions->row_names)
        return 1;
    return captions->labelled ? dc_array_label_names(captions->labelled, names) : 0;
}

bool dc_has_labels(const dc_captions *captions) {
    return label_names(captions, (const char *[DC_MOST_LABELS]){0}) > 0;
}

/* A name that is a number gets quotes too, which tell the header from a row. */
static bool needs_quotes(dc_span text, char delimiter, bool is_name) {
    if (!text.length)
        return delimiter == ' ';
    return dc_span_has(text, delimiter) || dc_span_has(text, '"') || dc_span_has(text, '#') ||
           dc_comment_of(text).text || dc_span_contains(text, "\xc2\xa0") ||
           (delimiter == ' ' && (strchr("[(", *text.text) || text.text[text.length - 1] == ':')) ||
           (is_name && dc_cell_guess(text, (dc_dialect){0}, &(double){0}) >= DC_CELL_NUMBER);
}

static int64_t most_bytes(int64_t length) {
    return 2 * length + 3;
}

/* Puts the delimiter after it, and returns the end. */
static char *put_cell(char *to, dc_span text, char delimiter, bool is_name) {
    const bool quoted = needs_quotes(text, delimiter, is_name);
    to = stpcpy(to, quoted ? "\"" : "");
    for (int64_t i = 0; i < text.length; i++) {
        if (text.text[i] == '"')
            *to++ = '"';
        *to++ = text.text[i];
    }
    to = stpcpy(to, quoted ? "\"" : "");
    *to++ = delimiter;
    return to;
}

static dc_span next_item(const char **list) {
    const dc_span item = {*list, (int64_t)strcspn(*list, "\n")};
    *list += item.length + 1;
    return item;
}

char *dc_caption_header(const dc_captions *captions, int64_t columns, char delimiter,
                        dc_arena *arena, dc_error *error) {
    const char *corner[DC_MOST_LABELS], *names = captions->names;
    const int labels = label_names(captions, corner);
    if ((!labels && !names) || !columns)
        return "";
    int64_t bytes = 4 + (names ? 3 * (int64_t)strlen(names) : columns * (int64_t)sizeof(dc_word));
    for (int i = 0; i < labels; i++)
        bytes += most_bytes((int64_t)strlen(corner[i]));
    char *header = dc_arena_alloc(arena, bytes, 1, error), *to = header;
    if (!header)
        return NULL;
    if (delimiter == ' ' && !labels)
        to = stpcpy(to, "# "); /* so that numpy.loadtxt and gnuplot pass over it */
    for (int i = 0; i < labels; i++)
        to = put_cell(to, dc_span_of(corner[i]), delimiter, true);
    for (int64_t i = 0; i < columns; i++) {
        const dc_word made = dc_word_printf("%s%" PRId64, captions->stem ? captions->stem : "",
                                            i + !!captions->stem);
        to = put_cell(to, names ? next_item(&names) : dc_span_of(made.text), delimiter, true);
    }
    to[-1] = '\n';
    return header;
}

static char *join_labels(char *const *labels, int count, char delimiter, dc_arena *arena,
                         dc_error *error) {
    int64_t bytes = 1;
    for (int i = 0; i < count; i++) {
        if (!labels[i]) {
            dc_error_set(error, DC_FAILED, "out of memory while reading the labels of rows");
            return NULL;
        }
        bytes += most_bytes((int64_t)strlen(labels[i]));
    }
    char *joined = dc_arena_alloc(arena, bytes, 1, error), *to = joined;
    for (int i = 0; to && i < count; i++)
        to = put_cell(to, dc_span_of(labels[i]), delimiter, false);
    return joined;
}

/* `places` rise. */
static void take_labels(const dc_array *array, const double *places, int64_t count, char delimiter,
                        char **to, dc_arena *arena, dc_error *error) {
    const int width = dc_array_label_names(array, (const char *[DC_MOST_LABELS]){0});
    for (int64_t done = 0; done < count && !error->status;) {
        const int64_t first = (int64_t)places[done];
        const dc_range rows = {first, dc_min(ROWS_AT_ONCE, (int64_t)places[count - 1] - first + 1)};
        DC_SCOPED_ARENA(scratch);
        char **labels = dc_arena_alloc(&scratch, rows.count * width, sizeof *labels, error);
        if (!labels)
            return;
        dc_array_read_labels(array, rows, labels, error);
        for (; !error->status && done < count && dc_range_holds(rows, (int64_t)places[done]);
             done++)
            to[done] = join_labels(labels + ((int64_t)places[done] - first) * width, width,
                                   delimiter, arena, error);
        for (int64_t i = 0; i < rows.count * width; i++)
            free(labels[i]);
    }
}

char **dc_caption_rows(const dc_captions *captions, dc_range rows, char delimiter, dc_arena *arena,
                       dc_error *error) {
    char **starts = dc_arena_alloc(arena, rows.count, sizeof *starts, error);
    double *places = dc_arena_alloc(arena, rows.count, sizeof *places, error);
    if (!starts || !places)
        return NULL;
    const char *names = captions->row_names;
    for (int64_t row = 0; names && rows.count && row < dc_range_end(rows) && !error->status;
         row++) {
        const dc_span name = next_item(&names);
        if (row < rows.first)
            continue;
        char *start = starts[row - rows.first] =
            dc_arena_alloc(arena, most_bytes(name.length) + 1, 1, error);
        if (start)
            put_cell(start, name, delimiter, false);
    }
    for (int64_t i = 0; i < rows.count; i++)
        places[i] = (double)(rows.first + i);
    if (captions->source_rows)
        dc_view_read((dc_view){captions->source_rows}, (dc_rectangle){rows, {0, 1}},
                     (dc_rows){places, 1, DC_DOUBLE}, error);
    if (!names)
        take_labels(captions->labelled, places, rows.count, delimiter, starts, arena, error);
    return error->status ? NULL : starts;
}

char *dc_caption_cell(const char *text, char delimiter, dc_arena *arena, dc_error *error) {
    char *cell = dc_arena_alloc(arena, most_bytes((int64_t)strlen(text)) + 1, 1, error);
    if (cell)
        put_cell(cell, dc_span_of(text), delimiter, false)[-1] = '\0';
    return cell;
}
