/* Goes down the lines above the first row, and finds the header and the row of units among them. */
#include "io/text/sample.h"

#include <inttypes.h>

typedef struct {
    const dc_sample *sample;
    dc_reading *reading;
    dc_head *head;
    dc_heading best; /* of the header so far */
    bool near;       /* neither a blank line nor a title has come since */
    int64_t pending; /* the first line since then that could be a row, or -1 */
    bool stacked;    /* the header is the lower of two, as pandas writes levels */
    bool weakly;     /* but a title below it would show that it is none */
} search;

static bool names_columns(dc_heading line) {
    return line.named > line.no_names && line.named >= line.unnamed;
}

static bool has_real_header(const search *search) {
    return search->head->header >= 0 && !search->head->commented;
}

/* As a padded title, or headings above groups of columns, are. */
static bool is_partial(dc_heading line) {
    return line.repeats || line.unnamed;
}

static bool has_no_corner(const search *search, int64_t record) {
    return !dc_match_line(search->reading, search->reading->records[record].text).first.text.length;
}

static void forget_rows(search *search) {
    search->pending = -1;
    search->head->doubt.status = DC_OK;
}

static void take_header(search *search, int64_t record, dc_heading line, bool commented) {
    dc_head *head = search->head;
    search->stacked = has_real_header(search) && head->header == record - 1 &&
                      has_no_corner(search, record - 1) && has_no_corner(search, record);
    head->header = record;
    head->units = -1;
    head->delimiter = line.delimiter;
    head->commented = commented;
    head->has_row_names = line.one_short;
    search->best = line;
    search->near = true;
    if (!commented)
        forget_rows(search);
}

static void could_be_row(search *search, int64_t record, bool weakly) {
    search->weakly = search->pending < 0 ? weakly : search->weakly && weakly;
    search->pending = search->pending < 0 ? record : search->pending;
}

static bool is_units(const search *search, dc_heading line) {
    const dc_head *head = search->head;
    if (head->header < 0 || head->units >= 0 || !search->near || search->pending >= 0 ||
        !line.units || line.numbers || !(line.fits || head->has_row_names) ||
        (search->best.unnamed && !search->best.known))
        return false;
    if (line.units >= line.named)
        return !line.has_label || line.long_units;
    return !line.has_label && line.known <= search->best.known &&
           (2 * line.units >= line.named || !search->best.prose) &&
           (!search->best.prose || search->best.known || line.repeats);
}

/* numpy.savetxt writes its header as it was given, whatever the delimiter. */
static void meet_comment(search *search, int64_t record) {
    const char delimiters[] = {search->reading->layout.dialect.delimiter, ' ', ',', '\0'};
    if (search->sample->options.dialect.no_header || search->sample->is_ecsv)
        return;
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        const dc_heading line =
            dc_weigh_heading(search->sample, search->reading, record, *delimiter);
        if (!line.fits)
            continue;
        if (is_units(search, line) && *delimiter == search->head->delimiter)
            search->head->units = record;
        else if (!names_columns(line) || has_real_header(search) ||
                 line.known < search->best.known || (search->head->header >= 0 && line.repeats))
            continue;
        else
            take_header(search, record, line, true);
        return;
    }
}

static void doubt_width(search *search, int64_t record, dc_heading line, const char *remedy) {
    const dc_record *at = &search->reading->records[record];
    dc_error_set(&search->head->doubt, DC_REFUSED,
                 "%s, line %" PRId64 ": '%s' has %" PRId64 " name%s, and the rows have %" PRId64
                 " cells; %s, or --no-header if it is a title",
                 search->sample->path, at->line,
                 dc_say_excerpt(at->text.text, at->text.length).text, line.count,
                 line.count == 1 ? "" : "s", search->reading->layout.columns, remedy);
}

/* R's write.table has no name above its row names. */
static dc_first_row judge_short_header(const search *search, int64_t record, dc_heading line) {
    const dc_reading *reading = search->reading;
    const dc_span text = reading->records[record].text;
    if (record + 1 == reading->count || reading->records[record + 1].below_blank)
        return DC_FIRST_IS_DATA;
    if (search->sample->options.header)
        return DC_FIRST_IS_HEADER;
    if (line.count == 1 && !line.quoted && dc_span_has(dc_span_trimmed(text), ' '))
        return DC_FIRST_IS_DATA;
    if (line.quoted && *reading->records[record + 1].text.text == '"')
        return DC_FIRST_IS_HEADER;
    const dc_first_row verdict = dc_judge_row_names(reading, record);
    /* pandas prints each name flush with the right of its column. */
    const bool printed =
        *text.text == ' ' && text.length == reading->records[record + 1].text.length;
    return verdict == DC_FIRST_IS_DOUBTFUL && printed ? DC_FIRST_IS_HEADER : verdict;
}

static void meet_title(search *search, int64_t record, dc_match match, dc_heading line) {
    const dc_layout *layout = &search->reading->layout;
    const bool marked = layout->dialect.delimiter != ' ';
    const bool headed = has_real_header(search) && !search->best.unnamed;
    if ((match.fits && ((!line.named && line.no_names) || (headed && search->near))) ||
        (headed && marked && !search->best.prose && layout->columns > 1 &&
         (layout->holds_labels[0] || !match.first_only))) {
        could_be_row(search, record, false);
        return;
    }
    search->near = false;
    if (search->pending < 0 || search->weakly)
        forget_rows(search);
    search->head->count.line = 0;
    if (marked && !match.fits && match.filled > 1 && !match.hits && !line.prose &&
        !has_real_header(search) && !layout->dialect.no_header)
        doubt_width(search, record, line, "mend it");
}

/* Whether a line of names just below the header shows that to be a title. */
static bool replaces_header(const search *search, dc_heading line) {
    const dc_heading first = search->best;
    if (line.known != first.known)
        return line.known > first.known;
    if (is_partial(first))
        return true;
    if (line.numbers || is_partial(line) || search->pending >= 0)
        return false;
    return first.one_short || search->reading->layout.columns == 1 ||
           (first.prose && (line.named > 1 || !line.has_label || first.delimiter != ' '));
}

static dc_first_row judge_names(const search *search, int64_t record, dc_heading line) {
    const bool second = has_real_header(search) && search->near;
    if (search->reading->layout.dialect.no_header || !names_columns(line) ||
        line.known < search->best.known || (second && !replaces_header(search, line)))
        return DC_FIRST_IS_DATA;
    if (line.fits)
        return DC_FIRST_IS_HEADER;
    if (second && !search->best.one_short && !is_partial(search->best))
        return DC_FIRST_IS_DATA;
    const dc_first_row verdict = judge_short_header(search, record, line);
    /* No title has its words between tabs or the like. */
    const bool no_title = !line.prose && line.count > 1 && !search->reading->layout.holds_labels[0];
    return verdict == DC_FIRST_IS_DOUBTFUL && no_title ? DC_FIRST_IS_HEADER : verdict;
}

static void meet_text(search *search, int64_t record, dc_match match) {
    const dc_heading line = dc_weigh_heading(search->sample, search->reading, record,
                                             search->reading->layout.dialect.delimiter);
    if (is_units(search, line)) {
        search->head->units = record;
        return;
    }
    /* Data loggers go on to say how each column was sampled. */
    if (search->head->units >= 0 && search->near && line.fits && line.named && line.unnamed &&
        !line.has_label && !line.numbers && !match.first.text.length)
        return;
    const dc_first_row verdict = judge_names(search, record, line);
    if (verdict == DC_FIRST_IS_HEADER) {
        take_header(search, record, line, false);
        return;
    }
    meet_title(search, record, match, line);
    if (verdict == DC_FIRST_IS_DOUBTFUL) {
        search->head->doubt.status = DC_OK;
        doubt_width(search, record, line, "give --header if the first column holds row names");
    }
}

/* Many programs begin with the count of rows, alone or with that of the columns, or with a time. */
static bool meet_count(search *search, int64_t record, dc_match match) {
    const dc_layout *layout = &search->reading->layout;
    const bool whole = dc_is_digits(match.first.text) && match.first.value > 0;
    const bool alone = match.first_only && !match.fits && match.first.kind >= DC_CELL_NUMBER;
    const bool pair = whole && match.cells > 1 && dc_is_digits(match.second.text);
    if (alone && layout->columns > 2 && !has_real_header(search) &&
        (!whole || search->head->count.line || match.first.value == (double)layout->columns))
        return true;
    /* scikit-learn's tables go on to name their classes. */
    const bool classes = pair && match.misses > 1 && match.misses + 2 == match.filled &&
                         layout->dialect.delimiter != ' ' && !has_real_header(search);
    const bool shorter = whole && match.cells < layout->columns && !match.misses &&
                         (search->sample->options.is_known_name ||
                          (pair && match.second.value == (double)layout->columns));
    if (search->head->count.line || !((alone && whole) || classes || shorter))
        return false;
    const dc_record *at = &search->reading->records[record];
    dc_count_line *count = &search->head->count;
    *count =
        (dc_count_line){at->line, match.cells, 0, dc_say_excerpt(at->text.text, at->text.length)};
    dc_token_unsigned(match.first.text, '.', &count->rows);
    return true;
}

/* Returns whether the line is taken as the header. */
static bool meet_numbers(search *search, int64_t record, dc_match match) {
    const dc_text_options *options = &search->sample->options;
    const dc_head *head = search->head;
    const char delimiter = search->reading->layout.dialect.delimiter;
    if (!match.fits || options->dialect.no_header || (search->pending >= 0 && !search->weakly))
        return false;
    /* Above years, a few words between spaces may well be a remark. */
    const bool remark = delimiter == ' ' && !search->best.known && !search->best.quoted &&
                        dc_is_year(&match.first) && dc_is_year(&match.second);
    const bool headed = head->header >= 0 && head->delimiter == delimiter && !remark;
    const bool groups = is_partial(search->best);
    if (headed && !groups && !(head->commented && options->header) && search->near)
        return false;
    const dc_first_row verdict = dc_judge_first_row(search->reading, record);
    if (verdict == DC_FIRST_IS_HEADER ||
        (options->header && (!headed || verdict == DC_FIRST_IS_DOUBTFUL))) {
        take_header(search, record, (dc_heading){delimiter, .prose = match.hits == 1}, false);
        return true;
    }
    const dc_record *at = &search->reading->records[record];
    if (verdict == DC_FIRST_IS_DOUBTFUL && (!headed || groups))
        dc_error_set(&search->head->doubt, DC_REFUSED,
                     "%s, line %" PRId64 ": '%s' could be a header or a row of data; give --header "
                     "or --no-header",
                     search->sample->path, at->line,
                     dc_say_excerpt(at->text.text, at->text.length).text);
    return false;
}

/* Returns whether the rows have begun for certain. */
static bool meet_cells(search *search, int64_t record) {
    const dc_span text = search->reading->records[record].text;
    const dc_match match = dc_match_line(search->reading, text);
    if (dc_is_rule(text) || (!dc_is_row(match) && meet_count(search, record, match)))
        return false;
    if (search->stacked && record == search->head->header + 1 && match.first_only && !match.hits)
        return false; /* the name of the index */
    if (dc_is_mostly_numbers(match)) {
        if (meet_numbers(search, record, match))
            return false;
        could_be_row(search, record, !match.fits && !has_real_header(search));
        return dc_is_row(match);
    }
    if (match.fits && !match.misses)
        could_be_row(search, record,
                     match.labels == match.filled &&
                         (!has_real_header(search) || search->best.unnamed));
    else
        meet_text(search, record, match);
    return false;
}

void dc_find_head(const dc_sample *sample, dc_reading *reading) {
    search search = {sample, reading, &reading->head, .pending = -1};
    for (int64_t i = 0; i < reading->count; i++) {
        const dc_line_kind kind = dc_kind_of_line(&reading->layout, reading->records[i].text);
        search.near &= !reading->records[i].below_blank;
        if (kind == DC_LINE_COMMENT)
            meet_comment(&search, i);
        else if (kind == DC_LINE_HIDDEN_ROW)
            could_be_row(&search, i, false);
        else if (kind == DC_LINE_EMPTY_CELLS && has_real_header(&search) && !search.best.unnamed)
            could_be_row(&search, i, true);
        else if (kind == DC_LINE_CELLS && meet_cells(&search, i))
            break;
    }
    reading->head.data = search.pending;
}
