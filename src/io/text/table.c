#include "io/text/table.h"

#include "base/precision.h"
#include "base/words.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define BLOCK_SIZE (128 * DC_KIB)

struct dc_table_block {
    int64_t rows, lines;
    int64_t blanks; /* lines of a row's width that are empty or comments */
};

static dc_range block_range(const dc_table *table, int64_t block) {
    return (dc_range){table->layout.data_position + block * BLOCK_SIZE, BLOCK_SIZE};
}

typedef dc_status (*block_visitor)(const dc_table *table, int64_t block, dc_lines *lines,
                                   const void *argument, dc_error *error);

/* Visits blocks on all threads, and keeps the error of the first block that has one. */
static dc_status each_block(const dc_table *table, dc_range blocks, block_visitor visit,
                            const void *argument, dc_error *error) {
    int64_t first_bad = INT64_MAX;
    dc_error earliest = {0};
#pragma omp parallel if (blocks.count > 1)
    {
        dc_lines lines = {0};
        dc_error own = {0};
#pragma omp for schedule(dynamic)
        for (int64_t block = blocks.first; block < dc_range_end(blocks); block++) {
            int64_t bad;
#pragma omp atomic read
            bad = first_bad;
            if (block > bad ||
                (!dc_lines_load(&lines, &table->text, block_range(table, block), &own) &&
                 !visit(table, block, &lines, argument, &own)))
                continue;
#pragma omp critical(dc_table_error)
            if (block < first_bad) {
                earliest = own;
#pragma omp atomic write
                first_bad = block;
            }
        }
        dc_lines_free(&lines);
    }
    return dc_error_adopt(error, &earliest);
}

static bool has_full_width(dc_span line, const dc_layout *layout) {
    int64_t cells = 1;
    for (int64_t i = 0; i < line.length; i++)
        cells += line.text[i] == layout->dialect.delimiter;
    return cells > 1 && cells == layout->columns;
}

static dc_status count_block(const dc_table *table, int64_t block, dc_lines *lines,
                             const void *unused, dc_error *error) {
    struct dc_table_block count = {0};
    for (dc_span line; dc_lines_next(lines, &line); count.lines++)
        if (dc_line_has_cells(line, table->layout.dialect.delimiter))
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
    if (dc_team_integer(team, DC_MIN, text->length) != text->length)
        dc_error_set(&team->error, DC_REFUSED, "%s differs from rank to rank; is it being written?",
                     text->input->path);
    if (!team->error.status)
        each_block(table, dc_split(table->blocks, team->size, team->rank), count_block, NULL,
                   &team->error);
    DC_TRY(dc_team_agree(team));
    dc_team_pool(team, table->before, (table->blocks + 1) * (int64_t)sizeof *table->before);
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

static dc_status refuse_cell(const dc_table *table, int64_t line, int64_t column, dc_span cell,
                             bool whole, dc_error *error) {
    const dc_layout *layout = &table->layout;
    char place[128] = "";
    dc_append(place, sizeof place, "line %" PRId64 ", column %" PRId64, line, column);
    if (layout->names && *layout->names[column])
        dc_append(
            place, sizeof place, " (%s)",
            dc_say_excerpt(layout->names[column], (int64_t)strlen(layout->names[column])).text);
    else
        dc_append(place, sizeof place, " (counting from 0)");
    if (table->gaps && dc_cell_is_gap(cell, layout->dialect.decimal))
        return dc_refuse(
            error,
            "%s, %s: the cell is %s; fill it in, or add --drop-missing to leave such rows out",
            table->text.input->path, place,
            cell.length ? dc_say_excerpt(cell.text, cell.length).text : "empty");
    if (!cell.length)
        return dc_refuse(error, "%s, %s: the cell is empty; fill it in, or remove the row",
                         table->text.input->path, place);
    return dc_refuse(
        error, "%s, %s: '%s' is not a %s; %s", table->text.input->path, place,
        dc_say_excerpt(cell.text, cell.length).text, whole ? "whole number from 0 up" : "number",
        layout->worded && layout->worded[column] ? "the column holds words, so remove it or, in a "
                                                   "command's input, pick the others with --columns"
        : line == layout->first_line             ? "mend it, or pass over the line with --skip-rows"
                                     : "mend it, or begin the line with # to leave it out");
}

typedef struct {
    dc_range rows;
    const dc_column_sink *sinks;
    int64_t *lines;
    atomic_int *losses;
    dc_gaps gaps;
} reading;

static bool is_rounded_integer(dc_span cell, double value) {
    int64_t sign = *cell.text == '-' || *cell.text == '+';
    uint64_t exact;
    return dc_cell_unsigned((dc_span){cell.text + sign, cell.length - sign}, 0, &exact) &&
           (fabs(value) >= 0x1p64 || (uint64_t)fabs(value) != exact);
}

static bool read_cell(const reading *wanted, const dc_column_sink *sink, int64_t row, dc_span cell,
                      char decimal) {
    if (sink->as == DC_AS_UNSIGNED)
        return dc_cell_unsigned(cell, decimal, (uint64_t *)sink->to + row * sink->stride);
    double value;
    if (!dc_cell_real(cell, decimal, &value)) {
        if (wanted->gaps != DC_GAPS_AS_NAN || !dc_cell_is_gap(cell, decimal))
            return false;
        value = NAN;
    }
    if (wanted->gaps == DC_GAPS_REFUSED && !isfinite(value))
        return false;
    dc_precision precision = sink->as == DC_AS_FLOAT ? DC_SINGLE : DC_DOUBLE;
    if (fabs(value) >= 0x1p53 && wanted->losses)
        atomic_fetch_or(wanted->losses,
                        dc_overflow_in(precision, value) |
                            (is_rounded_integer(cell, value) ? DC_ROUNDED_INTEGER : 0));
    dc_real_set(sink->to, precision, row * sink->stride, value);
    return true;
}

static dc_status read_row(const dc_table *table, dc_span text, int64_t line, int64_t row,
                          const reading *wanted, dc_error *error) {
    const dc_column_sink *sinks = wanted->sinks;
    const dc_layout *layout = &table->layout;
    dc_cells cells = dc_cells_of(text, layout->dialect.delimiter);
    int64_t count = 0, filled = 0, bad = -1;
    dc_span bad_cell = {NULL, 0};
    for (dc_span cell; dc_cells_next(&cells, &cell); count++) {
        filled = cell.length ? count + 1 : filled;
        if (count >= layout->columns || !sinks[count].to || bad >= 0)
            continue;
        if (!read_cell(wanted, &sinks[count], row, cell, layout->dialect.decimal)) {
            bad = count;
            bad_cell = cell;
        }
    }
    if (cells.open_quote)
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
    return bad < 0
               ? DC_OK
               : refuse_cell(table, line, bad, bad_cell, sinks[bad].as == DC_AS_UNSIGNED, error);
}

static bool is_total(dc_span line, char delimiter) {
    dc_cells cells = dc_cells_of(line, delimiter);
    dc_span label;
    return dc_cells_next(&cells, &label) &&
           (dc_span_is(label, "total") || dc_span_is(label, "totals") || dc_span_is(label, "sum") ||
            dc_span_is(label, "grand total"));
}

static dc_status read_block(const dc_table *table, int64_t block, dc_lines *lines,
                            const void *argument, dc_error *error) {
    const reading *wanted = argument;
    int64_t row = table->before[block].rows, line = table->before[block].lines;
    for (dc_span text; dc_lines_next(lines, &text);) {
        line++;
        if (!dc_line_has_cells(text, table->layout.dialect.delimiter))
            continue;
        if (dc_range_holds(wanted->rows, row)) {
            if (row && row == table->rows - 1 && is_total(text, table->layout.dialect.delimiter))
                return dc_refuse(error,
                                 "%s, line %" PRId64
                                 ": the last row looks like a total of the others; begin the line "
                                 "with # to leave it out, or rename it",
                                 table->text.input->path, line);
            DC_TRY(read_row(table, text, line, row - wanted->rows.first, wanted, error));
            if (wanted->lines)
                wanted->lines[row - wanted->rows.first] = line;
        }
        row++;
    }
    if (row != table->before[block + 1].rows)
        return dc_fail(error, "%s changed while it was read", table->text.input->path);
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

dc_status dc_table_read(const dc_table *table, dc_range rows, const dc_column_sink *sinks,
                        int64_t *lines, atomic_int *losses, dc_error *error) {
    if (!rows.count)
        return DC_OK;
    int64_t first = block_of(table, rows.first), last = block_of(table, dc_range_end(rows) - 1);
    reading wanted = {rows, sinks, lines, losses, table->gaps};
    return each_block(table, (dc_range){first, last - first + 1}, read_block, &wanted, error);
}

/* One item of a list of columns: a name, a number, or a range of numbers. */
static dc_status columns_of(const dc_table *table, dc_span item, dc_range *columns,
                            dc_error *error) {
    const dc_layout *layout = &table->layout;
    const char *dash = memchr(item.text, '-', (size_t)item.length), *end = item.text + item.length;
    dc_span low = {item.text, (dash ? dash : end) - item.text};
    dc_span high = dash ? (dc_span){dash + 1, end - dash - 1} : low;
    uint64_t first, last;
    if (dc_cell_unsigned(low, 0, &first) && dc_cell_unsigned(high, 0, &last) && first <= last &&
        last < (uint64_t)layout->columns) {
        *columns = (dc_range){(int64_t)first, (int64_t)(last - first + 1)};
        return DC_OK;
    }
    *columns = (dc_range){0, 0};
    for (int64_t column = 0; layout->names && column < layout->columns; column++) {
        if (!dc_span_is(item, layout->names[column]))
            continue;
        const bool same_case = !memcmp(item.text, layout->names[column], (size_t)item.length);
        if (same_case || !columns->count)
            *columns = (dc_range){column, 1};
        if (same_case)
            break;
    }
    if (columns->count)
        return DC_OK;
    return dc_refuse(error, "%s has no column '%s'; its columns are 0-%" PRId64 "%s",
                     table->text.input->path, dc_say_excerpt(item.text, item.length).text,
                     layout->columns - 1, layout->names ? ", or the names in its header" : "");
}

int64_t dc_table_choose(const dc_table *table, const char *list, int64_t *chosen, dc_error *error) {
    int64_t count = 0;
    dc_cells items = dc_cells_of(dc_span_of(list), ',');
    for (dc_span item; dc_cells_next(&items, &item);) {
        dc_range columns;
        if (columns_of(table, item, &columns, error))
            return -1;
        if (count + columns.count > table->layout.columns) {
            dc_error_set(error, DC_REFUSED, "'%s' lists more columns than the %" PRId64 " of %s",
                         list, table->layout.columns, table->text.input->path);
            return -1;
        }
        for (int64_t column = columns.first; column < dc_range_end(columns); column++)
            chosen[count++] = column;
    }
    dc_arena arena = {0};
    bool *seen = dc_arena_alloc(&arena, table->layout.columns, sizeof *seen, error);
    for (int64_t i = 0; seen && i < count; seen[chosen[i++]] = true)
        if (seen[chosen[i]])
            dc_error_set(error, DC_REFUSED, "'%s' lists column %" PRId64 " twice", list, chosen[i]);
    dc_arena_free(&arena);
    return error->status ? -1 : count;
}
