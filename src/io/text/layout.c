#include "io/text/sample.h"

#include <inttypes.h>

#define FIRST_SAMPLE (256 * DC_KIB)
#define LAST_SAMPLE (16 * DC_MIB)
enum { PREAMBLE_LINES = 100, PREAMBLE_BYTES = 16384 };

/* Whether a line behind a comment's mark is a whole row, if the mark is part of its label. */
static bool is_labelled_row(const dc_layout *layout, dc_span line, bool needs_value) {
    dc_dialect dialect = layout->dialect;
    dialect.comment = DC_NO_COMMENTS;
    dc_tokens tokens = dc_tokens_in(line, dialect);
    int64_t count = 0;
    for (dc_sample_cell cell; dc_next_cell(layout, &tokens, &cell); count++) {
        if (count < layout->columns && layout->holds_labels[count])
            continue;
        if (count < layout->columns ? cell.kind == DC_CELL_WORD : cell.kind != DC_CELL_EMPTY)
            return false;
        needs_value &= cell.kind == DC_CELL_EMPTY;
    }
    return count >= layout->columns && !needs_value;
}

dc_line_kind dc_kind_of_line(const dc_layout *layout, dc_span line) {
    const dc_dialect dialect = layout->dialect;
    const dc_span comment = dc_comment_in(line, dialect);
    if (comment.text) {
        const bool percent = comment.text[-1] == '%',
                   spaced = comment.length && *comment.text == ' ';
        if (dialect.comment || !layout->holds_labels || !layout->holds_labels[0] ||
            !is_labelled_row(layout, line, spaced && !percent))
            return DC_LINE_COMMENT;
        return percent ? DC_LINE_CELLS : DC_LINE_HIDDEN_ROW;
    }
    if (dc_line_is_filled(line, dialect.delimiter) || dc_leaves_quote_open(line, dialect, false))
        return DC_LINE_CELLS;
    dc_tokens tokens = dc_tokens_in(line, dialect);
    int64_t count = 0;
    for (dc_span token; dc_tokens_next(&tokens, &token);)
        count++;
    return count >= layout->columns && (layout->columns > 1 || dc_span_has(line, '"'))
               ? DC_LINE_EMPTY_CELLS
               : DC_LINE_BLANK;
}

static dc_status skip_rows(dc_sample *sample, const dc_text *text, int64_t *position,
                           dc_error *error) {
    dc_lines *block = &sample->block;
    const int64_t rows = sample->options.skip_rows;
    int64_t left = rows;
    *position = 0;
    for (int64_t from = 0; left && from < text->length; from += FIRST_SAMPLE) {
        DC_TRY(dc_lines_load(block, text, (dc_range){from, FIRST_SAMPLE}, error));
        for (dc_span line; left && dc_lines_next(block, &line); left--)
            *position = dc_lines_position(block, block->next);
    }
    if (rows && *position == text->length)
        return dc_refuse(error, "%s has only %" PRId64 " lines, and --skip-rows is %" PRId64,
                         sample->path, rows - left, rows);
    sample->first_line = rows + 1;
    return DC_OK;
}

/* Either mark of a number settles the other. */
static void complete_marks(dc_dialect *dialect) {
    if (dialect->thousands == '.' || dialect->thousands == ',')
        dialect->decimal = dialect->thousands == '.' ? ',' : '.';
    if (dialect->decimal)
        *dialect = dc_with_decimal(*dialect, dialect->decimal);
}

static bool has_rows(const dc_reading *reading) {
    return reading->digits && reading->head.data >= 0;
}

/* It takes a larger sample until that holds some rows. */
static dc_status find_rows(dc_sample *sample, const dc_text *text, dc_reading *reading,
                           dc_error *error) {
    dc_range range = {0, FIRST_SAMPLE};
    DC_TRY(skip_rows(sample, text, &range.first, error));
    for (;; range.count *= 4) {
        dc_arena_free(&sample->arena);
        DC_TRY(dc_lines_load(&sample->block, text, range, error));
        dc_follow_declared_format(sample);
        DC_TRY(dc_choose_delimiter(sample, reading, error));
        if (range.count >= LAST_SAMPLE || dc_range_end(range) >= text->length ||
            (has_rows(reading) && reading->count > 3))
            break;
    }
    if (has_rows(reading))
        return DC_OK;
    /* Every label may begin with a comment's mark. */
    const dc_dialect given = sample->options.dialect;
    sample->options.dialect.comment = DC_NO_COMMENTS;
    if (!given.comment)
        DC_TRY(dc_choose_delimiter(sample, reading, error));
    const bool hidden = has_rows(reading) && reading->layout.holds_labels[0] &&
                        reading->head.header >= 0 && reading->layout.dialect.delimiter != ' ';
    if (hidden && *reading->records[reading->head.data].text.text == '%') {
        reading->layout.dialect.comment = '#';
        return DC_OK;
    }
    return dc_refuse(error, "%s holds no rows of numbers%s", sample->path,
                     hidden            ? "; if its labels begin with #, give --comment none"
                     : given.delimiter ? " with that --delimiter"
                                       : "");
}

static dc_status keep_columns(dc_reading *reading, dc_arena *arena, dc_error *error) {
    dc_layout *layout = &reading->layout;
    bool *flags = dc_arena_alloc(arena, 3 * reading->width, sizeof *flags, error);
    if (!flags)
        return DC_FAILED;
    layout->holds_labels = flags;
    layout->worded = flags + reading->width;
    layout->vacant = flags + 2 * reading->width;
    dc_tally_columns(reading, reading->head.data);
    for (int64_t at = 0; at < reading->width; at++) {
        const int32_t *count = reading->tally[at].count;
        const int64_t numbers = dc_tally_numbers(&reading->tally[at]);
        /* Nan and Inf may be names, and R quotes row numbers. */
        layout->worded[at] = layout->holds_labels[at] && numbers == count[DC_CELL_NOT_FINITE];
        layout->vacant[at] = !numbers && !count[DC_CELL_WORD] && !count[DC_CELL_MISSING];
        if (!layout->vacant[at] && numbers)
            layout->columns = dc_max(layout->columns, at + 1);
    }
    return DC_OK;
}

static dc_status keep_preamble(dc_reading *reading, dc_arena *arena, dc_error *error) {
    dc_layout *layout = &reading->layout;
    char *preamble = dc_arena_alloc(arena, PREAMBLE_BYTES, 1, error);
    for (int64_t i = 0; preamble && i < reading->head.data; i++) {
        const dc_record *record = &reading->records[i];
        layout->titles += dc_kind_of_line(layout, record->text) == DC_LINE_CELLS &&
                          record->line != layout->header_line && record->line != layout->units_line;
        if (i < PREAMBLE_LINES)
            dc_append(preamble, PREAMBLE_BYTES, "%.*s\n",
                      (int)dc_min(record->text.length, 4 * DC_KIB), record->text.text);
    }
    layout->preamble = preamble;
    return error->status;
}

static dc_status find_layout(dc_sample *sample, const dc_text *text, dc_arena *arena,
                             dc_reading *reading, dc_error *error) {
    dc_layout *layout = &reading->layout;
    if (sample->options.mistake)
        return dc_refuse(error, "%s", sample->options.mistake);
    complete_marks(&sample->options.dialect);
    DC_TRY(dc_marks_parse(sample->options.missing, &sample->marks, error));
    DC_TRY(find_rows(sample, text, reading, error));
    DC_TRY(dc_error_adopt(error, &reading->head.doubt));
    layout->count = reading->head.count;
    layout->has_empty_rows = !sample->options.is_known_name; /* no body is all gaps */
    DC_TRY(dc_take_names(reading, arena, error));
    DC_TRY(dc_take_declared_columns(sample, reading, arena, error));
    DC_TRY(keep_columns(reading, arena, error));
    DC_TRY(dc_choose_decimal(sample, reading, error));
    DC_TRY(keep_preamble(reading, arena, error));
    const dc_record *first = &reading->records[reading->head.data];
    layout->first_line = first->line;
    layout->data_position = dc_lines_position(&sample->block, first->text.text);
    layout->total_line = dc_first_total_line(reading);
    return dc_find_foot(sample, text, reading, error);
}

dc_status dc_find_layout(const dc_text *text, dc_text_options options, dc_arena *arena,
                         dc_layout *layout, dc_error *error) {
    dc_sample sample = {text->input->path, options};
    dc_reading reading = {0};
    const dc_status status = find_layout(&sample, text, arena, &reading, error);
    if (!status)
        *layout = reading.layout;
    dc_lines_free(&sample.block);
    dc_arena_free(&sample.arena);
    return status;
}

const char *dc_first_text_option(const dc_text_options *options) {
    const dc_dialect *dialect = &options->dialect;
    const struct {
        bool given;
        const char *name;
    } all[] = {{options->header, "header"},
               {dialect->no_header, "no-header"},
               {options->skip_rows > 0, "skip-rows"},
               {options->has_skip_footer, "skip-footer"},
               {dialect->delimiter != 0, "delimiter"},
               {dialect->decimal != 0, "decimal"},
               {dialect->thousands != 0, "thousands"},
               {dialect->comment != 0, "comment"}};
    for (int i = 0; i < DC_COUNT(all); i++)
        if (all[i].given)
            return all[i].name;
    return NULL;
}

const char *dc_delimiter_name(char delimiter) {
    switch (delimiter) {
    case ',':
        return "commas";
    case ';':
        return "semicolons";
    case '\t':
        return "tabs";
    case ' ':
        return "spaces";
    case '|':
        return "bars";
    default:
        return "marks";
    }
}
