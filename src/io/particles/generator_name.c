#include "io/particles/generator_name.h"

#include "base/words.h"
#include "io/text/tokens.h"

#include <inttypes.h>

static dc_status refuse_item(const char *name, dc_span item,
                             const dc_generator_parameter *parameters, bool takes_kroupa,
                             dc_error *error) {
    char known[256] = "";
    for (int i = 0; i < DC_MOST_GENERATOR_PARAMETERS && parameters[i].name; i++)
        dc_append(known, sizeof known, ":%s=NUMBER, ", parameters[i].name);
    return dc_refuse(
        error, "%s: '%s' is unknown or repeated; after its number of bodies it takes %s%s:f32",
        name, dc_say_excerpt(item.text, item.length).text, known,
        takes_kroupa ? ":imf=kroupa and "
        : *known     ? "and "
                     : "only ");
}

static dc_status take_item(const char *name, dc_span item, const dc_generator_parameter *parameters,
                           dc_generator_name *parsed, dc_error *error) {
    bool *flag = dc_span_is(item, "f32")                                  ? &parsed->single
                 : dc_span_is(item, "imf=kroupa") && parsed->takes_kroupa ? &parsed->kroupa
                                                                          : NULL;
    if (flag) {
        *flag = true;
        return DC_OK;
    }
    for (int i = 0; i < DC_MOST_GENERATOR_PARAMETERS && parameters[i].name; i++) {
        const dc_generator_parameter *wanted = &parameters[i];
        const int64_t length = (int64_t)strlen(wanted->name) + 1;
        double *value = &parsed->value[i];
        if (parsed->given[i] || !dc_span_begins(item, dc_word_printf("%s=", wanted->name).text))
            continue;
        parsed->given[i] = true;
        if (dc_token_real((dc_span){item.text + length, item.length - length}, '.', value) &&
            *value >= wanted->least && *value <= wanted->most)
            return DC_OK;
        return dc_refuse(error, "%s: %s must be a number from %g to %g", name, wanted->name,
                         wanted->least, wanted->most);
    }
    return refuse_item(name, item, parameters, parsed->takes_kroupa, error);
}

dc_status dc_generator_name_parse(const char *name, int64_t fewest,
                                  const dc_generator_parameter *parameters, bool takes_kroupa,
                                  dc_generator_name *parsed, dc_error *error) {
    const char *rest = strchr(name, ':') + 1;
    const size_t digits = strcspn(rest, ":");
    *parsed = (dc_generator_name){.takes_kroupa = takes_kroupa};
    if (!dc_parse_integer(dc_say_excerpt(rest, (int64_t)digits).text, &parsed->count) ||
        parsed->count < fewest)
        return dc_refuse(error,
                         "%s: the number of bodies must be a whole number from %" PRId64
                         " up, as in %.*s10000",
                         name, fewest, (int)(rest - name), name);
    for (rest += digits; *rest; rest += strcspn(rest, ":,")) {
        rest++;
        DC_TRY(take_item(name, (dc_span){rest, (int64_t)strcspn(rest, ":,")}, parameters, parsed,
                         error));
    }
    return DC_OK;
}
