/* Counts the rows in each block of a table.
 *
 * A block may begin within a quoted cell, and only the blocks before it can tell. So it is counted
 * both ways, and the right count is picked once all are known. */
#include "io/text/blocks.h"

#include <ctype.h>
#include <inttypes.h>

#define BLOCK_SIZE (128 * DC_KIB)

typedef struct {
    int64_t rows;
    int64_t position, lines_before; /* of its first line outside a quoted cell; 0 and 0 for none */
    int64_t opened;                 /* the line, from 1, on which the last open quote began */
    int32_t has_start, ends_open;
} block_count;

typedef struct {
    int64_t lines, stamps;
    block_count from[2]; /* outside a quoted cell, and inside one */
} block_counts;

dc_status dc_visit_each(const dc_table *table, dc_range items, dc_visitor visit,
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

static bool is_picked(const dc_layout *layout, dc_span line) {
    dc_tokens tokens = dc_tokens_in(line, layout->dialect);
    dc_span token = {NULL, 0};
    double value;
    for (int64_t column = 0; column <= layout->picked_column; column++)
        if (!dc_tokens_next(&tokens, &token))
            return true; /* so that it is refused */
    return !dc_read_cell(layout, layout->picked_column, token, &value) ||
           !(value < layout->picked_value || value > layout->picked_value);
}

bool dc_begins_row(const dc_layout *layout, dc_line_kind kind, dc_span line) {
    if (kind == DC_LINE_CELLS)
        return !layout->picks_rows || is_picked(layout, line);
    return kind == DC_LINE_HIDDEN_ROW || (kind == DC_LINE_EMPTY_CELLS && layout->has_empty_rows);
}

/* As in "# time = 2.5". */
static bool is_time_stamp(dc_span comment) {
    comment = dc_span_trimmed(comment);
    const char *at = comment.text, *end = at + comment.length;
    while (at < end && isalpha((unsigned char)*at))
        at++;
    const dc_span word = {comment.text, at - comment.text};
    while (at < end && strchr(" =:\t", *at))
        at++;
    return at < end && isdigit((unsigned char)*at) && dc_span_among(word, DC_EPOCH_NAMES);
}

static dc_status count_block(const dc_table *table, int64_t block, dc_lines *lines,
                             const void *all_counts, dc_error *error) {
    const dc_layout *layout = &table->layout;
    const dc_range data = {0, table->text.length - layout->footer_bytes};
    const dc_range range = {layout->data_position + block * BLOCK_SIZE, BLOCK_SIZE};
    DC_TRY(dc_lines_load(lines, &table->text, dc_range_overlap(range, data), error));
    const bool has_quotes = dc_span_has((dc_span){lines->next, lines->end - lines->next}, '"');
    block_counts counts = {.from[1].ends_open = true};
    for (dc_span line; dc_lines_next(lines, &line); counts.lines++) {
        const dc_line_kind kind = dc_kind_of_line(layout, line);
        const bool is_row = dc_begins_row(layout, kind, line);
        const bool opens = has_quotes && kind == DC_LINE_CELLS &&
                           dc_leaves_quote_open(line, layout->dialect, false);
        counts.stamps +=
            kind == DC_LINE_COMMENT && is_time_stamp(dc_comment_in(line, layout->dialect));
        for (block_count *count = counts.from; count < counts.from + 2; count++) {
            if (count->ends_open) {
                count->ends_open = !has_quotes || dc_leaves_quote_open(line, layout->dialect, true);
                continue;
            }
            if (!count->has_start)
                *count =
                    (block_count){0, dc_lines_position(lines, line.text), counts.lines, 0, true};
            count->rows += is_row;
            count->ends_open = opens;
            count->opened = counts.lines + 1;
        }
    }
    ((block_counts *)all_counts)[block] = counts;
    return DC_OK;
}

static dc_status add_up(dc_table *table, const block_counts *counts, dc_error *error) {
    const char *path = table->text.input->path;
    struct dc_table_block *before = table->before;
    int64_t lines = table->layout.first_line - 1, opened = 0;
    bool open = false;
    table->rows = table->stamps = 0;
    for (int64_t block = 0; block < table->blocks; lines += counts[block++].lines) {
        const block_count *count = &counts[block].from[open];
        before[block] = (struct dc_table_block){count->has_start ? count->position : -1,
                                                table->rows, lines + count->lines_before};
        table->rows += count->rows;
        table->stamps += counts[block].stamps;
        opened = count->has_start ? lines + count->opened : opened;
        open = count->ends_open;
    }
    if (open)
        return dc_refuse(error, "%s, line %" PRId64 ": a quote is not closed", path, opened);
    before[table->blocks] = (struct dc_table_block){table->text.length - table->layout.footer_bytes,
                                                    table->rows, lines};
    for (int64_t block = table->blocks - 1; block >= 0; block--) {
        if (before[block].position < 0)
            before[block] = before[block + 1];
        if (before[block + 1].position - before[block].position > 3 * DC_LONGEST_LINE)
            return dc_refuse(error, "%s: a quote below line %" PRId64 " is not closed within %s",
                             path, before[block].lines, dc_say_bytes(DC_LONGEST_LINE).text);
    }
    return DC_OK;
}

dc_status dc_table_index(dc_team *team, dc_table *table) {
    const dc_text *text = &table->text;
    const dc_layout *layout = &table->layout;
    DC_SCOPED_ARENA(arena);
    block_counts *counts = NULL;
    if (!team->error.status) {
        table->blocks =
            dc_ceil_div(text->length - layout->footer_bytes - layout->data_position, BLOCK_SIZE);
        table->before =
            dc_arena_alloc(&table->arena, table->blocks + 1, sizeof *table->before, &team->error);
        counts = dc_arena_alloc(&arena, table->blocks, sizeof *counts, &team->error);
    }
    DC_TRY(dc_team_agree(team));
    if (dc_team_allreduce_integer(team, DC_MIN, text->length) != text->length)
        dc_error_set(&team->error, DC_REFUSED, "%s differs from rank to rank; is it being written?",
                     text->input->path);
    if (!team->error.status)
        dc_visit_each(table, dc_split(table->blocks, team->size, team->rank), count_block, counts,
                      &team->error);
    if (dc_team_agree(team) || !counts)
        return team->error.status;
    dc_team_allgather_in_place(team, counts, table->blocks * (int64_t)sizeof *counts);
    return add_up(table, counts, &team->error);
}

static dc_status check_count_line(const dc_table *table, dc_error *error) {
    const dc_count_line *count = &table->layout.count;
    if (!count->line || count->rows == (uint64_t)table->rows)
        return DC_OK;
    return dc_refuse(error,
                     "%s, line %" PRId64 ": '%s' has %" PRId64
                     " cell%s and is no row of the table, "
                     "nor the count of its %" PRId64 " rows; if no row is lost, pass over it with "
                     "--skip-rows %" PRId64,
                     table->text.input->path, count->line, count->text.text, count->cells,
                     count->cells == 1 ? "" : "s", table->rows, count->line);
}

static void say_assumptions(dc_team *team, const dc_table *table) {
    const dc_layout *layout = &table->layout;
    if (!layout->titles && !layout->notes && !layout->units_line && layout->dialect.decimal == '.')
        return;
    char said[320] = "";
    if (layout->titles)
        dc_append(said, sizeof said, "; skipped %" PRId64 " line%s of text", layout->titles,
                  layout->titles > 1 ? "s" : "");
    if (layout->names)
        dc_append(said, sizeof said, "; line %" PRId64 " names the columns", layout->header_line);
    if (layout->units_line)
        dc_append(said, sizeof said, "; line %" PRId64 " has their units", layout->units_line);
    if (layout->notes)
        dc_append(said, sizeof said, "; skipped %" PRId64 " line%s below the data", layout->notes,
                  layout->notes > 1 ? "s" : "");
    if (layout->dialect.decimal == ',')
        dc_append(said, sizeof said, "; commas mark decimals");
    if (layout->dialect.decimal == ',' && layout->columns > 1)
        dc_append(said, sizeof said, ", and %s separate the cells",
                  dc_delimiter_name(layout->dialect.delimiter));
    dc_team_say(team, DC_NOTE, "%s: the data begins on line %" PRId64 "%s", table->text.input->path,
                layout->first_line, said);
}

dc_status dc_table_open(dc_team *team, dc_table *table, const dc_text *text,
                        dc_text_options options) {
    *table = (dc_table){.text = *text};
    if (!dc_text_decode(&table->text, &table->decoded, &team->error))
        dc_find_layout(&table->text, options, &table->arena, &table->layout, &team->error);
    DC_TRY(dc_table_index(team, table));
    DC_TRY(check_count_line(table, &team->error));
    say_assumptions(team, table);
    return DC_OK;
}

void dc_table_close(dc_table *table) {
    dc_lines_free(&table->decoded);
    dc_arena_free(&table->arena);
}
