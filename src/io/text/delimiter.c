/* Chooses the delimiter under which the header and the rows agree. */
#include "io/text/sample.h"

#include <inttypes.h>

#define ONE_OR_TWO                                                                                 \
    "could be one number with a decimal comma, or two; give --decimal , or --delimiter ,"

static dc_status try_delimiter(dc_sample *sample, char delimiter, dc_reading *reading,
                               dc_error *error) {
    dc_dialect dialect = sample->options.dialect;
    dialect.delimiter = delimiter;
    return dc_try_dialect(sample, dialect, reading, error);
}

static bool has_header(const dc_reading *reading) {
    const dc_head *head = &reading->head;
    return head->header >= 0 && head->delimiter == reading->layout.dialect.delimiter;
}

/* A comma with a space after it may as well be a title's. */
static bool has_firm_header(const dc_reading *reading) {
    return has_header(reading) && !reading->head.has_row_names &&
           !(reading->head.delimiter == ',' &&
             dc_span_contains(reading->records[reading->head.header].text, ", "));
}

/* Of the delimiters other than spaces, the one that has a header, and then reads the most digits.
 */
static dc_status choose_mark(dc_sample *sample, dc_reading *best, dc_error *error) {
    const dc_span all = {sample->block.next, sample->block.end - sample->block.next};
    *best = (dc_reading){0};
    for (const char *delimiter = "\t;,|"; *delimiter; delimiter++) {
        dc_reading other;
        if (!dc_span_has(all, *delimiter))
            continue;
        DC_TRY(try_delimiter(sample, *delimiter, &other, error));
        if (!other.digits || other.width < 2)
            continue;
        const bool by_header = best->digits && has_firm_header(&other) != has_firm_header(best) &&
                               other.rows <= 2 * best->rows && best->rows <= 2 * other.rows;
        if (by_header ? has_firm_header(&other) : other.digits > best->digits)
            *best = other;
    }
    return DC_OK;
}

static bool is_vacant(const dc_reading *reading, int64_t column) {
    const int32_t *count = reading->tally[column].count;
    return !dc_tally_numbers(&reading->tally[column]) && !count[DC_CELL_WORD] &&
           !count[DC_CELL_MISSING];
}

/* Whether tabs only indent the rows, or always come in runs. */
static bool tabs_only_align(const dc_reading *tabs, const dc_reading *spaces) {
    int64_t filled = 0, neighbours = 0;
    for (int64_t column = 0; column < tabs->layout.columns; column++) {
        filled += !is_vacant(tabs, column);
        neighbours += column && !is_vacant(tabs, column) && !is_vacant(tabs, column - 1);
    }
    return filled == spaces->layout.columns && spaces->rows >= tabs->rows &&
           ((is_vacant(tabs, 0) && filled + 1 == tabs->layout.columns) ||
            (!neighbours && filled > 2));
}

static void doubt_delimiter(const dc_sample *sample, dc_reading *reading, const char *remedy) {
    const dc_record *row = &reading->records[dc_max(reading->head.data, 0)];
    reading->head.doubt.status = DC_OK;
    dc_error_set(&reading->head.doubt, DC_REFUSED, "%s, line %" PRId64 ": '%s' %s", sample->path,
                 row->line, dc_say_excerpt(row->text.text, row->text.length).text, remedy);
}

static bool spaces_win(const dc_sample *sample, dc_reading *marks, const dc_reading *spaces) {
    const char delimiter = marks->layout.dialect.delimiter;
    if (!marks->digits)
        return true;
    if (spaces->digits < marks->digits)
        return false;
    if (spaces->rows > 2 * marks->rows &&
        !(spaces->width == 1 && delimiter == ',' && has_firm_header(marks)))
        return true; /* the marks are in a few lines of text */
    if (spaces->width == 1)
        return false;
    if (has_header(marks) != has_header(spaces) &&
        (has_header(marks) || delimiter != '\t' || spaces->digits == marks->digits))
        return has_header(spaces) && spaces->rows >= marks->rows;
    if (2 * marks->torn > marks->rows)
        return true;
    const bool comma_is_decimal = delimiter == ',' && sample->options.dialect.decimal == ',';
    if (delimiter == ',' && spaces->digits > marks->digits &&
        (spaces->rows > marks->rows || comma_is_decimal))
        return true;
    if (spaces->rows >= marks->rows && spaces->width > 1 &&
        ((marks->spaced && !sample->options.dialect.thousands) ||
         (delimiter == ',' && spaces->digits > marks->digits)))
        doubt_delimiter(sample, marks,
                        delimiter == ','
                            ? "could be split at commas or at spaces; give --delimiter , or "
                              "--delimiter space"
                            : "could be split at its spaces too; give --thousands space or "
                              "--delimiter space");
    if (delimiter != '\t' || marks->spaced || (marks->head.doubt.status && !has_header(spaces)))
        return false;
    return (spaces->rows > marks->rows && spaces->layout.columns <= marks->layout.columns) ||
           (tabs_only_align(marks, spaces) && !has_header(marks));
}

/* Whether splitting leaves pieces that nobody would write as numbers, as 3,05 and -0,5 do. */
static bool splits_oddly(const dc_reading *split) {
    for (int64_t i = dc_max(split->head.data, 0); i < split->count; i++) {
        const dc_match match = dc_match_line(split, split->records[i].text);
        const dc_span first = match.first.text, second = match.second.text;
        if (dc_is_row(match) && match.cells > 1 &&
            ((second.length > 1 && *second.text == '0' &&
              dc_is_digits((dc_span){second.text, 2})) ||
             dc_span_is(first, "-0") || (dc_span_has(first, '.') && second.length > 1)))
            return true;
    }
    return false;
}

static bool has_no_break_space(const dc_reading *reading) {
    for (int64_t i = dc_max(reading->head.data, 0); i < reading->count; i++)
        if (dc_span_contains(reading->records[i].text, "\xc2\xa0"))
            return true;
    return false;
}

/* Where each line is one number too, as 1,5 and 12 480 are. */
static bool one_column_wins(const dc_sample *sample, dc_reading *split, const dc_reading *whole) {
    const dc_dialect given = sample->options.dialect;
    const bool commas = split->layout.dialect.delimiter == ',';
    if (whole->width != 1 || whole->digits < split->digits || whole->rows < split->rows)
        return false;
    if (split->width == 1 && whole->rows == split->rows)
        return !has_header(split) && has_header(whole);
    if ((commas ? given.decimal == ',' || given.thousands == ',' : given.thousands == ' ') ||
        has_no_break_space(whole))
        return true;
    const bool ragged = whole->rows > split->rows, odd = splits_oddly(split);
    if (split->width > 1 && has_header(split) && !split->head.has_row_names) {
        if (commas && !has_firm_header(split) && (ragged || !split->head.commented))
            doubt_delimiter(sample, split, ONE_OR_TWO); /* as below "rate, %" */
        return false;
    }
    const dc_head *head = &whole->head;
    const bool named =
        has_header(whole) && head->data >= 0 && !whole->records[head->data].below_blank;
    const bool one_word = named && !head->commented &&
                          !dc_span_has(dc_span_trimmed(whole->records[head->header].text), ' ');
    const bool percents = split->width == 2 && split->layout.holds_labels[1];
    if (named &&
        (odd || percents || (one_word && (ragged || (commas && !split->head.has_row_names)))))
        return true;
    if (named && commas && whole->rows > split->rows + 1)
        return true;
    if (commas && (ragged || odd || (named && !head->commented)))
        doubt_delimiter(sample, split, ONE_OR_TWO);
    else if (odd)
        doubt_delimiter(sample, split,
                        "could be one number with a space for thousands, or several; give "
                        "--thousands space or --delimiter space");
    return false;
}

dc_status dc_choose_delimiter(dc_sample *sample, dc_reading *reading, dc_error *error) {
    if (sample->options.dialect.delimiter)
        return try_delimiter(sample, sample->options.dialect.delimiter, reading, error);
    dc_reading other;
    DC_TRY(choose_mark(sample, reading, error));
    DC_TRY(try_delimiter(sample, ' ', &other, error));
    if (spaces_win(sample, reading, &other))
        *reading = other;
    dc_dialect whole = sample->options.dialect;
    if (reading->layout.dialect.delimiter == ',' && !whole.decimal)
        whole = dc_with_decimal(whole, ',');
    else if (!strchr(", ", reading->layout.dialect.delimiter))
        return DC_OK;
    whole.delimiter = '\t';
    DC_TRY(dc_try_dialect(sample, whole, &other, error));
    if (other.digits && (!reading->digits || one_column_wins(sample, reading, &other))) {
        *reading = other;
        reading->layout.dialect = sample->options.dialect;
        reading->layout.dialect.delimiter = '\t';
    }
    return DC_OK;
}
