#include "io/text/table.h"

#include "base/precision.h"
#include "base/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define BLOCK_SIZE (128 * DC_KIB)

struct dc_table_block {
    int64_t rows, lines;
    int64_t blanks; /* lines of a row's width that are empty or comments */
};

/* The lines that begin in a block. */
static dc_status load_block(const dc_table *table, int64_t block, dc_lines *lines,
                            dc_error *error) {
    const dc_range range = {table->layout.data_position + block * BLOCK_SIZE, BLOCK_SIZE};
    return dc_lines_load(lines, &table->text, range, error);
}

/* Of a block or a row. `lines` is the thread's buffer. */
typedef dc_status (*visitor)(const dc_table *table, int64_t item, dc_lines *lines,
                             const void *argument, dc_error *error);

/* Visits blocks or rows on all threads, and keeps the error of the first that has one. */
static dc_status visit_each(const dc_table *table, dc_range items, visitor visit,
                            const void *argument, dc_error *error) {
    int64_t first_bad = INT64_MAX;
    dc_error earliest = {0};
#pragma omp parallel if (items.count > 1)
    {
        dc_lines lines = {0};
        dc_error own = {0};
#pragma omp for schedule(dynamic)
        for (int64_t item = items.first; item < dc_range_end(items); item++) {
            int64_t bad;
#pragma omp atomic read
            bad = first_bad;
            if (item > bad || !visit(table, item, &lines, argument, &own))
                continue;
#pragma omp critical(dc_table_error)
            if (item < first_bad) {
                earliest = own;
#pragma omp atomic write
                first_bad = item;
            }
        }
        dc_lines_free(&lines);
    }
    return dc_error_adopt(error, &earliest);
}

static bool has_full_width(dc_span line, const dc_layout *layout) {
    int64_t tokens = 1;
    for (int64_t i = 0; i < line.length; i++)
        tokens += line.text[i] == layout->dialect.delimiter;
    return tokens > 1 && tokens == layout->columns;
}

static dc_status count_block(const dc_table *table, int64_t block, dc_lines *lines,
                             const void *unused, dc_error *error) {
    struct dc_table_block count = {0};
    DC_TRY(load_block(table, block, lines, error));
    for (dc_span line; dc_lines_next(lines, &line); count.lines++)
        if (dc_line_has_tokens(line, table->layout.dialect.delimiter))
            count.rows++;
        else
            count.blanks += has_full_width(line, &table->layout);
    table->before[block + 1] = count;
    return DC_OK;
}

static void say_assumptions(dc_team *team, const dc_table *table) {
    const dc_layout *layout = &table->layout;
    if (!layout->titles && layout->dialect.decimal == '.')
        return;
    char said[256] = "";
    if (layout->titles)
        dc_append(said, sizeof said, "; skipped %" PRId64 " line%s of text", layout->titles,
                  layout->titles > 1 ? "s" : "");
    if (layout->names)
        dc_append(said, sizeof said, "; line %" PRId64 " names the columns", layout->header_line);
    if (layout->dialect.decimal == ',')
        dc_append(said, sizeof said, "; commas mark decimals, and %s separate the cells",
                  dc_delimiter_name(layout->dialect.delimiter));
    dc_team_say(team, DC_NOTE, "%s: the data begins on line %" PRId64 "%s", table->text.input->path,
                layout->first_line, said);
}

/* Where rows are samples, one too many or too few shifts the results of all the others. */
static void warn_of_doubtful_rows(dc_team *team, const dc_table *table, bool has_samples) {
    const dc_layout *layout = &table->layout;
    const char *path = table->text.input->path;
    const int64_t blanks = table->before[table->blocks].blanks;
    if (layout->begins_with_axis && (has_samples || layout->worded[0]))
        dc_team_say(team, DC_WARNING,
                    "%s: line %" PRId64
                    " is read as data, but its numbers run like years or wavelengths; if it names "
                    "the columns, add --skip-rows %" PRId64,
                    path, layout->first_line, layout->first_line);
    if (has_samples && blanks)
        dc_team_say(
            team, DC_WARNING,
            "%s: passed over %" PRId64
            " row%s with no values or a comment's mark; the results' rows count without them",
            path, blanks, blanks > 1 ? "s" : "");
}

dc_status dc_table_index(dc_team *team, dc_table *table) {
    const dc_text *text = &table->text;
    if (!team->error.status) {
        table->blocks = dc_ceil_div(text->length - table->layout.data_position, BLOCK_SIZE);
        table->before =
            dc_arena_alloc(&table->arena, table->blocks + 1, sizeof *table->before, &team->error);
    }
    if (dc_team_allreduce_integer(team, DC_MIN, text->length) != text->length)
        dc_error_set(&team->error, DC_REFUSED, "%s differs from rank to rank; is it being written?",
                     text->input->path);
    if (!team->error.status)
        visit_each(table, dc_split(table->blocks, team->size, team->rank), count_block, NULL,
                   &team->error);
    DC_TRY(dc_team_agree(team));
    dc_team_allgather_in_place(team, table->before,
                               (table->blocks + 1) * (int64_t)sizeof *table->before);
    table->before[0].lines = table->layout.first_line - 1;
    for (int64_t block = 0; block < table->blocks; block++) {
        table->before[block + 1].rows += table->before[block].rows;
        table->before[block + 1].lines += table->before[block].lines;
        table->before[block + 1].blanks += table->before[block].blanks;
    }
    table->rows = table->before[table->blocks].rows;
    return DC_OK;
}

dc_status dc_table_open(dc_team *team, dc_table *table, const dc_text *text,
                        dc_text_options options) {
    *table = (dc_table){.text = *text};
    dc_find_layout(text, options, &table->arena, &table->layout, &team->error);
    DC_TRY(dc_table_index(team, table));
    say_assumptions(team, table);
    warn_of_doubtful_rows(team, table, options.gaps != DC_GAPS_AS_WRITTEN);
    return DC_OK;
}

void dc_table_close(dc_table *table) {
    dc_arena_free(&table->arena);
}

typedef struct {
    dc_range rows, columns;
    const dc_column_sink *sinks; /* for those columns */
    int64_t *lines;
    atomic_int *losses;
    dc_gaps gaps;
    bool marking; /* it fills in the table's marks */
} reading;

static dc_status refuse_token(const dc_table *table, const reading *wanted, int64_t line,
                              int64_t column, dc_span token, dc_error *error) {
    const bool whole = wanted->sinks[column - wanted->columns.first].as == DC_AS_UNSIGNED;
    const dc_layout *layout = &table->layout;
    char place[128] = "";
    dc_append(place, sizeof place, "line %" PRId64 ", column %" PRId64, line, column);
    if (layout->names && *layout->names[column])
        dc_append(
            place, sizeof place, " (%s)",
            dc_say_excerpt(layout->names[column], (int64_t)strlen(layout->names[column])).text);
    else
        dc_append(place, sizeof place, " (counting from 0)");
    if (table->gaps && dc_token_is_gap(token, layout->dialect.decimal))
        return dc_refuse(
            error,
            "%s, %s: the cell is %s; fill it in, or add --drop-missing to leave such rows out",
            table->text.input->path, place,
            token.length ? dc_say_excerpt(token.text, token.length).text : "empty");
    if (!token.length)
        return dc_refuse(error, "%s, %s: the cell is empty; fill it in, or remove the row",
                         table->text.input->path, place);
    return dc_refuse(
        error, "%s, %s: '%s' is not a %s; %s", table->text.input->path, place,
        dc_say_excerpt(token.text, token.length).text, whole ? "whole number from 0 up" : "number",
        layout->worded && layout->worded[column] ? "the column holds words, so remove it or, in a "
                                                   "command's input, pick the others with --columns"
        : line == layout->first_line             ? "mend it, or pass over the line with --skip-rows"
                                     : "mend it, or begin the line with # to leave it out");
}

/* A row's marks: its line's number, then where each run of tokens begins, then where the last ends.
 */
static int64_t marks_in_row(const dc_table *table) {
    return dc_ceil_div(table->layout.columns, DC_RUN_TOKENS) + 2;
}

static int64_t position_of(const dc_lines *lines, const char *character) {
    return lines->position + (character - lines->buffer);
}

static bool is_rounded_integer(dc_span token, double value) {
    int64_t sign = *token.text == '-' || *token.text == '+';
    uint64_t exact;
    return dc_token_unsigned((dc_span){token.text + sign, token.length - sign}, 0, &exact) &&
           (fabs(value) >= 0x1p64 || (uint64_t)fabs(value) != exact);
}

static bool read_token(const reading *wanted, int64_t column, int64_t row, dc_span token,
                       char decimal) {
    const dc_column_sink *sink = &wanted->sinks[column - wanted->columns.first];
    if (!sink->to)
        return true;
    row -= wanted->rows.first;
    if (sink->as == DC_AS_UNSIGNED)
        return dc_token_unsigned(token, decimal, (uint64_t *)sink->to + row * sink->stride);
    double value;
    if (!dc_token_real(token, decimal, &value)) {
        if (wanted->gaps != DC_GAPS_AS_NAN || !dc_token_is_gap(token, decimal))
            return false;
        value = NAN;
    }
    if (wanted->gaps == DC_GAPS_REFUSED && !isfinite(value))
        return false;
    dc_precision precision = sink->as == DC_AS_FLOAT ? DC_SINGLE : DC_DOUBLE;
    if (fabs(value) >= 0x1p53 && wanted->losses)
        atomic_fetch_or(wanted->losses,
                        dc_overflow_in(precision, value) |
                            (is_rounded_integer(token, value) ? DC_ROUNDED_INTEGER : 0));
    dc_real_set(sink->to, precision, row * sink->stride, value);
    return true;
}

static dc_status read_row(const dc_table *table, const dc_lines *lines, dc_span text, int64_t line,
                          int64_t row, const reading *wanted, dc_error *error) {
    const dc_layout *layout = &table->layout;
    const dc_range columns = wanted->columns;
    dc_tokens tokens = dc_tokens_of(text, layout->dialect.delimiter);
    int64_t *mark = wanted->marking ? table->marks + row * marks_in_row(table) : NULL;
    if (mark) {
        mark[marks_in_row(table) - 1] = position_of(lines, tokens.end);
        *mark++ = line;
        *mark++ = position_of(lines, tokens.next);
    }
    int64_t count = 0, filled = 0, bad = -1;
    dc_span bad_token = {NULL, 0};
    for (dc_span token; dc_tokens_next(&tokens, &token); count++) {
        filled = token.length ? count + 1 : filled;
        if (mark && (count + 1) % DC_RUN_TOKENS == 0 && count + 1 < layout->columns && tokens.next)
            *mark++ = position_of(lines, tokens.next);
        if (bad < 0 && dc_range_holds(columns, count) &&
            !read_token(wanted, count, row, token, layout->dialect.decimal)) {
            bad = count;
            bad_token = token;
        }
    }
    if (tokens.open_quote)
        return dc_refuse(error,
                         "%s, line %" PRId64 ": a quote is not closed; a cell cannot span lines",
                         table->text.input->path, line);
    if (count < layout->columns || filled > layout->columns)
        return dc_refuse(error,
                         "%s, line %" PRId64 ": '%s' has %" PRId64 " cell%s between %s, where the "
                         "table has %" PRId64 "; mend it, or begin the line with # to leave it out",
                         table->text.input->path, line, dc_say_excerpt(text.text, text.length).text,
                         count, count == 1 ? "" : "s", dc_delimiter_name(layout->dialect.delimiter),
                         layout->columns);
    return bad < 0 ? DC_OK : refuse_token(table, wanted, line, bad, bad_token, error);
}

static bool is_total(dc_span line, char delimiter) {
    dc_tokens tokens = dc_tokens_of(line, delimiter);
    dc_span label;
    return dc_tokens_next(&tokens, &label) && dc_span_among(label, "total|totals|sum|grand total");
}

static dc_status fail_as_changed(const dc_table *table, dc_error *error) {
    return dc_fail(error, "%s changed while it was read", table->text.input->path);
}

static dc_status read_block(const dc_table *table, int64_t block, dc_lines *lines,
                            const void *argument, dc_error *error) {
    const reading *wanted = argument;
    int64_t row = table->before[block].rows, line = table->before[block].lines;
    DC_TRY(load_block(table, block, lines, error));
    for (dc_span text; dc_lines_next(lines, &text);) {
        line++;
        if (!dc_line_has_tokens(text, table->layout.dialect.delimiter))
            continue;
        if (dc_range_holds(wanted->rows, row)) {
            if (row && row == table->rows - 1 && is_total(text, table->layout.dialect.delimiter))
                return dc_refuse(error,
                                 "%s, line %" PRId64
                                 ": the last row looks like a total of the others; begin the line "
                                 "with # to leave it out, or rename it",
                                 table->text.input->path, line);
            DC_TRY(read_row(table, lines, text, line, row, wanted, error));
            if (wanted->lines)
                wanted->lines[row - wanted->rows.first] = line;
        }
        row++;
    }
    return row == table->before[block + 1].rows ? DC_OK : fail_as_changed(table, error);
}

/* Reads only the runs of a marked row that hold wanted tokens. */
static dc_status read_runs(const dc_table *table, int64_t row, dc_lines *lines,
                           const void *argument, dc_error *error) {
    const reading *wanted = argument;
    const dc_dialect dialect = table->layout.dialect;
    const int64_t *marks = table->marks + row * marks_in_row(table), line = *marks++;
    const int64_t run = wanted->columns.first / DC_RUN_TOKENS, end = dc_range_end(wanted->columns);
    const dc_range range = {marks[run], marks[dc_ceil_div(end, DC_RUN_TOKENS)] - marks[run]};
    dc_span text, token;
    DC_TRY(dc_lines_load_span(lines, &table->text, range, &text, error));
    dc_tokens tokens = {text.text, text.text + text.length, dialect.delimiter};
    for (int64_t column = run * DC_RUN_TOKENS; column < end; column++) {
        if (!dc_tokens_next(&tokens, &token))
            return fail_as_changed(table, error);
        if (column >= wanted->columns.first &&
            !read_token(wanted, column, row, token, dialect.decimal))
            return refuse_token(table, wanted, line, column, token, error);
    }
    return DC_OK;
}

dc_status dc_table_mark(dc_team *team, dc_table *table) {
    const int64_t row_bytes = marks_in_row(table) * (int64_t)sizeof *table->marks;
    table->marks = dc_arena_alloc(&table->arena, table->rows, row_bytes, &team->error);
    const reading wanted = {{0, table->rows}, .marking = true};
    if (table->marks)
        visit_each(table, dc_split(table->blocks, team->size, team->rank), read_block, &wanted,
                   &team->error);
    DC_TRY(dc_team_agree(team));
    dc_team_allgather_in_place(team, table->marks, table->rows * row_bytes);
    return DC_OK;
}

/* The block that holds a row. */
static int64_t block_of(const dc_table *table, int64_t row) {
    int64_t low = 0, high = table->blocks - 1;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (table->before[middle + 1].rows > row)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

dc_status dc_table_read(const dc_table *table, dc_range rows, const dc_range *columns,
                        const dc_column_sink *sinks, int64_t *lines, atomic_int *losses,
                        dc_error *error) {
    const reading wanted = {rows,   columns ? *columns : (dc_range){0, table->layout.columns},
                            sinks,  lines,
                            losses, table->gaps};
    if (!rows.count)
        return DC_OK;
    if (table->marks && !lines)
        return visit_each(table, rows, read_runs, &wanted, error);
    const int64_t first = block_of(table, rows.first),
                  last = block_of(table, dc_range_end(rows) - 1);
    return visit_each(table, (dc_range){first, last - first + 1}, read_block, &wanted, error);
}
