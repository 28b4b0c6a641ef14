#include "run/spec.h"

#include "io/text/tokens.h"
#include "run/options.h"

#include <math.h>
#include <string.h>

bool dc_spec_is(const char *text, const char *kind) {
    return dc_span_is((dc_span){text, (int64_t)strcspn(text, ":")}, kind);
}

dc_status dc_spec_parse(const char *option, const char *text, dc_parameter *parameters, int count,
                        dc_error *error) {
    const int kind = (int)strcspn(text, ":");
    char names[256] = "";
    for (int i = 0; i < count; i++)
        dc_append(names, sizeof names, "%s%s%s", i ? ", " : "", parameters[i].name,
                  parameters[i].required ? "" : " (optional)");
    const dc_word shown = dc_excerpt(text);
    unsigned seen = 0;
    dc_tokens items = dc_tokens_of(dc_span_of(text + kind + !!text[kind]), ',');
    for (dc_span item; text[kind] && dc_tokens_next(&items, &item);) {
        const char *equals = memchr(item.text, '=', (size_t)item.length);
        int i = 0;
        while (equals && i < count &&
               !dc_span_is((dc_span){item.text, equals - item.text}, parameters[i].name))
            i++;
        if (!equals || i == count || seen >> i & 1)
            return dc_refuse(error, "%s %s: %.*s takes each of these once, as name=number: %s",
                             option, shown.text, kind, text, names);
        seen |= 1U << i;
        double *value = &parameters[i].value;
        if (!dc_token_real((dc_span){equals + 1, item.text + item.length - equals - 1}, '.',
                           value) ||
            !isfinite(*value) || (parameters[i].positive && *value <= 0))
            return dc_refuse(error, "%s %s: %s must be a number%s", option, shown.text,
                             parameters[i].name, parameters[i].positive ? " above 0" : "");
    }
    for (int i = 0; i < count; i++)
        if (parameters[i].required && !(seen >> i & 1))
            return dc_refuse(error, "%s %s lacks %s; %.*s takes, as name=number: %s", option,
                             shown.text, parameters[i].name, kind, text, names);
    return DC_OK;
}
