#include "io/text/tokens.h"

#include "base/c_locale.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool starts_with(const char *at, const char *end, const char *prefix) {
    size_t length = strlen(prefix);
    return (size_t)(end - at) >= length && !memcmp(at, prefix, length);
}

bool dc_span_is(dc_span span, const char *word) {
    return (size_t)span.length == strlen(word) && !strncasecmp(span.text, word, strlen(word));
}

#define NO_BREAK_SPACE "\xc2\xa0"

static const char *skip_spaces(const char *at, const char *end, char delimiter) {
    while (at < end) {
        if (*at == ' ' || (*at == '\t' && delimiter != '\t'))
            at++;
        else if (*at == NO_BREAK_SPACE[0] && starts_with(at, end, NO_BREAK_SPACE))
            at += 2;
        else
            break;
    }
    return at;
}

static dc_span trimmed(const char *begin, const char *end) {
    begin = skip_spaces(begin, end, ' ');
    while (end > begin) {
        if (end[-1] == ' ' || end[-1] == '\t')
            end--;
        else if (end - begin > 1 && end[-1] == NO_BREAK_SPACE[1] && end[-2] == NO_BREAK_SPACE[0])
            end -= 2;
        else
            break;
    }
    return (dc_span){begin, end - begin};
}

/* A spreadsheet's errors begin with # too, and a row that has one must not vanish. */
static bool starts_comment(const char *at, const char *end) {
    static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                         "#NUM!", "#NAME?",  "#NULL!"};
    if (at == end || *at != '#')
        return false;
    for (int i = 0; i < DC_COUNT(errors); i++)
        if (starts_with(at, end, errors[i]))
            return false;
    return true;
}

dc_span dc_comment_of(dc_span line) {
    const char *end = line.text + line.length, *at = skip_spaces(line.text, end, ' ');
    if (at == end || !(starts_comment(at, end) || *at == '%' || starts_with(at, end, "//")))
        return (dc_span){NULL, 0};
    for (char mark = *at; at < end && *at == mark;)
        at++;
    return (dc_span){at, end - at};
}

bool dc_line_has_tokens(dc_span line, char delimiter) {
    const char *end = line.text + line.length;
    if (dc_comment_of(line).text)
        return false;
    for (const char *at = line.text; (at = skip_spaces(at, end, ' ')) < end; at++)
        if (*at != delimiter && *at != '"')
            return true;
    return dc_span_is(line, "\"\""); /* the empty token of a table with one column */
}

/* Where a comment begins that follows tokens: at a # between spaces, outside quotes. */
static const char *end_of_tokens(dc_span line) {
    const char *end = line.text + line.length;
    bool quoted = false;
    if (!memchr(line.text, '#', (size_t)line.length))
        return end;
    for (const char *at = line.text; at < end; at++) {
        quoted ^= *at == '"';
        if (!quoted && starts_with(at, end, " # "))
            return at;
    }
    return end;
}

dc_tokens dc_tokens_of(dc_span line, char delimiter) {
    return (dc_tokens){.next = line.text, .end = end_of_tokens(line), .delimiter = delimiter};
}

/* The quote that closes the one at `at`; two in a row stand for one. */
static const char *closing_quote(const char *at, const char *end) {
    for (at++; at < end; at++)
        if (*at == '"' && (at + 1 == end || *++at != '"'))
            return *at == '"' ? at : at - 1;
    return NULL;
}

static const char *token_end(const char *at, const char *end, char delimiter) {
    if (delimiter != ' ') {
        const char *found = memchr(at, delimiter, (size_t)(end - at));
        return found ? found : end;
    }
    while (at < end && ((*at > ' ' && *at <= '~') || skip_spaces(at, end, ' ') == at))
        at++;
    return at;
}

bool dc_tokens_next(dc_tokens *tokens, dc_span *token) {
    if (!tokens->next)
        return false;
    const char *end = tokens->end, *begin = skip_spaces(tokens->next, end, tokens->delimiter);
    if (tokens->delimiter == ' ' && (begin == end || starts_comment(begin, end))) {
        tokens->next = NULL;
        return false;
    }
    bool quoted = begin < end && *begin == '"';
    const char *quote = quoted ? closing_quote(begin, end) : NULL;
    tokens->open_quote |= quoted && !quote;
    const char *stop = token_end(quote ? quote : begin, end, tokens->delimiter);
    *token = trimmed(begin, stop);
    if (quote && token->text + token->length == quote + 1)
        *token = trimmed(begin + 1, quote);
    if (tokens->delimiter == ' ')
        tokens->next = stop;
    else
        tokens->next = stop < end ? stop + 1 : NULL;
    return true;
}

/* digits * 10^exponent, where one rounding is enough to get it right. */
static bool scale_quickly(uint64_t digits, int64_t exponent, double *value) {
    static const long double powers[] = {1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,
                                         1e7L,  1e8L,  1e9L,  1e10L, 1e11L, 1e12L, 1e13L,
                                         1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L, 1e20L,
                                         1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
    if (LDBL_MANT_DIG != 64 || exponent <= -DC_COUNT(powers) || exponent >= DC_COUNT(powers))
        return false;
    /* Both factors are exact in 64 bits. Rounding again to 53 goes wrong only from a tie. */
    long double wide = exponent < 0 ? digits / powers[-exponent] : digits * powers[exponent];
    uint64_t mantissa;
    memcpy(&mantissa, &wide, sizeof mantissa);
    *value = (double)wide;
    return (mantissa & 0x7ff) != 0x400;
}

static bool scale_slowly(const char *at, const char *end, double *value) {
    char plain[1100]; /* holds the exact decimal form of any double */
    if (end - at >= (int64_t)sizeof plain)
        return false;
    char *to = plain;
    for (; at < end; at++)
        *to++ = (char)(*at == ',' ? '.' : *at == 'd' || *at == 'D' ? 'e' : *at);
    *to = '\0';
    const locale_t outer = dc_use_c_locale();
    *value = strtod(plain, NULL);
    uselocale(outer);
    return true;
}

static const char *take_sign(const char *at, const char *end, bool *negative) {
    static const char minus_sign[] = "\xe2\x88\x92";
    *negative =
        at < end && (*at == '-' || (*at == *minus_sign && starts_with(at, end, minus_sign)));
    if (*negative)
        return at + (*at == '-' ? 1 : strlen(minus_sign));
    return at + (at < end && *at == '+');
}

/* Appends the digits at `at` to a number, which wraps past 19 of them. Returns where they end. */
static const char *take_digits(const char *at, const char *end, uint64_t *number) {
    uint64_t sum = *number;
    for (; at < end && is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *number = sum;
    return at;
}

static bool parse_size(const char *begin, const char *end, char decimal, double *value) {
    uint64_t digits = 0;
    const char *at = take_digits(begin, end, &digits);
    int64_t seen = at - begin, exponent = 0;
    if (at < end && *at == decimal) {
        const char *fraction = at + 1;
        at = take_digits(fraction, end, &digits);
        exponent = fraction - at;
        seen -= exponent;
    }
    int64_t significant = seen;
    for (const char *lead = begin;
         significant > 19 && lead < at && (*lead == '0' || *lead == decimal); lead++)
        significant -= *lead == '0';
    if (!seen) {
        dc_span word = {begin, end - begin};
        *value = dc_span_is(word, "nan") ? NAN : INFINITY;
        return isnan(*value) || dc_span_is(word, "inf") || dc_span_is(word, "infinity");
    }
    if (at < end && (*at == 'e' || *at == 'E' || *at == 'd' || *at == 'D')) {
        bool negative = ++at < end && *at == '-';
        at += negative || (at < end && *at == '+');
        int64_t written = 0;
        if (at == end)
            return false;
        for (; at < end && is_digit(*at); at++)
            written = dc_min(written * 10 + (*at - '0'), DC_GIB);
        exponent += negative ? -written : written;
    }
    return at == end && ((significant <= 19 && scale_quickly(digits, exponent, value)) ||
                         scale_slowly(begin, end, value));
}

bool dc_token_real(dc_span token, char decimal, double *value) {
    const char *end = token.text + token.length;
    bool negative;
    if (!parse_size(take_sign(token.text, end, &negative), end, decimal, value))
        return false;
    *value = negative ? -*value : *value;
    return true;
}

bool dc_token_unsigned(dc_span token, char decimal, uint64_t *value) {
    int64_t at = 0;
    for (*value = 0; at < token.length && is_digit(token.text[at]); at++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, token.text[at] - '0', value))
            return false;
    if (at && at == token.length)
        return true;
    double real;
    if (!dc_token_real(token, decimal, &real) || !(real >= 0 && real <= 0x1p53) ||
        real != rint(real))
        return false;
    *value = (uint64_t)real;
    return true;
}

bool dc_token_is_gap(dc_span token, char decimal) {
    static const char *const words[] = {"", "na", "n/a", "#n/a", "null", "none", "?"};
    double value;
    if (dc_token_real(token, decimal, &value))
        return !isfinite(value);
    bool gap = false;
    for (int i = 0; i < DC_COUNT(words); i++)
        gap |= dc_span_is(token, words[i]);
    return gap;
}
