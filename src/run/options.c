#include "run/options.h"

#include "base/sizes.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

static bool parse_size(const char *text, int64_t *bytes) {
    static const char units[] = "KMGT";
    char *end;
    double amount = strtod(text, &end);
    const char *unit = end != text && *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        amount = ldexp(amount, 10 * (int)(unit - units + 1));
        end += 1 + (end[1] == 'i');
    }
    if (!(amount >= 1 && amount < 0x1p62) || (*end && strcasecmp(end, "B") != 0))
        return false;
    *bytes = (int64_t)amount;
    return true;
}

static bool parse_duration(const char *text, double *seconds) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1},     {"ms", 1e-3}, {"s", 1},    {"m", 60},
                 {"min", 60}, {"h", 3600},  {"d", 86400}};
    char *end;
    double amount = strtod(text, &end);
    *seconds = 0;
    for (int i = 0; i < DC_COUNT(units); i++)
        if (!strcasecmp(end, units[i].name))
            *seconds = amount * units[i].seconds;
    return *seconds > 0 && isfinite(*seconds);
}

static bool parse_character(const char *text, int64_t *character) {
    bool tab = !strcasecmp(text, "tab") || !strcmp(text, "\\t");
    *character = tab ? '\t' : !strcasecmp(text, "space") ? ' ' : text[1] ? '\0' : text[0];
    return *character > 0 && !isalnum((int)*character) && !strchr("+-.\"#\r\n", (int)*character);
}

static bool parse_choice(const dc_option *option, dc_value *value, char *expected, size_t size) {
    dc_append(expected, size, "one of");
    for (value->integer = 0; option->choices[value->integer]; value->integer++) {
        const char *choice = option->choices[value->integer];
        dc_append(expected, size, "%s '%s'", value->integer ? "," : "", choice);
        if (!strcasecmp(value->text, choice)) {
            value->text = choice;
            return true;
        }
    }
    return false;
}

dc_status dc_option_parse(const dc_option *option, const char *text, dc_value *value,
                          dc_error *error) {
    char expected[256] = "";
    bool good = true;
    value->text = text;
    if (!*text)
        return dc_refuse(error, "--%s needs a value (%s)", option->name, option->value_name);
    if (option->kind == DC_TEXTS) {
        if (value->count == DC_MOST_REPEATS)
            return dc_refuse(error, "--%s may be given %d times at most", option->name,
                             DC_MOST_REPEATS);
        value->texts[value->count++] = text;
    } else if (option->kind == DC_CHOICE) {
        good = parse_choice(option, value, expected, sizeof expected);
    } else if (option->kind == DC_INTEGER) {
        good = dc_parse_integer(text, &value->integer) && value->integer >= option->least &&
               value->integer <= option->most;
        dc_append(expected, sizeof expected, "a whole number from %" PRId64, option->least);
        dc_append(expected, sizeof expected, option->most > INT32_MAX ? " up" : " to %" PRId64,
                  option->most);
    } else if (option->kind == DC_REAL || option->kind == DC_POSITIVE) {
        good = dc_parse_real(text, &value->real) && (option->kind == DC_REAL || value->real > 0);
        dc_append(expected, sizeof expected, "a number%s",
                  option->kind == DC_REAL ? "" : " above 0");
    } else if (option->kind == DC_SIZE) {
        good = parse_size(text, &value->integer);
        dc_append(expected, sizeof expected, "a size such as 64M or 8G");
    } else if (option->kind == DC_DURATION) {
        good = parse_duration(text, &value->real);
        dc_append(expected, sizeof expected, "a duration such as 0.5s, 10m or 2h");
    } else if (option->kind == DC_CHARACTER) {
        good = parse_character(text, &value->integer);
        dc_append(expected, sizeof expected, "tab, space, or one character that no number holds");
    }
    return good ? DC_OK
                : dc_refuse(error, "--%s must be %s, not '%s'", option->name, expected,
                            dc_excerpt(text).text);
}

dc_value dc_option_default(const dc_option *option) {
    dc_value value = {0};
    if (option->fallback)
        dc_option_parse(option, option->fallback, &value, &(dc_error){0});
    return value;
}
