#include "io/text/cells.h"

#include <ctype.h>
#include <math.h>

enum { LONGEST_NUMBER = 64 };

static int64_t count_digits(const char *at, const char *end) {
    int64_t count = 0;
    while (at + count < end && isdigit((unsigned char)at[count]))
        count++;
    return count;
}

bool dc_is_digits(dc_span token) {
    return token.length && count_digits(token.text, token.text + token.length) == token.length;
}

bool dc_has_letter(dc_span token) {
    for (int64_t i = 0; i < token.length; i++)
        if (isalpha((unsigned char)token.text[i]) || token.text[i] & 0x80)
            return true;
    return false;
}

/* The length of the mark between groups of digits at `at`, or 0. */
static int64_t group_mark(const char *at, const char *end, char thousands) {
    /* A space, no-break and thin spaces, and apostrophes. */
    static const char *const marks[] = {" ", "\xc2\xa0",    "\xa0", "\xe2\x80\xaf", "\xe2\x80\x89",
                                        "'", "\xe2\x80\x99"};
    for (int i = 0; i < DC_COUNT(marks); i++) {
        const int64_t length = (int64_t)strlen(marks[i]);
        if (end - at >= length && !memcmp(at, marks[i], (size_t)length))
            return length;
    }
    return at < end && thousands && *at == thousands;
}

/* Copies a number without the marks between its groups of digits, and returns the copy's end. The
 * groups have three digits; in India, all but the last have two. If they do not, the marks stay. */
static char *ungroup(dc_span token, char thousands, char *to) {
    const char *at = token.text, *end = at + token.length;
    while (at < end && !isdigit((unsigned char)*at) && *at != '.' && *at != ',')
        at++;
    const int64_t first = count_digits(at, end);
    const dc_span mark = {at + first, group_mark(at + first, end, thousands)};
    bool regular = first >= 1 && first <= 3 && *at != '0' && mark.length;
    char *copied = mempcpy(to, token.text, (size_t)(mark.text - token.text));
    int64_t digits = 0, usual = 0;
    for (at = mark.text;
         regular && end - at > mark.length && dc_same_span(mark, (dc_span){at, mark.length});
         at += digits) {
        usual = usual ? usual : digits;
        regular = digits == usual && (!usual || usual == 3 || (usual == 2 && *at == ','));
        at += mark.length;
        digits = count_digits(at, end);
        regular &= digits > 0;
        copied = mempcpy(copied, at, (size_t)digits);
    }
    if (regular && digits == 3 && (!usual || first <= usual))
        return mempcpy(copied, at, (size_t)(end - at));
    return mempcpy(to, token.text, (size_t)token.length);
}

/* Fortran leaves out the E before an exponent of three digits. */
static bool lacks_exponent_letter(dc_span token, char decimal) {
    if (token.length < 6)
        return false;
    const char *sign = token.text + token.length - 4;
    const char *at = token.text + (*token.text == '-' || *token.text == '+');
    at += isdigit((unsigned char)*at) != 0;
    return (*sign == '-' || *sign == '+') && sign[1] != '0' &&
           count_digits(sign + 1, sign + 4) == 3 && *at == decimal && at + 1 < sign &&
           at + 1 + count_digits(at + 1, sign) == sign;
}

/* Spells the number plainly, so that it is still rounded only once. */
static dc_cell read_dressed(dc_span token, dc_dialect dialect, double *value) {
    char plain[LONGEST_NUMBER + 4], *end = plain;
    const bool percent = token.text[token.length - 1] == '%';
    if (percent) {
        token = dc_span_trimmed((dc_span){token.text, token.length - 1});
        if (token.length > 3 &&
            group_mark(token.text + token.length - 3, token.text + token.length, 0) == 3)
            token.length -= 3;
    }
    if (token.length > LONGEST_NUMBER)
        return DC_CELL_WORD;
    if (lacks_exponent_letter(token, dialect.decimal)) {
        end = mempcpy(end, token.text, (size_t)token.length - 4);
        *end++ = 'e';
        end = mempcpy(end, token.text + token.length - 4, 4);
    } else {
        end = ungroup(token, dialect.thousands, plain);
    }
    if (percent)
        end = stpcpy(end, "e-2");
    if (!dc_token_real((dc_span){plain, end - plain}, dialect.decimal, value))
        return DC_CELL_WORD;
    return percent ? DC_CELL_PERCENT : DC_CELL_NUMBER;
}

dc_cell dc_cell_value(dc_span token, dc_dialect dialect, double *value) {
    if (!token.length)
        return DC_CELL_EMPTY;
    if (dc_token_real(token, dialect.decimal, value))
        return isfinite(*value) ? DC_CELL_NUMBER : DC_CELL_NOT_FINITE;
    if (isdigit((unsigned char)token.text[token.length - 1]) || token.text[token.length - 1] == '%')
        return read_dressed(token, dialect, value);
    if (dc_span_among(token, "true|false")) {
        *value = dc_span_is(token, "true");
        return DC_CELL_TRUTH;
    }
    const bool sodium = dc_same_span(token, dc_span_of("Na"));
    return !sodium && dc_span_among(token, "na|n/a|#n/a|#nv|<na>|null|none|missing|\\n|?")
               ? DC_CELL_MISSING
               : DC_CELL_WORD;
}

dc_dialect dc_with_decimal(dc_dialect dialect, char decimal) {
    dialect.decimal = decimal;
    if (!dialect.thousands)
        dialect.thousands = decimal == ',' ? '.' : ',';
    return dialect;
}

dc_cell dc_cell_guess(dc_span token, dc_dialect dialect, double *value) {
    /* Between spaces, a comma at either end belongs to a list. */
    if (dialect.delimiter == ' ' && token.length &&
        (*token.text == ',' || token.text[token.length - 1] == ','))
        return DC_CELL_WORD;
    if (dialect.decimal)
        return dc_cell_value(token, dialect, value);
    const dc_cell cell = dc_cell_value(token, dc_with_decimal(dialect, '.'), value);
    return cell == DC_CELL_WORD ? dc_cell_value(token, dc_with_decimal(dialect, ','), value) : cell;
}

bool dc_cell_is_ambiguous(dc_span token) {
    double with_point, with_comma;
    return (dc_span_has(token, '.') || dc_span_has(token, ',')) &&
           dc_cell_value(token, (dc_dialect){0, '.', ','}, &with_point) >= DC_CELL_NUMBER &&
           dc_cell_value(token, (dc_dialect){0, ',', '.'}, &with_comma) >= DC_CELL_NUMBER;
}

#define UNIT_SYMBOLS                                                                               \
    "m|cm|mm|km|um|nm|au|pc|kpc|mpc|ly|g|kg|mg|ug|t|msun|msol|solmass|sun|mearth|mjup|rsun|s|ms|"  \
    "us|ns|sec|min|h|"                                                                             \
    "hr|d|day|days|yr|year|years|kyr|myr|gyr|k|c|f|deg|degc|rad|mas|arcsec|mag|l|ml|mol|mmol|pa|"  \
    "hpa|kpa|bar|mbar|n|kn|j|kj|ev|kev|mev|gev|erg|w|kw|kwh|v|mv|a|ma|hz|khz|mhz|ppm|ppb|db|ft|"   \
    "in|lb|usd|eur|count|counts|e|per|unit|units"

bool dc_looks_like_unit(dc_span token) {
    const char *at = token.text, *end = at + token.length;
    bool some = dc_span_has(token, '%');
    if (token.length > 2 && (*at == '[' || *at == '(') && (end[-1] == ']' || end[-1] == ')'))
        return some || dc_has_letter(token) || at[1] == '-';
    while (at < end) {
        dc_span symbol = {at, 0};
        while (at + symbol.length < end && isalpha((unsigned char)at[symbol.length]))
            symbol.length++;
        if (symbol.length && !dc_span_among(symbol, UNIT_SYMBOLS))
            return false;
        some |= symbol.length > 0;
        at += dc_max(symbol.length, 1);
    }
    return some && !dc_span_among(token, "n.d.|n.a.|n/d|n.s.|k.a.|n.v.");
}

dc_status dc_marks_parse(const char *list, dc_missing_marks *marks, dc_error *error) {
    marks->count = 0;
    dc_tokens items = dc_tokens_of(dc_span_of(list ? list : ""), ',');
    for (dc_span item; list && dc_tokens_next(&items, &item); marks->count++) {
        if (marks->count == DC_MOST_MARKS)
            return dc_refuse(error, "--missing may list %d marks at most", DC_MOST_MARKS);
        marks->text[marks->count] = item;
        marks->is_number[marks->count] = dc_token_real(item, '.', &marks->value[marks->count]);
    }
    return DC_OK;
}

bool dc_marks_have_text(const dc_missing_marks *marks, dc_span token) {
    for (int i = 0; i < marks->count; i++)
        if (dc_same_span(marks->text[i], token))
            return true;
    return false;
}

bool dc_marks_have_value(const dc_missing_marks *marks, double value) {
    for (int i = 0; i < marks->count; i++)
        if (marks->is_number[i] &&
            (marks->value[i] == value || (isnan(marks->value[i]) && isnan(value))))
            return true;
    return false;
}
