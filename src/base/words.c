#include "base/words.h"

#include "base/c_locale.h"
#include "base/sizes.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

dc_word dc_word_printf(const char *format, ...) {
    dc_word word = {""};
    DC_FORMAT_ARGUMENTS(word.text, sizeof word.text, format);
    return word;
}

dc_word dc_say_real(double value) {
    dc_word word;
    const locale_t outer = dc_use_c_locale();
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(word.text, sizeof word.text, "%.*g", digits, isnan(value) ? NAN : value);
        if (digits == 17 || strtod(word.text, NULL) == value)
            break;
    }
    uselocale(outer);
    return word;
}

dc_word dc_say_bytes(int64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    int unit = 0;
    for (; amount >= 1024 && unit + 1 < DC_COUNT(units); unit++)
        amount /= 1024;
    return dc_word_printf("%.*f %s", unit && amount < 100, amount, units[unit]);
}

dc_word dc_say_duration(double seconds) {
    if (seconds < 99.5)
        return dc_word_printf("%.*g s", seconds < 10 ? 2 : 3, seconds);
    if (seconds < 5970)
        return dc_word_printf("%.1f min", seconds / 60);
    if (seconds < 72 * 3600)
        return dc_word_printf("%.1f h", seconds / 3600);
    return dc_word_printf("%.3g days", seconds / 86400);
}

dc_word dc_say_excerpt(const char *text, int64_t length) {
    dc_word word = {""};
    int64_t kept = dc_min(length, 40);
    while (kept < length && kept > 0 && (text[kept] & 0xc0) == 0x80)
        kept--; /* do not cut inside a UTF-8 character */
    for (int64_t i = 0; i < kept; i++)
        word.text[i] = iscntrl((unsigned char)text[i]) ? ' ' : text[i];
    if (kept < length)
        dc_append(word.text, sizeof word.text, "...");
    return word;
}

dc_word dc_excerpt(const char *text) {
    return dc_say_excerpt(text, (int64_t)strlen(text));
}

dc_word dc_say_escaped(char byte, const char *special) {
    return strchr(special, byte) ? dc_word_printf("&#%d;", byte) : (dc_word){{byte}};
}

void dc_append(char *text, size_t size, const char *format, ...) {
    size_t used = strlen(text);
    DC_FORMAT_ARGUMENTS(text + used, size - used, format);
}

void dc_append_item(char *list, size_t size, const char *item) {
    size_t length = strlen(item);
    for (const char *at = list; *at && (at = strstr(at, item)); at++)
        if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ','))
            return;
    dc_append(list, size, "%s%s", *list ? ", " : "", item);
}

bool dc_parse_real(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end && isfinite(*value);
}

bool dc_parse_integer(const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end != text && !*end)
        return !errno;
    double real;
    if (!dc_parse_real(text, &real) || real != rint(real) || fabs(real) > 0x1p53)
        return false;
    *value = (int64_t)real;
    return true;
}

int64_t dc_environment_integer(const char *name) {
    const char *text = name ? getenv(name) : NULL;
    int64_t value;
    return text && dc_parse_integer(text, &value) ? value : -1;
}

bool dc_has_extension(const char *path, const char *extension) {
    size_t length = strlen(path), tail = strlen(extension);
    return length > tail && !strcasecmp(path + length - tail, extension);
}

enum { LONGEST_GUESS = 40 };

/* Edits between two words, where swapping neighbours is one edit and letter case is none. */
static int edit_distance(const char *a, const char *b) {
    int rows = (int)strnlen(a, LONGEST_GUESS), columns = (int)strnlen(b, LONGEST_GUESS);
    int64_t cost[LONGEST_GUESS + 1][LONGEST_GUESS + 1] = {{0}};
    for (int i = 0; i <= rows; i++)
        for (int j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] =
                dc_min(cost[i - 1][j - 1] + differ, dc_min(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = dc_min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return (int)cost[rows][columns];
}

void dc_guess_offer(dc_guess *guess, const char *candidate) {
    int length = (int)strnlen(guess->typed, LONGEST_GUESS);
    int distance = edit_distance(guess->typed, candidate);
    if (length >= 4 && distance > 2 && strstr(candidate, guess->typed))
        distance = 2;
    if (distance <= dc_max(1, length / 3 + (length > 3)) &&
        (!guess->best || distance < guess->distance)) {
        guess->best = candidate;
        guess->distance = distance;
    }
}
