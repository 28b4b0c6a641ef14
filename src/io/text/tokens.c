#include "io/text/tokens.h"

#include "io/text/decimal.h"

#include <ctype.h>
#include <math.h>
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

bool dc_span_begins(dc_span span, const char *prefix) {
    const int64_t length = (int64_t)strlen(prefix);
    return span.length >= length && !memcmp(span.text, prefix, (size_t)length);
}

bool dc_span_among(dc_span span, const char *words) {
    for (const char *word = words, *end;; word = end + 1) {
        end = strchrnul(word, '|');
        if (end - word == span.length && !strncasecmp(span.text, word, (size_t)(end - word)))
            return true;
        if (!*end)
            return false;
    }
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

dc_span dc_span_trimmed(dc_span span) {
    return trimmed(span.text, span.text + span.length);
}

/* A spreadsheet's errors begin with # too, and a row that has one must not vanish. */
static bool is_sheet_error(const char *at, const char *end) {
    static const char *const errors[] = {"#N/A",  "#NV",    "#DIV/0!", "#VALUE!", "#REF!",
                                         "#NUM!", "#NAME?", "#NULL!",  "#WERT!",  "#ZAHL!"};
    for (int i = 0; i < DC_COUNT(errors); i++) {
        const int64_t length = (int64_t)strlen(errors[i]);
        if (starts_with(at, end, errors[i]) &&
            (end - at == length || !isalnum((unsigned char)at[length])))
            return true;
    }
    return false;
}

dc_span dc_comment_in(dc_span line, dc_dialect dialect) {
    const char *end = line.text + line.length, *at = skip_spaces(line.text, end, dialect.delimiter);
    if (at == end ||
        !(dialect.comment ? *at == dialect.comment
                          : *at == '#' || *at == '%' || starts_with(at, end, "//")) ||
        is_sheet_error(at, end))
        return (dc_span){NULL, 0};
    for (char mark = *at; at < end && *at == mark;)
        at++;
    return (dc_span){at, end - at};
}

dc_span dc_comment_of(dc_span line) {
    return dc_comment_in(line, (dc_dialect){' '});
}

bool dc_line_is_filled(dc_span line, char delimiter) {
    const char *end = line.text + line.length;
    for (const char *at = line.text; (at = skip_spaces(at, end, ' ')) < end; at++)
        if (*at != delimiter && *at != '"')
            return true;
    return false;
}

bool dc_line_has_tokens(dc_span line, char delimiter) {
    return !dc_comment_of(line).text && dc_line_is_filled(line, delimiter);
}

/* Between spaces, a comment begins with any token that begins with the mark. Between other
 * delimiters the mark has a space on each side, and follows no word, as it does in "plot # 3". */
static bool begins_comment(dc_span line, const char *at, char delimiter) {
    const char *end = line.text + line.length;
    if (delimiter == ' ')
        return (at == line.text || at[-1] == ' ' || at[-1] == '\t') && !is_sheet_error(at, end);
    return at - line.text > 1 && at[-1] == ' ' && at + 1 < end && at[1] == ' ' &&
           !isalpha((unsigned char)at[-2]);
}

static const char *end_of_tokens(dc_span line, dc_dialect dialect) {
    const char *end = line.text + line.length,
               mark = (char)(dialect.comment ? dialect.comment : '#');
    bool quoted = false;
    if (mark == DC_NO_COMMENTS || !dc_span_has(line, mark))
        return end;
    for (const char *at = line.text; at < end; at++) {
        quoted ^= *at == '"';
        if (!quoted && *at == mark && begins_comment(line, at, dialect.delimiter))
            return at;
    }
    return end;
}

dc_tokens dc_tokens_in(dc_span line, dc_dialect dialect) {
    return (dc_tokens){line.text, end_of_tokens(line, dialect), dialect.delimiter};
}

dc_tokens dc_tokens_of(dc_span line, char delimiter) {
    return dc_tokens_in(line, (dc_dialect){delimiter});
}

/* The first quote from `begin` on that closes a token. Two in a row stand for one, and so does R's
 * \" unless a line's end or a delimiter other than a space follows. */
static const char *closing_quote(const char *begin, const char *end, char delimiter) {
    for (const char *at = begin; at < end && (at = memchr(at, '"', (size_t)(end - at))); at++) {
        if (at + 1 == end || (at[1] == delimiter && delimiter != ' '))
            return at;
        if (at > begin && at[-1] == '\\')
            continue;
        if (*++at != '"')
            return at - 1;
    }
    return NULL;
}

static bool begins_token(const char *begin, const char *at, char delimiter) {
    const char *after = at;
    while (after > begin && after[-1] != delimiter && (after[-1] == ' ' || after[-1] == '\t'))
        after--;
    return after == begin || after[-1] == delimiter || (delimiter == ' ' && after < at);
}

bool dc_leaves_quote_open(dc_span line, dc_dialect dialect, bool open) {
    const char *at = line.text, *end = at + line.length;
    if (open && !(at = closing_quote(at, end, dialect.delimiter)))
        return true;
    at += open;
    end = end_of_tokens((dc_span){at, end - at}, dialect);
    for (; at < end && (at = memchr(at, '"', (size_t)(end - at))); at++)
        if (begins_token(line.text, at, dialect.delimiter) &&
            !(at = closing_quote(at + 1, end, dialect.delimiter)))
            return true;
    return false;
}

void dc_token_copy(char *to, dc_span token) {
    for (const char *at = token.text, *end = at + token.length; at < end; at++) {
        at += starts_with(at, end, "\"\"") || starts_with(at, end, "\r\n");
        *to++ = (char)((unsigned char)*at < ' ' ? ' ' : *at);
    }
    *to = '\0';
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
    if (tokens->delimiter == ' ' && begin == end) {
        tokens->next = NULL;
        return false;
    }
    const bool opens = begin < end && *begin == '"';
    const char *quote = opens ? closing_quote(begin + 1, end, tokens->delimiter) : NULL;
    const char *stop = token_end(quote ? quote : begin, end, tokens->delimiter);
    *token = trimmed(begin, stop);
    tokens->quoted = quote && token->text + token->length == quote + 1;
    if (tokens->quoted)
        *token = trimmed(begin + 1, quote);
    else if (opens)
        tokens->open_quote |= !quote || dc_span_has(*token, '\n');
    if (tokens->delimiter == ' ')
        tokens->next = stop;
    else
        tokens->next = stop < end ? stop + 1 : NULL;
    return true;
}

#define MINUS_SIGN "\xe2\x88\x92"

static bool is_fortran_exponent(char c) {
    return c == 'D' || c == 'd';
}

static bool parse_size(const char *begin, const char *end, char decimal, double *value) {
    const int64_t length = end - begin;
    /* fast_float would take a second sign, and nan(text). */
    if (!length || *begin == '-' || *begin == '+' || end[-1] == ')')
        return false;
    /* Fortran's exponent is nearly always as in D+05, and looking there first saves a pass. */
    const char *stop = length > 4 && is_fortran_exponent(end[-4])
                           ? end - 4
                           : dc_read_decimal(begin, end, decimal, value);
    char copy[1100]; /* holds the exact decimal form of any double */
    if (stop == end || !is_fortran_exponent(*stop) || length > (int64_t)sizeof copy)
        return stop == end;
    memcpy(copy, begin, (size_t)length);
    copy[stop - begin] = 'e';
    return dc_read_decimal(copy, copy + length, decimal, value) == copy + length;
}

/* Signs come at random, so this has no branch on them that the CPU would guess wrongly. */
bool dc_token_real(dc_span token, char decimal, double *value) {
    if (!token.length)
        return false;
    const char *begin = token.text, *end = begin + token.length;
    const bool typeset = starts_with(begin, end, MINUS_SIGN), negative = typeset | (*begin == '-');
    begin += typeset ? (int)strlen(MINUS_SIGN) : negative | (*begin == '+');
    if (!parse_size(begin, end, decimal, value))
        return false;
    *value = copysign(*value, 0.5 - negative);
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
    double real = 0;
    if (!dc_token_real(token, decimal, &real) || !(real >= 0 && real <= 0x1p53) ||
        real != rint(real))
        return false;
    *value = (uint64_t)real;
    return true;
}
