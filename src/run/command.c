#include "run/command.h"

#include "base/sizes.h"
#include "base/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const dc_command *const dc_commands[] = {&dc_nbody_command,     &dc_forces_command,
                                         &dc_heat_command,      &dc_wave_command,
                                         &dc_poisson_command,   &dc_add_command,
                                         &dc_transpose_command, &dc_matmul_command,
                                         &dc_reduce_command,    &dc_pca_command,
                                         &dc_nlpca_command,     &dc_project_command,
                                         &dc_convert_command,   &dc_render_command,
                                         &dc_devices_command,   &dc_scale_command,
                                         &dc_report_command,    &dc_serve_command,
                                         &dc_submit_command,    &dc_status_command,
                                         &dc_wait_command,      &dc_cancel_command,
                                         &dc_retry_command,     &dc_stop_command,
                                         &dc_tour_command,      NULL};

bool dc_command_takes(const dc_command *command, dc_option option) {
    return ((command ? command->options : 0) | DC_COMMON_OPTIONS) >> option & 1;
}

static dc_word excerpt(const char *text) {
    return dc_say_excerpt(text, (int64_t)strlen(text));
}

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

static bool parse_choice(const dc_option_spec *spec, dc_value *value, char *expected, size_t size) {
    dc_append(expected, size, "one of");
    for (value->integer = 0; spec->choices[value->integer]; value->integer++) {
        const char *choice = spec->choices[value->integer];
        dc_append(expected, size, "%s '%s'", value->integer ? "," : "", choice);
        if (!strcasecmp(value->text, choice)) {
            value->text = choice;
            return true;
        }
    }
    return false;
}

static dc_status parse_value(dc_option option, const char *text, dc_value *value, dc_error *error) {
    const dc_option_spec *spec = &dc_option_specs[option];
    char expected[256] = "";
    bool good = true;
    value->text = text;
    if (!*text)
        return dc_refuse(error, "--%s needs a value (%s)", spec->name, spec->value_name);
    if (spec->kind == DC_TEXTS) {
        if (value->count == DC_MOST_REPEATS)
            return dc_refuse(error, "--%s may be given %d times at most", spec->name,
                             DC_MOST_REPEATS);
        value->texts[value->count++] = text;
    } else if (spec->kind == DC_CHOICE) {
        good = parse_choice(spec, value, expected, sizeof expected);
    } else if (spec->kind == DC_INTEGER) {
        good = dc_parse_integer(text, &value->integer) && value->integer >= spec->least &&
               value->integer <= spec->most;
        dc_append(expected, sizeof expected, "a whole number from %" PRId64, spec->least);
        dc_append(expected, sizeof expected, spec->most > INT32_MAX ? " up" : " to %" PRId64,
                  spec->most);
    } else if (spec->kind == DC_REAL || spec->kind == DC_POSITIVE) {
        good = dc_parse_real(text, &value->real) && (spec->kind == DC_REAL || value->real > 0);
        dc_append(expected, sizeof expected, "a number%s", spec->kind == DC_REAL ? "" : " above 0");
    } else if (spec->kind == DC_SIZE) {
        good = parse_size(text, &value->integer);
        dc_append(expected, sizeof expected, "a size such as 64M or 8G");
    } else if (spec->kind == DC_DURATION) {
        good = parse_duration(text, &value->real);
        dc_append(expected, sizeof expected, "a duration such as 0.5s, 10m or 2h");
    } else if (spec->kind == DC_CHARACTER) {
        good = parse_character(text, &value->integer);
        dc_append(expected, sizeof expected, "tab, space, or one character that no number holds");
    }
    return good ? DC_OK
                : dc_refuse(error, "--%s must be %s, not '%s'", spec->name, expected,
                            excerpt(text).text);
}

static dc_option find_option(const dc_command *command, const char *argument, dc_error *error) {
    dc_word name = dc_say_excerpt(argument, (int64_t)strcspn(argument, "="));
    const char *bare = name.text + strspn(name.text, "-");
    bare = !strcmp(name.text, "-o") ? "output" : !strcmp(name.text, "-h") ? "help" : bare;
    bool well_formed = bare == name.text + 2 || strlen(name.text) == 2;
    dc_guess guess = {.typed = bare};
    for (dc_option option = 0; option < DC_OPTIONS; option++) {
        bool named = well_formed && !strcmp(bare, dc_option_specs[option].name);
        if (named && command && !dc_command_takes(command, option))
            dc_error_set(error, DC_REFUSED, "%s does not apply to %s; see distcompute %s --help",
                         name.text, command->name, command->name);
        if (named)
            return option;
        if (dc_command_takes(command, option))
            dc_guess_offer(&guess, dc_option_specs[option].name);
    }
    if (guess.best)
        dc_error_set(error, DC_REFUSED, "unknown option %s; did you mean --%s?", name.text,
                     guess.best);
    dc_error_set(error, DC_REFUSED, "unknown option %s; see distcompute %s --help", name.text,
                 command ? command->name : "");
    return DC_OPTIONS;
}

static const char *take_word(dc_arguments *rest) {
    rest->count--;
    return *rest->words++;
}

static void take_option(dc_invocation *invocation, const char *argument, dc_arguments *rest,
                        dc_error *error) {
    dc_option option = find_option(invocation->command, argument, error);
    if (option == DC_OPTIONS)
        return;
    const char *attached = strchr(argument, '=');
    dc_value *value = &invocation->value[option];
    value->given = true;
    if (dc_option_specs[option].kind == DC_FLAG) {
        if (attached)
            dc_error_set(error, DC_REFUSED, "--%s takes no value", dc_option_specs[option].name);
        return;
    }
    bool follows = !attached && rest->count && strncmp(*rest->words, "--", 2) != 0;
    parse_value(option, attached ? attached + 1 : follows ? take_word(rest) : "", value, error);
}

static const dc_command *find_command(const char *name, dc_error *error) {
    dc_guess guess = {.typed = name};
    char names[256] = "";
    for (const dc_command *const *command = dc_commands; *command; command++) {
        if (!strcmp(name, (*command)->name))
            return *command;
        dc_guess_offer(&guess, (*command)->name);
        dc_append_item(names, sizeof names, (*command)->name);
    }
    if (guess.best)
        dc_error_set(error, DC_REFUSED, "unknown command '%s'; did you mean %s?",
                     excerpt(name).text, guess.best);
    dc_error_set(error, DC_REFUSED, "unknown command '%s'; the commands are %s", excerpt(name).text,
                 names);
    return NULL;
}

static void take_input(dc_invocation *invocation, const char *argument, int index,
                       dc_error *error) {
    const dc_command *command = invocation->command;
    if (!command)
        return;
    if (command->more_inputs && index >= DC_MOST_INPUTS)
        return;
    if (index < command->inputs || command->more_inputs)
        invocation->input[index] = argument;
    else if (!invocation->named)
        dc_error_set(error, DC_REFUSED, "'%s' comes after an option; the command comes first",
                     excerpt(argument).text);
    else
        dc_error_set(error, DC_REFUSED, "'%s' is one argument too many; use: distcompute %s %s",
                     excerpt(argument).text, command->name, command->usage);
}

/* Takes options until it meets an input, which it returns; NULL at the end. */
static const char *scan(dc_invocation *invocation, dc_arguments *rest, dc_error *error) {
    while (rest->count > 0) {
        const char *argument = take_word(rest);
        double number;
        if (rest->past_options || argument[0] != '-' || !argument[1] ||
            dc_parse_real(argument, &number))
            return argument;
        if (strcmp(argument, "--") != 0) {
            take_option(invocation, argument, rest, error);
        } else if (invocation->command && invocation->command->takes_command) {
            invocation->inner = *rest;
            rest->count = 0;
        } else {
            rest->past_options = true;
        }
    }
    return NULL;
}

const char *dc_next_input(const dc_invocation *invocation, dc_arguments *rest) {
    dc_invocation spare = {.command = invocation->command};
    return spare.command ? scan(&spare, rest, &(dc_error){0}) : NULL;
}

dc_status dc_parse(int count, const char *const *arguments, dc_invocation *invocation,
                   dc_error *error) {
    *invocation = (dc_invocation){.command = &dc_tour_command};
    for (dc_option option = 0; option < DC_OPTIONS; option++)
        if (dc_option_specs[option].fallback)
            parse_value(option, dc_option_specs[option].fallback, &invocation->value[option],
                        error);
    int at = 0, inputs = 0;
    if (at < count && !strcmp(arguments[at], "help")) {
        invocation->value[DC_OPT_HELP].given = true;
        at++;
    }
    if (at < count && *arguments[at] != '-') {
        invocation->named = true;
        invocation->command = find_command(arguments[at++], error);
    }
    dc_arguments rest = invocation->arguments = (dc_arguments){arguments + at, count - at};
    for (const char *input; (input = scan(invocation, &rest, error));)
        take_input(invocation, input, inputs++, error);
    const dc_command *command = invocation->command;
    if (!command || invocation->value[DC_OPT_HELP].given || invocation->value[DC_OPT_VERSION].given)
        return error->status;
    if (inputs < command->inputs)
        dc_error_set(error, DC_REFUSED, "%s needs %s; use: distcompute %s %s", command->name,
                     command->inputs > 1 ? "two inputs" : "an input", command->name,
                     command->usage);
    if (command->takes_command && !invocation->inner.count && !invocation->value[DC_OPT_FROM].given)
        dc_error_set(error, DC_REFUSED, "%s needs a command after --; use: distcompute %s %s",
                     command->name, command->name, command->usage);
    return error->status;
}

dc_status dc_check_needs_output(const dc_invocation *invocation, dc_error *error) {
    const dc_command *command = invocation->command;
    if (command->needs_output && !invocation->value[DC_OPT_OUTPUT].given)
        return dc_refuse(error, "%s needs -o; use: distcompute %s %s", command->name, command->name,
                         command->usage);
    return DC_OK;
}
