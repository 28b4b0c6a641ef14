/* Chooses between a point and a comma for decimals. The other one then marks thousands. */
#include "io/text/sample.h"

#include <inttypes.h>

/* What a column's numbers show. */
typedef struct {
    bool has_whole, has_last_zero; /* as 950 and 12.480 have */
} column_signs;

typedef struct {
    int64_t points, commas; /* numbers that can be read in only one way */
    dc_span doubtful;       /* the first that can be read in both */
    int64_t line;
    bool doubtful_comma, doubtful_point;
    /* No format for decimals writes both 950 and 12.480, so a column with both has thousands. */
    bool grouped;
} evidence;

static void weigh_cell(evidence *seen, column_signs *signs, dc_dialect dialect, dc_span text,
                       int64_t line) {
    const bool comma = dc_span_has(text, ',');
    if (!comma && !dc_span_has(text, '.')) {
        signs->has_whole |= !dc_span_is(text, "0");
    } else if (dc_cell_is_ambiguous(text)) {
        if (!seen->line || (comma && !seen->doubtful_comma)) {
            seen->doubtful = text;
            seen->line = line;
        }
        *(comma ? &seen->doubtful_comma : &seen->doubtful_point) = true;
        signs->has_last_zero |= text.text[text.length - 1] == '0';
    } else if (dc_cell_value(text, dc_with_decimal(dialect, '.'), &(double){0}) >= DC_CELL_NUMBER) {
        seen->points++;
    } else {
        seen->commas += comma || dialect.delimiter != ','; /* 192.168.100.200 shows nothing */
    }
    seen->grouped |= signs->has_whole && signs->has_last_zero;
}

static evidence weigh_rows(const dc_reading *reading, column_signs *signs) {
    const dc_layout *layout = &reading->layout;
    evidence seen = {0};
    for (int64_t i = reading->head.data; i < reading->count; i++) {
        const dc_record *row = &reading->records[i];
        if (dc_kind_of_line(layout, row->text) != DC_LINE_CELLS ||
            !dc_match_line(reading, row->text).fits)
            continue;
        dc_tokens tokens = dc_tokens_in(row->text, layout->dialect);
        dc_sample_cell cell;
        for (int64_t at = 0; at < layout->columns && dc_next_cell(layout, &tokens, &cell); at++)
            if (cell.kind >= DC_CELL_NUMBER && cell.kind != DC_CELL_NOT_FINITE &&
                !layout->holds_labels[at] && !dc_marks_have_text(&layout->marks, cell.text))
                weigh_cell(&seen, &signs[at], layout->dialect, cell.text, row->line);
    }
    return seen;
}

/* 0 if the evidence leaves it open. */
static char decimal_shown(evidence seen, char delimiter) {
    if (seen.points && seen.commas && seen.line)
        return 0;
    if (seen.points || seen.commas)
        return seen.commas > seen.points ? ',' : '.';
    if (delimiter == ',' && (!seen.doubtful_comma || (seen.grouped && !seen.doubtful_point)))
        return '.';
    return seen.doubtful_comma || seen.grouped || delimiter == ';' ? 0 : '.';
}

dc_status dc_choose_decimal(dc_sample *sample, dc_reading *reading, dc_error *error) {
    dc_layout *layout = &reading->layout;
    if (layout->dialect.decimal)
        return DC_OK;
    column_signs *signs = dc_arena_alloc(&sample->arena, layout->columns, sizeof *signs, error);
    if (!signs)
        return DC_FAILED;
    const evidence seen = weigh_rows(reading, signs);
    const char decimal = decimal_shown(seen, layout->dialect.delimiter);
    if (!decimal && seen.line) {
        const char mark = dc_span_has(seen.doubtful, ',') ? ',' : '.';
        return dc_refuse(error,
                         "%s, line %" PRId64 ": the %s in '%s' could mark decimals or thousands; "
                         "give --decimal %c or --thousands %c",
                         sample->path, seen.line, mark == ',' ? "comma" : "point",
                         dc_say_excerpt(seen.doubtful.text, seen.doubtful.length).text, mark, mark);
    }
    layout->decimal_unknown = !decimal;
    layout->dialect.decimal = '.';
    if (seen.points || seen.commas || seen.doubtful_comma)
        layout->dialect = dc_with_decimal(layout->dialect, decimal);
    return DC_OK;
}
