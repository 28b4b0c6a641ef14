/* Goes up the lines at the end of a table, and finds the last that could be a row. */
#include "io/text/sample.h"

#include <ctype.h>
#include <inttypes.h>

#define FIRST_TAIL (32 * DC_KIB)
#define LAST_TAIL (16 * DC_MIB)

enum { MOST_SUMMARY_ROWS = 12 };

typedef struct {
    const dc_reading *reading;
    dc_lines block;
    const char *next; /* the start of the last line that was taken */
    bool has_first_row;
} tail;

/* The line above the last that was taken; false at the start of the block. */
static bool line_above(tail *tail, dc_span *line) {
    const char *begin = tail->block.next;
    if (tail->next == begin)
        return false;
    const char *newline = memrchr(begin, tail->block.newline, (size_t)(tail->next - 1 - begin));
    dc_lines one = tail->block;
    one.next = tail->next = newline ? newline + 1 : begin;
    return dc_lines_next(&one, line);
}

/* As in "Source: the county office". */
static bool begins_as_note(dc_match match) {
    const dc_span first = match.first.text;
    for (int64_t i = 1; i < first.length; i++)
        if (first.text[i] == ':' && isalpha((unsigned char)first.text[i - 1]) &&
            (i + 1 == first.length || first.text[i + 1] == ' '))
            return true;
    return false;
}

static bool follows_gap(tail above) {
    dc_span line;
    return line_above(&above, &line) &&
           !dc_line_is_filled(line, above.reading->layout.dialect.delimiter);
}

static bool has_odd_quotes(dc_span line) {
    bool odd = false;
    for (int64_t i = 0; i < line.length; i++)
        odd ^= line.text[i] == '"';
    return odd;
}

static bool is_note(const tail *tail, dc_span line) {
    const dc_layout *layout = &tail->reading->layout;
    const dc_match match = dc_match_line(tail->reading, line);
    if (dc_is_row(match) || has_odd_quotes(line))
        return false; /* the latter may end a cell of several lines */
    if (dc_is_rule(line) || begins_as_note(match))
        return true;
    if (dc_is_mostly_numbers(match))
        return false;
    if (match.fits && !match.misses && !match.first_only)
        return false; /* a row of missing values */
    const bool apart = follows_gap(*tail);
    const bool words =
        dc_span_has(match.first.text, ' ') || (layout->dialect.delimiter == ' ' && match.cells > 1);
    if (match.fits && !match.misses)
        return apart && match.first.kind == DC_CELL_WORD;
    if (match.fits)
        return words && (apart || (match.first_only && !layout->holds_labels[0]));
    return apart || words || !layout->holds_labels[0]; /* or the file ends within a label */
}

static bool has_empty_values(const dc_reading *reading) {
    for (int64_t at = 0; at < reading->layout.columns; at++)
        if (reading->tally[at].count[DC_CELL_EMPTY] && dc_tally_numbers(&reading->tally[at]))
            return true;
    return false;
}

/* Counts the lines from the last row up to the highest summary. A table of nothing but statistics
 * has none. */
static int64_t count_summary_rows(tail above, dc_span line) {
    int64_t found = 0;
    for (int64_t lines = 1; lines <= MOST_SUMMARY_ROWS; lines++) {
        const dc_summary kind = dc_summary_named(dc_match_line(above.reading, line).first.text);
        if (kind == DC_NO_SUMMARY)
            return found;
        found = kind == DC_SUMMARY ? lines : found;
        if (!line_above(&above, &line))
            return above.has_first_row ? 0 : found;
    }
    return 0;
}

/* Returns whether it came to a row. Spreadsheets add lines of empty cells, and pandas writes a row
 * of missing values so; other empty cells in the table speak for the latter. */
static bool find_last_row(const dc_text_options *options, tail *tail, dc_layout *layout) {
    layout->notes = layout->lines_below = 0;
    layout->last_row_settled = options->has_skip_footer && !options->skip_footer;
    const char *end = tail->next = tail->block.end;
    for (dc_span line; line_above(tail, &line); end = tail->next) {
        const dc_line_kind kind = dc_kind_of_line(layout, line);
        if (layout->lines_below < options->skip_footer) {
            layout->last_row_settled |=
                kind == DC_LINE_CELLS && dc_is_row(dc_match_line(tail->reading, line));
            layout->notes += kind == DC_LINE_CELLS;
        } else if (kind == DC_LINE_CELLS && is_note(tail, line)) {
            layout->notes++;
        } else if (kind >= DC_LINE_CELLS ||
                   (kind == DC_LINE_EMPTY_CELLS && !layout->notes && layout->has_empty_rows &&
                    (layout->columns == 1 || has_empty_values(tail->reading)))) {
            const dc_span label = dc_match_line(tail->reading, line).first.text;
            layout->last_label = dc_say_excerpt(label.text, label.length);
            layout->summary_rows = count_summary_rows(*tail, line);
            layout->footer_bytes = tail->block.end - end;
            return true;
        }
        layout->lines_below += layout->lines_below || kind != DC_LINE_BLANK;
    }
    return false;
}

dc_status dc_find_foot(const dc_sample *sample, const dc_text *text, dc_reading *reading,
                       dc_error *error) {
    dc_layout *layout = &reading->layout;
    const int64_t all = text->length - layout->data_position, skipped = sample->options.skip_footer;
    tail tail = {reading};
    bool found = false;
    for (int64_t bytes = FIRST_TAIL; !found && bytes <= 2 * DC_LONGEST_LINE; bytes *= 4) {
        const dc_range range = {text->length - dc_min(bytes, all), dc_min(bytes, all)};
        if (dc_lines_load(&tail.block, text, range, error))
            break;
        tail.has_first_row = bytes >= all;
        found = find_last_row(&sample->options, &tail, layout);
        if (bytes >= all || (bytes >= LAST_TAIL && tail.block.next))
            break;
    }
    dc_lines_free(&tail.block);
    if (!found && skipped)
        dc_error_set(error, DC_REFUSED,
                     "%s has no row just above its last %" PRId64
                     " lines, which --skip-footer passes over",
                     sample->path, skipped);
    if (!found)
        layout->notes = layout->lines_below = 0;
    return error->status;
}
