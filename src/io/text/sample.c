/* The last lines of a sample show the table's shape, since titles stand only at the top. */
#include "io/text/sample.h"

#include <ctype.h>

enum { SHAPE_LINES = 200, SHAPE_BYTES = 256 * 1024, MOST_RECORDS = 1 << 20 };

static bool has_open_quote(dc_span text, dc_dialect dialect) {
    dc_tokens tokens = dc_tokens_in(text, dialect);
    for (dc_span token; dc_tokens_next(&tokens, &token);)
        continue;
    return tokens.open_quote;
}

/* Takes the lines up to the closing quote into the record, and returns their number; or -1. */
static int64_t join_lines(dc_lines *lines, dc_dialect dialect, dc_span *record) {
    dc_lines ahead = *lines;
    int64_t count = 1;
    for (dc_span line; dc_lines_next(&ahead, &line); count++) {
        if (dc_leaves_quote_open(line, dialect, true))
            continue;
        const dc_span joined = {record->text, line.text + line.length - record->text};
        if (has_open_quote(joined, dialect))
            break;
        *record = joined;
        *lines = ahead;
        return count;
    }
    return -1;
}

static dc_status split_records(dc_sample *sample, dc_reading *reading, dc_error *error) {
    const dc_dialect dialect = reading->layout.dialect;
    dc_lines lines = sample->block;
    int64_t most = 0, number = sample->first_line;
    dc_span line;
    while (most < MOST_RECORDS && dc_lines_next(&lines, &line))
        most += line.length > 0;
    reading->records = dc_arena_alloc(&sample->arena, most, sizeof *reading->records, error);
    if (!reading->records)
        return DC_FAILED;
    bool below_blank = false, joins = true;
    for (lines = sample->block; reading->count < most && dc_lines_next(&lines, &line); number++) {
        if (!dc_span_trimmed(line).length &&
            !(dialect.delimiter == '\t' && dc_span_has(line, '\t'))) {
            below_blank = true;
            continue;
        }
        dc_record *record = &reading->records[reading->count++];
        *record = (dc_record){line, number, below_blank};
        below_blank = false;
        if (joins && !dc_comment_in(line, dialect).text &&
            dc_leaves_quote_open(line, dialect, false)) {
            const int64_t joined = join_lines(&lines, dialect, &record->text);
            joins = joined >= 0;
            number += dc_max(joined, 0);
        }
    }
    return DC_OK;
}

void dc_classify_cell(const dc_layout *layout, bool quoted, dc_sample_cell *cell) {
    const dc_span text = cell->text;
    cell->kind = dc_cell_guess(text, layout->dialect, &cell->value);
    if (cell->kind == DC_CELL_WORD && dc_marks_have_text(&layout->marks, text))
        cell->kind = DC_CELL_MISSING;
    if (cell->kind == DC_CELL_NUMBER && quoted && !dc_span_has(text, ',') &&
        !dc_span_has(text, ' '))
        cell->kind = DC_CELL_QUOTED;
}

bool dc_next_cell(const dc_layout *layout, dc_tokens *tokens, dc_sample_cell *cell) {
    if (!dc_tokens_next(tokens, &cell->text))
        return false;
    dc_classify_cell(layout, tokens->quoted, cell);
    return true;
}

typedef struct {
    int64_t cells, reach; /* all, and up to the last that is filled */
    int64_t filled, numbers, digits;
    bool torn, spaced;
} line_count;

static bool is_several_numbers(dc_span word) {
    for (const char *delimiter = " ;|"; *delimiter; delimiter++) {
        dc_tokens tokens = dc_tokens_of(word, *delimiter);
        bool numbers = true;
        int64_t count = 0;
        for (dc_span token; numbers && dc_tokens_next(&tokens, &token); count++)
            numbers = dc_cell_guess(token, (dc_dialect){0}, &(double){0}) != DC_CELL_WORD;
        if (numbers && count > 1)
            return true;
    }
    return false;
}

static line_count count_line(const dc_layout *layout, dc_span line) {
    line_count count = {0};
    if (dc_comment_in(line, layout->dialect).text)
        return count;
    dc_tokens tokens = dc_tokens_in(line, layout->dialect);
    for (dc_sample_cell cell; dc_next_cell(layout, &tokens, &cell);) {
        count.cells++;
        count.filled += cell.text.length > 0;
        count.reach = cell.text.length ? count.cells : count.reach;
        count.torn |= cell.kind == DC_CELL_WORD && !tokens.quoted && is_several_numbers(cell.text);
        if (cell.kind < DC_CELL_NUMBER)
            continue;
        count.numbers++;
        count.spaced |= cell.kind == DC_CELL_NUMBER && dc_span_has(cell.text, ' ');
        for (int64_t i = 0; i < cell.text.length; i++)
            count.digits += isalnum((unsigned char)cell.text.text[i]) != 0;
    }
    return count;
}

/* The usual width, where a line counts by its share of numbers. */
static int64_t usual_width(const line_count *counts, int lines) {
    int64_t width = 0;
    double heaviest = 0;
    for (int i = 0; i < lines; i++) {
        double weight = 0;
        for (int j = 0; j < lines; j++)
            if (counts[j].cells == counts[i].cells)
                weight += (double)counts[j].numbers / (double)counts[j].filled;
        if (weight > heaviest || (weight == heaviest && counts[i].cells > width)) {
            heaviest = weight;
            width = counts[i].cells;
        }
    }
    return width;
}

/* Returns the first of the records that it went by. */
static int64_t find_shape(dc_reading *reading) {
    line_count counts[SHAPE_LINES];
    int lines = 0;
    int64_t first = reading->count, bytes = 0, *columns = &reading->layout.columns;
    while (first && lines < SHAPE_LINES && (lines < 2 || bytes < SHAPE_BYTES)) {
        const dc_span line = reading->records[--first].text;
        counts[lines] = count_line(&reading->layout, line);
        bytes += line.length;
        lines += counts[lines].numbers > 0;
    }
    reading->width = usual_width(counts, lines);
    for (int i = 0; i < lines; i++)
        if (counts[i].cells == reading->width)
            *columns = dc_max(*columns, counts[i].reach);
    for (int i = 0; i < lines; i++) {
        if (counts[i].cells < *columns || counts[i].reach > *columns)
            continue;
        reading->rows++;
        reading->digits += counts[i].digits;
        reading->torn += counts[i].torn;
        reading->spaced += counts[i].spaced;
    }
    return first;
}

int64_t dc_tally_numbers(const dc_tally *tally) {
    int64_t numbers = 0;
    for (dc_cell kind = DC_CELL_NUMBER; kind < DC_CELL_KINDS; kind++)
        numbers += tally->count[kind];
    return numbers;
}

void dc_tally_columns(dc_reading *reading, int64_t first) {
    dc_layout *layout = &reading->layout;
    memset(reading->tally, 0, (size_t)reading->width * sizeof *reading->tally);
    for (int64_t i = first; i < reading->count; i++) {
        const dc_span line = reading->records[i].text;
        const line_count count = count_line(layout, line);
        if (!count.numbers || count.cells < layout->columns || count.reach > reading->width)
            continue;
        dc_tokens tokens = dc_tokens_in(line, layout->dialect);
        dc_sample_cell cell;
        for (int64_t at = 0; at < reading->width && dc_next_cell(layout, &tokens, &cell); at++)
            reading->tally[at].count[cell.kind]++;
    }
    for (int64_t at = 0; at < reading->width; at++)
        layout->holds_labels[at] =
            reading->tally[at].count[DC_CELL_WORD] > dc_tally_numbers(&reading->tally[at]);
}

dc_status dc_try_dialect(dc_sample *sample, dc_dialect dialect, dc_reading *reading,
                         dc_error *error) {
    *reading = (dc_reading){.layout = {.dialect = dialect, .marks = sample->marks},
                            .head = {.header = -1, .units = -1, .data = -1}};
    DC_TRY(split_records(sample, reading, error));
    const int64_t first = find_shape(reading);
    if (!reading->digits)
        return DC_OK;
    reading->tally = dc_arena_alloc(&sample->arena, reading->width, sizeof(dc_tally), error);
    reading->layout.holds_labels = dc_arena_alloc(&sample->arena, reading->width, 1, error);
    if (!reading->tally || !reading->layout.holds_labels)
        return DC_FAILED;
    dc_tally_columns(reading, first);
    dc_find_head(sample, reading);
    return DC_OK;
}

bool dc_cell_suits(const dc_reading *reading, int64_t column, dc_cell kind) {
    if (kind <= DC_CELL_NOT_FINITE || column >= reading->width)
        return kind >= DC_CELL_NUMBER;
    const dc_tally *tally = &reading->tally[column];
    return tally->count[kind] > 1 || tally->count[kind] == dc_tally_numbers(tally);
}

dc_match dc_match_line(const dc_reading *reading, dc_span line) {
    const dc_layout *layout = &reading->layout;
    dc_match match = {.fits = true};
    dc_tokens tokens = dc_tokens_in(line, layout->dialect);
    for (dc_sample_cell cell; dc_next_cell(layout, &tokens, &cell);) {
        const int64_t column = match.cells++;
        if (column < 2)
            *(column ? &match.second : &match.first) = cell;
        if (cell.kind == DC_CELL_EMPTY)
            continue;
        match.filled++;
        const bool inside = column < reading->width;
        match.fits &= inside;
        if (inside && layout->holds_labels[column])
            match.labels++;
        else if (dc_cell_suits(reading, column, cell.kind))
            match.hits++;
        else if (cell.kind != DC_CELL_MISSING &&
                 (!inside || dc_tally_numbers(&reading->tally[column])))
            match.misses++;
    }
    match.fits &= match.cells >= layout->columns;
    match.first_only = match.filled == 1 && match.first.text.length;
    return match;
}

bool dc_is_rule(dc_span line) {
    for (int64_t i = 0; i < line.length; i++)
        if (!strchr("-=_+|:,; \t\"", line.text[i]))
            return false;
    return dc_span_contains(line, "---") || dc_span_contains(line, "==") ||
           dc_span_contains(line, "___");
}
