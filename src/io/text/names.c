/* The names and the units in a header. */
#include "io/text/sample.h"

#include <ctype.h>

enum { LONGEST_NAME = 1024 };

static bool opens_bracket(dc_span token) {
    return token.length && (*token.text == '[' || *token.text == '(');
}

static bool closes_bracket(dc_span token) {
    return token.length && strchr("])", token.text[token.length - 1]);
}

dc_span dc_in_brackets(dc_span name) {
    for (int64_t i = 0; closes_bracket(name) && i < name.length - 1; i++)
        if (opens_bracket((dc_span){name.text + i, 1}))
            return dc_span_trimmed((dc_span){name.text + i + 1, name.length - i - 2});
    return (dc_span){name.text, 0};
}

/* Between spaces, a bracket goes on until it is closed, as in [km / s]. */
static void finish_bracket(dc_tokens *tokens, dc_span *token) {
    dc_tokens ahead = *tokens;
    dc_span next = *token;
    if (!dc_span_has(*token, '[') && !dc_span_has(*token, '('))
        return;
    for (int words = 0; !dc_span_has(next, ']') && !dc_span_has(next, ')'); words++)
        if (words == 4 || !dc_tokens_next(&ahead, &next))
            return;
    token->length = next.text + next.length - token->text;
    tokens->next = ahead.next;
}

bool dc_next_heading(dc_tokens *tokens, bool first, dc_span *name, dc_span *unit) {
    if (!dc_tokens_next(tokens, name))
        return false;
    const bool bare = tokens->delimiter == ' ' && !tokens->quoted;
    if (bare && first && name->length > 1 && name->text[name->length - 1] == ':' &&
        !dc_tokens_next(tokens, name))
        return false; /* the first word was as in "columns: x y z" */
    if (bare)
        finish_bracket(tokens, name);
    *unit = dc_in_brackets(*name);
    dc_tokens ahead = *tokens;
    dc_span next;
    if (bare && !opens_bracket(*name) && dc_tokens_next(&ahead, &next) && !ahead.quoted &&
        opens_bracket(next)) {
        finish_bracket(&ahead, &next);
        *unit = dc_in_brackets(next);
        tokens->next = ahead.next;
    }
    return true;
}

dc_tokens dc_head_tokens(const dc_reading *reading, int64_t record, char delimiter) {
    dc_dialect dialect = reading->layout.dialect;
    const dc_span line = reading->records[record].text, comment = dc_comment_in(line, dialect);
    dialect.delimiter = delimiter;
    return dc_tokens_in(comment.text ? comment : line, dialect);
}

/* As 2020-01-22, 10-19 and 12:30 are. */
static bool is_date_or_range(dc_span name) {
    const char *text = name.text;
    for (int64_t i = 1; i + 1 < name.length; i++)
        if (strchr("-/:.", text[i]) && isdigit((unsigned char)text[i - 1]) &&
            isdigit((unsigned char)text[i + 1]))
            return isdigit((unsigned char)*text) && isdigit((unsigned char)text[name.length - 1]);
    return false;
}

/* A name is a word, a date or a range, or a number of another kind than the column has. */
static void weigh_name(const dc_reading *reading, int64_t column, dc_span name, bool quoted,
                       dc_heading *found) {
    dc_sample_cell cell = {name};
    dc_classify_cell(&reading->layout, quoted, &cell);
    const bool number = cell.kind >= DC_CELL_NUMBER, unit = !number && dc_looks_like_unit(name);
    const bool named = number ? !dc_cell_suits(reading, column, cell.kind)
                              : dc_has_letter(name) || unit || is_date_or_range(name);
    found->named += named;
    found->no_names += !named;
    found->numbers += number;
    found->units += unit;
    found->long_units += unit && name.length > 1 && !dc_span_is(name, "ns");
}

dc_heading dc_weigh_heading(const dc_sample *sample, const dc_reading *reading, int64_t record,
                            char delimiter) {
    const dc_layout *layout = &reading->layout;
    const dc_span line = reading->records[record].text;
    dc_heading found = {delimiter};
    dc_tokens tokens = dc_head_tokens(reading, record, delimiter), counting = tokens;
    dc_span name, unit, last = {NULL, 0};
    int64_t cells = 0;
    for (; dc_next_heading(&counting, !cells, &name, &unit); cells++)
        found.count = name.length ? cells + 1 : found.count;
    found.fits = cells >= layout->columns && found.count <= reading->width;
    found.one_short = !found.fits && found.count && found.count == layout->columns - 1;
    found.prose = delimiter == ' ' || dc_span_contains(line, ", ") || dc_span_contains(line, ": ");
    if (!found.fits && !found.one_short)
        return found;
    for (int64_t at = found.one_short;
         at < reading->width && dc_next_heading(&tokens, at == found.one_short, &name, &unit);
         at++) {
        found.quoted |= at == found.one_short && tokens.quoted;
        found.known += sample->options.is_known_name && sample->options.is_known_name(name);
        if (layout->holds_labels[at]) {
            found.has_label |= !dc_span_among(name, "|-|unit|units") && !opens_bracket(name);
        } else if (!name.length) {
            found.unnamed += at && dc_tally_numbers(&reading->tally[at]);
        } else {
            weigh_name(reading, at, name, tokens.quoted, &found);
            found.repeats |= dc_same_span(name, last);
            last = name;
        }
    }
    return found;
}

char **dc_column_strings(int64_t columns, dc_arena *arena, dc_error *error) {
    char **strings = dc_arena_alloc(arena, columns, sizeof *strings, error);
    for (int64_t i = 0; strings && i < columns; i++)
        strings[i] = "";
    return strings;
}

char *dc_keep_token(dc_span token, dc_arena *arena, dc_error *error) {
    token.length = dc_min(token.length, LONGEST_NAME);
    char *copy = token.length ? dc_arena_alloc(arena, token.length + 1, 1, error) : NULL;
    if (!copy)
        return "";
    dc_token_copy(copy, token);
    return copy;
}

/* pandas calls an index "Unnamed: 0" once it has read it back, and R's readr "...1". */
static bool names_an_index(const char *name) {
    return !*name || !strncmp(name, "Unnamed: 0", 10) || !strcmp(name, "Unnamed: 1") ||
           !strcmp(name, "...1");
}

static void take_units_row(dc_reading *reading, dc_arena *arena, dc_error *error) {
    dc_layout *layout = &reading->layout;
    const dc_head *head = &reading->head;
    dc_tokens tokens = dc_head_tokens(reading, head->units, head->delimiter), counting = tokens;
    dc_span text, unit;
    int64_t cells = 0;
    while (dc_next_heading(&counting, !cells, &text, &unit))
        cells++;
    const int64_t first = cells < layout->columns;
    for (int64_t at = first;
         at < layout->columns && dc_next_heading(&tokens, at == first, &text, &unit); at++)
        if (text.length)
            layout->units[at] = dc_keep_token(opens_bracket(text) ? unit : text, arena, error);
    layout->units_line = reading->records[head->units].line;
}

dc_status dc_take_names(dc_reading *reading, dc_arena *arena, dc_error *error) {
    dc_layout *layout = &reading->layout;
    const dc_head *head = &reading->head;
    if (head->header < 0)
        return DC_OK;
    layout->header_line = reading->records[head->header].line;
    layout->names = dc_column_strings(reading->width, arena, error);
    layout->units = dc_column_strings(reading->width, arena, error);
    if (!layout->names || !layout->units)
        return DC_FAILED;
    dc_tokens tokens = dc_head_tokens(reading, head->header, head->delimiter);
    dc_span name, unit;
    for (int64_t at = head->has_row_names;
         at < reading->width && dc_next_heading(&tokens, at == head->has_row_names, &name, &unit);
         at++) {
        layout->names[at] = dc_keep_token(name, arena, error);
        layout->units[at] = dc_keep_token(unit, arena, error);
        layout->columns = dc_max(layout->columns, name.length ? at + 1 : 0);
    }
    if (head->units >= 0)
        take_units_row(reading, arena, error);
    while (layout->index_columns + 1 < layout->columns &&
           names_an_index(layout->names[layout->index_columns]))
        layout->index_columns++;
    return error->status;
}
