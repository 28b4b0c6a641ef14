/* Reads the cells of a table's rows. */
#include "base/missing.h"
#include "io/text/blocks.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    dc_range rows, columns;
    const dc_column_sink *sinks; /* for those columns */
    int64_t *lines;
    atomic_int *losses;
    dc_gaps gaps;
    bool careful; /* even a plain number may be missing, or be refused */
    bool marking; /* it fills in the table's marks */
} reading;

static bool is_marked(const dc_layout *layout, int64_t column, dc_span token) {
    return dc_marks_have_text(&layout->marks, token) ||
           (layout->nulls && dc_same_span(token, dc_span_of(layout->nulls[column])));
}

bool dc_read_cell(const dc_layout *layout, int64_t column, dc_span token, double *value) {
    const dc_cell cell = is_marked(layout, column, token)
                             ? DC_CELL_MISSING
                             : dc_cell_value(token, layout->dialect, value);
    if (cell < DC_CELL_WORD || (cell > DC_CELL_WORD && dc_marks_have_value(&layout->marks, *value)))
        *value = dc_missing();
    else if (layout->decimal_unknown && dc_cell_is_ambiguous(token))
        return false;
    return cell != DC_CELL_WORD;
}

static const char *remedy_for_word(const dc_table *table, int64_t line, int64_t column,
                                   dc_span token) {
    const dc_layout *layout = &table->layout;
    if (layout->worded && layout->worded[column])
        return "the column holds words, so remove it or, in a command's input, pick the others "
               "with "
               "--columns";
    if (dc_cell_guess(token, (dc_dialect){0}, &(double){0}) >= DC_CELL_NUMBER)
        return "if it is one, say how it is written with --decimal or --thousands";
    if (line == layout->first_line && !layout->names)
        return "mend it, or give --header if the line names the columns, or --missing if this "
               "marks "
               "a missing value";
    if (line == table->before[table->blocks].lines)
        return "mend it, or give --skip-footer if the line is a note, or --missing if this marks a "
               "missing value";
    return "mend it, or give --missing if this marks a missing value, or --skip-rows if the table "
           "begins here";
}

static dc_status refuse_token(const dc_table *table, const reading *wanted, int64_t line,
                              int64_t column, dc_span token, dc_error *error) {
    const bool whole = wanted->sinks[column - wanted->columns.first].as == DC_AS_UNSIGNED;
    const dc_layout *layout = &table->layout;
    const char *path = table->text.input->path;
    const dc_word text = dc_say_excerpt(token.text, token.length);
    char place[128] = "";
    dc_append(place, sizeof place, "line %" PRId64 ", column %" PRId64 " (%s)", line, column,
              layout->names && *layout->names[column] ? dc_excerpt(layout->names[column]).text
                                                      : "counting from 0");
    double value = 0;
    const bool read = dc_read_cell(layout, column, token, &value);
    if (read && table->gaps == DC_GAPS_REFUSED && !isfinite(value))
        return dc_refuse(
            error,
            "%s, %s: the cell is %s; fill it in, or add --drop-missing to leave such rows out",
            path, place, token.length ? text.text : "empty");
    if (!token.length)
        return dc_refuse(error, "%s, %s: the cell is empty; fill it in, or remove the row", path,
                         place);
    if (read && dc_is_missing(value))
        return dc_refuse(error, "%s, %s: '%s' marks a missing value; fill it in, or remove the row",
                         path, place, text.text);
    if (read && whole)
        return dc_refuse(error, "%s, %s: '%s' is not a whole number from 0 up; mend it", path,
                         place, text.text);
    if (layout->decimal_unknown && dc_cell_is_ambiguous(token))
        return dc_refuse(error,
                         "%s, %s: the mark in '%s' could be for decimals or thousands; give "
                         "--decimal or --thousands",
                         path, place, text.text);
    return dc_refuse(error, "%s, %s: '%s' is not a number; %s", path, place, text.text,
                     remedy_for_word(table, line, column, token));
}

/* A row's marks: its line's number, then where each run of tokens begins, then where the last ends.
 */
static int64_t marks_in_row(const dc_table *table) {
    return dc_ceil_div(table->layout.columns, DC_RUN_TOKENS) + 2;
}

static bool is_rounded_integer(dc_span token, double value) {
    int64_t sign = *token.text == '-' || *token.text == '+';
    uint64_t exact;
    return dc_token_unsigned((dc_span){token.text + sign, token.length - sign}, 0, &exact) &&
           (fabs(value) >= 0x1p64 || (uint64_t)fabs(value) != exact);
}

static bool read_unsigned(const dc_layout *layout, int64_t column, dc_span token, uint64_t *to) {
    double value;
    if (!dc_read_cell(layout, column, token, &value) || isnan(value))
        return false;
    if (dc_token_unsigned(token, layout->dialect.decimal, to))
        return true;
    if (!(value >= 0 && value <= 0x1p53 && value == rint(value)))
        return false;
    *to = (uint64_t)value;
    return true;
}

static bool read_token(const dc_layout *layout, const reading *wanted, int64_t column, int64_t row,
                       dc_span token) {
    const dc_column_sink *sink = &wanted->sinks[column - wanted->columns.first];
    if (!sink->to)
        return true;
    const int64_t place = (row - wanted->rows.first) * sink->stride;
    if (sink->as == DC_AS_UNSIGNED)
        return read_unsigned(layout, column, token, (uint64_t *)sink->to + place);
    if (sink->as == DC_AS_TEXT) {
        char *copy = ((char **)sink->to)[place] = malloc((size_t)token.length + 1);
        if (copy)
            dc_token_copy(copy, token);
        return true;
    }
    double value;
    if ((wanted->careful || !dc_token_real(token, layout->dialect.decimal, &value)) &&
        !dc_read_cell(layout, column, token, &value))
        return false;
    const dc_precision precision = sink->as == DC_AS_FLOAT ? DC_SINGLE : DC_DOUBLE;
    if (!(fabs(value) < 0x1p53)) {
        if (wanted->gaps == DC_GAPS_REFUSED ? !isfinite(value)
                                            : !wanted->gaps && dc_is_missing(value))
            return false;
        if (isnan(value))
            value = wanted->gaps == DC_GAPS_AS_NAN ? NAN : value;
        else if (wanted->losses)
            atomic_fetch_or(wanted->losses,
                            dc_overflow_in(precision, value) |
                                (is_rounded_integer(token, value) ? DC_ROUNDED_INTEGER : 0));
    }
    dc_real_set(sink->to, precision, place, value);
    return true;
}

static dc_status refuse_width(const dc_table *table, dc_span text, int64_t line, int64_t count,
                              dc_error *error) {
    const dc_layout *layout = &table->layout;
    return dc_refuse(
        error,
        "%s, line %" PRId64 ": '%s' has %" PRId64 " cell%s between %s, where the table "
        "has %" PRId64 "; mend it, or %s",
        table->text.input->path, line, dc_say_excerpt(text.text, text.length).text, count,
        count == 1 ? "" : "s", dc_delimiter_name(layout->dialect.delimiter), layout->columns,
        !layout->worded || (line > layout->first_line && line < table->before[table->blocks].lines)
            ? "remove the line"
        : line == layout->first_line ? "pass over it with --skip-rows"
                                     : "pass over it with --skip-footer");
}

static dc_status read_row(const dc_table *table, const dc_lines *lines, dc_span text, int64_t line,
                          int64_t row, const reading *wanted, dc_error *error) {
    const dc_layout *layout = &table->layout;
    const dc_range columns = wanted->columns;
    dc_tokens tokens = dc_tokens_in(text, layout->dialect);
    int64_t *mark = wanted->marking ? table->marks + row * marks_in_row(table) : NULL;
    if (mark) {
        mark[marks_in_row(table) - 1] = dc_lines_position(lines, tokens.end);
        *mark++ = line;
        *mark++ = dc_lines_position(lines, tokens.next);
    }
    int64_t count = 0, filled = 0, bad = -1;
    dc_span bad_token = {NULL, 0};
    for (dc_span token; dc_tokens_next(&tokens, &token); count++) {
        filled = token.length ? count + 1 : filled;
        if (mark && (count + 1) % DC_RUN_TOKENS == 0 && count + 1 < layout->columns && tokens.next)
            *mark++ = dc_lines_position(lines, tokens.next);
        if (bad < 0 && dc_range_holds(columns, count) &&
            !read_token(layout, wanted, count, row, token)) {
            bad = count;
            bad_token = token;
        }
    }
    if (tokens.open_quote)
        return dc_refuse(error, "%s, line %" PRId64 ": a quote is not closed",
                         table->text.input->path, line);
    if (count < layout->columns || filled > layout->columns)
        return refuse_width(table, text, line, count, error);
    return bad < 0 ? DC_OK : refuse_token(table, wanted, line, bad, bad_token, error);
}

static dc_status fail_as_changed(const dc_table *table, dc_error *error) {
    return dc_fail(error, "%s changed while it was read", table->text.input->path);
}

/* Two stray quotes, such as ditto marks, would join rows into one cell. */
static bool is_whole_row(const dc_layout *layout, dc_span line) {
    dc_tokens tokens = dc_tokens_in(line, layout->dialect);
    int64_t count = 0, numbers = 0;
    for (dc_span token; count < layout->columns && dc_tokens_next(&tokens, &token); count++) {
        const dc_cell cell = dc_cell_value(token, layout->dialect, &(double){0});
        if (cell == DC_CELL_WORD && layout->holds_labels && !layout->holds_labels[count] &&
            !dc_span_has(token, '"'))
            return false;
        numbers += cell >= DC_CELL_NUMBER;
    }
    return count == layout->columns && numbers;
}

/* Extends `text` over the lines that a quoted cell goes on in, and counts them in `line`. */
static dc_status join_lines(const dc_table *table, dc_lines *lines, dc_span *text, int64_t *line,
                            dc_error *error) {
    const dc_layout *layout = &table->layout;
    const int64_t first = *line;
    bool all_rows = is_whole_row(layout, *text), open = true;
    for (dc_span more; open && dc_lines_next(lines, &more); ++*line) {
        open = dc_leaves_quote_open(more, layout->dialect, true);
        all_rows &= is_whole_row(layout, more);
        text->length = more.text + more.length - text->text;
    }
    if (open || all_rows)
        return dc_refuse(error, "%s, line %" PRId64 ": a quote is not closed",
                         table->text.input->path, first);
    return DC_OK;
}

static dc_status read_block(const dc_table *table, int64_t block, dc_lines *lines,
                            const void *argument, dc_error *error) {
    const reading *wanted = argument;
    const dc_layout *layout = &table->layout;
    const struct dc_table_block *before = &table->before[block];
    const dc_range range = {before->position, before[1].position - before->position};
    int64_t row = before->rows, line = before->lines;
    dc_span text;
    DC_TRY(dc_lines_load_span(lines, &table->text, range, &text, error));
    const bool has_quotes = dc_span_has(text, '"');
    while (dc_lines_next(lines, &text)) {
        const int64_t first = ++line;
        const dc_line_kind kind = dc_kind_of_line(layout, text);
        const bool is_row = dc_begins_row(layout, kind, text);
        if (has_quotes && kind == DC_LINE_CELLS &&
            dc_leaves_quote_open(text, layout->dialect, false))
            DC_TRY(join_lines(table, lines, &text, &line, error));
        if (is_row && dc_range_holds(wanted->rows, row)) {
            if (kind == DC_LINE_HIDDEN_ROW)
                return dc_refuse(error,
                                 "%s, line %" PRId64 ": '%s' could be a comment or a row; give "
                                 "--comment '%c' or --comment none",
                                 table->text.input->path, first,
                                 dc_say_excerpt(text.text, text.length).text,
                                 *dc_span_trimmed(text).text);
            DC_TRY(read_row(table, lines, text, first, row, wanted, error));
            if (wanted->lines)
                wanted->lines[row - wanted->rows.first] = first;
        }
        row += is_row;
    }
    return row == before[1].rows ? DC_OK : fail_as_changed(table, error);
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
            !read_token(&table->layout, wanted, column, row, token))
            return refuse_token(table, wanted, line, column, token, error);
    }
    return DC_OK;
}

dc_status dc_table_mark(dc_team *team, dc_table *table) {
    const int64_t row_bytes = marks_in_row(table) * (int64_t)sizeof *table->marks;
    table->marks = dc_arena_alloc(&table->arena, table->rows, row_bytes, &team->error);
    const reading wanted = {{0, table->rows}, .marking = true};
    if (table->marks)
        dc_visit_each(table, dc_split(table->blocks, team->size, team->rank), read_block, &wanted,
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
    const dc_layout *layout = &table->layout;
    const reading wanted = {rows,
                            columns ? *columns : (dc_range){0, layout->columns},
                            sinks,
                            lines,
                            losses,
                            table->gaps,
                            layout->marks.count || layout->nulls || layout->decimal_unknown};
    if (!rows.count)
        return DC_OK;
    if (table->read_instead)
        return table->read_instead(table, rows, wanted.columns, sinks, error);
    if (table->marks && !lines)
        return dc_visit_each(table, rows, read_runs, &wanted, error);
    const int64_t first = block_of(table, rows.first),
                  last = block_of(table, dc_range_end(rows) - 1);
    return dc_visit_each(table, (dc_range){first, last - first + 1}, read_block, &wanted, error);
}
