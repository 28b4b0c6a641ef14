#include "formula/scanner.h"

#include "io/text/tokens.h"

#include <ctype.h>
#include <math.h>

/* Bytes of the formula that a refusal shows on each side of its place. */
enum { SHOWN = 36 };

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

dc_status dc_refuse_at(dc_error *error, const char *text, int64_t place, const char *format, ...) {
    if (error->status)
        return error->status;
    char cause[DC_MESSAGE_SIZE / 2], shown[2 * SHOWN + 1] = "";
    DC_FORMAT_ARGUMENTS(cause, sizeof cause, format);
    for (char *at = cause; (at = strchr(at, '\n'));)
        *at = ' ';
    int64_t first = dc_max(0, place - SHOWN), end = place + (int64_t)strnlen(text + place, SHOWN);
    while (first < place && continues_character(text[first]))
        first++;
    while (end > place && continues_character(text[end]))
        end--;
    int column = first ? 3 : 0;
    for (int64_t at = first; at < end; at++) {
        shown[at - first] = iscntrl((unsigned char)text[at]) ? ' ' : text[at];
        column += at < place && !continues_character(text[at]);
    }
    dc_error_set(error, DC_REFUSED, "%s\n  %s%s%s\n  %*s^", cause, first ? "..." : "", shown,
                 text[end] ? "..." : "", column, "");
    error->has_caret = true;
    return DC_REFUSED;
}

bool dc_token_is(const dc_token *token, const char *spelling) {
    return !token->quoted && dc_same_span(token->span, dc_span_of(spelling));
}

/* What a formula that was copied from a paper may hold, and what to type for it. */
static const char *const typeset[][2] = {
    {"−", "-"},  {"–", "-"},  {"×", "*"},  {"·", "*"},  {"÷", "/"},      {"²", "^2"},
    {"³", "^3"}, {"≤", "<="}, {"≥", ">="}, {"≠", "!="}, {"√", "sqrt()"}, {"\u00a0", " "}};

static const char *plain_form(const char *at) {
    for (int i = 0; i < DC_COUNT(typeset); i++)
        if (!strncmp(at, typeset[i][0], strlen(typeset[i][0])))
            return typeset[i][1];
    return NULL;
}

static bool is_letter(const char *at) {
    const unsigned char byte = (unsigned char)*at;
    return byte >= 0x80 ? !plain_form(at) : isalpha(byte) || byte == '_';
}

static int64_t digits_at(const char *at) {
    return (int64_t)strspn(at, "0123456789");
}

static int64_t number_length(const char *at) {
    int64_t length = digits_at(at);
    if (at[length] == '.')
        length += 1 + digits_at(at + length + 1);
    if (at[length] != 'e' && at[length] != 'E')
        return length;
    const int64_t exponent = length + 1 + (at[length + 1] == '+' || at[length + 1] == '-');
    return digits_at(at + exponent) ? exponent + digits_at(at + exponent) : length;
}

static dc_span name_at(const char *at) {
    static const char *const modules[] = {"np.", "numpy.", "math."};
    for (int i = 0; i < DC_COUNT(modules); i++)
        if (!strncmp(at, modules[i], strlen(modules[i])) && is_letter(at + strlen(modules[i])))
            at += strlen(modules[i]);
    dc_span name = {at, 0};
    while (is_letter(at + name.length) || digits_at(at + name.length))
        name.length++;
    return name;
}

static int64_t sign_length(const char *at) {
    static const char *const pairs[] = {"**", "//", "<=", ">=", "==", "!=", "&&", "||"};
    for (int i = 0; i < DC_COUNT(pairs); i++)
        if (!strncmp(at, pairs[i], 2))
            return 2;
    return strchr("+-*/%^<>=&|~()[],;:", *at) != NULL;
}

dc_token dc_scan(const char *text, int64_t place, dc_error *error) {
    place += (int64_t)strspn(text + place, " \t\r\n");
    const char *at = text + place;
    const dc_token end = {DC_TOKEN_END, {at, 0}, place, place};
    dc_token token = end;
    if (!*at || error->status)
        return end;
    if (digits_at(at + (*at == '.'))) {
        token.kind = DC_TOKEN_NUMBER;
        token.span.length = number_length(at);
        if (!dc_token_real(token.span, '.', &token.number) || isinf(token.number))
            dc_refuse_at(error, text, place, "this number lies beyond double precision");
    } else if (*at == '`') {
        token.kind = DC_TOKEN_NAME;
        token.quoted = true;
        token.span = (dc_span){at + 1, (int64_t)strcspn(at + 1, "`")};
        if (!token.span.length || !at[token.span.length + 1])
            dc_refuse_at(error, text, place, "a name and a second ` must follow this one");
    } else if (is_letter(at)) {
        token.kind = DC_TOKEN_NAME;
        token.span = name_at(at);
    } else if ((token.span.length = sign_length(at))) {
        token.kind = DC_TOKEN_SIGN;
    } else if (plain_form(at)) {
        dc_refuse_at(error, text, place, "type '%s' for this character", plain_form(at));
    } else {
        dc_refuse_at(error, text, place,
                     "this character means nothing in a formula; a name that holds it goes "
                     "between backticks");
    }
    token.end = token.span.text - text + token.span.length + token.quoted;
    return error->status ? end : token;
}
