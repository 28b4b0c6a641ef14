#include "run/invocation.h"

#include "io/text/tokens.h"
#include "run/spec.h"

dc_value dc_value_of(const dc_invocation *invocation, const dc_option *option) {
    dc_value value = {0};
    for (int i = 0; i < invocation->given_count; i++) {
        const dc_given_option *given = &invocation->given[i];
        value.given |= given->option == option;
        if (given->option == option && given->text)
            dc_option_parse(option, given->text, &value, &(dc_error){0});
    }
    return value.given ? value : dc_option_default(option);
}

bool dc_is_given(const dc_invocation *invocation, const dc_option *option) {
    return dc_value_of(invocation, option).given;
}

void dc_withdraw(dc_invocation *invocation, const dc_option *option) {
    int kept = 0;
    for (int i = 0; i < invocation->given_count; i++)
        if (invocation->given[i].option != option)
            invocation->given[kept++] = invocation->given[i];
    invocation->given_count = kept;
}

void dc_give(dc_invocation *invocation, const dc_option *option, const char *text) {
    if (option->kind != DC_TEXTS)
        dc_withdraw(invocation, option);
    if (invocation->given_count < DC_MOST_GIVEN)
        invocation->given[invocation->given_count++] = (dc_given_option){option, text};
}

static const dc_option *find_option(const dc_command *command, const char *argument,
                                    dc_error *error) {
    dc_word name = dc_say_excerpt(argument, (int64_t)strcspn(argument, "="));
    const char *bare = name.text + strspn(name.text, "-");
    bare = !strcmp(name.text, "-o") ? "output" : !strcmp(name.text, "-h") ? "help" : bare;
    bool well_formed = bare == name.text + 2 || strlen(name.text) == 2;
    const dc_option *found = well_formed ? dc_option_named(command, bare) : NULL;
    if (found && command && !dc_command_takes(command, found))
        dc_error_set(error, DC_REFUSED, "%s does not apply to %s; see distcompute %s --help",
                     name.text, command->name, command->name);
    if (found)
        return found;
    dc_guess guess = {.typed = bare};
    for (dc_option_list option = dc_options_of(command); *option; option++)
        dc_guess_offer(&guess, (*option)->name);
    if (guess.best)
        dc_error_set(error, DC_REFUSED, "unknown option %s; did you mean --%s?", name.text,
                     guess.best);
    dc_error_set(error, DC_REFUSED, "unknown option %s; see distcompute %s --help", name.text,
                 command ? command->name : "");
    return NULL;
}

static const char *take_word(dc_arguments *rest) {
    rest->count--;
    return *rest->words++;
}

static void take_option(dc_invocation *invocation, const char *argument, dc_arguments *rest,
                        dc_error *error) {
    const dc_option *option = find_option(invocation->command, argument, error);
    if (!option)
        return;
    const char *attached = strchr(argument, '='), *text = NULL;
    if (option->kind != DC_FLAG) {
        bool follows = !attached && rest->count && strncmp(*rest->words, "--", 2) != 0;
        text = attached ? attached + 1 : follows ? take_word(rest) : "";
        dc_value so_far = dc_value_of(invocation, option);
        if (option->traits & DC_ONE_LIST && so_far.given && strcmp(so_far.text, text) != 0)
            dc_error_set(error, DC_REFUSED, "--%s is given twice; join the two with a comma",
                         option->name);
        dc_option_parse(option, text, &so_far, error);
    } else if (attached) {
        dc_error_set(error, DC_REFUSED, "--%s takes no value", option->name);
    }
    if (invocation->given_count == DC_MOST_GIVEN)
        dc_error_set(error, DC_REFUSED, "a line may give %d options at most", DC_MOST_GIVEN);
    dc_give(invocation, option, text);
}

static const dc_command *find_command(const char *name, dc_error *error) {
    dc_guess guess = {.typed = name};
    char names[DC_MESSAGE_SIZE] = "";
    for (const dc_command *const *command = dc_commands; *command; command++) {
        if (!strcmp(name, (*command)->name))
            return *command;
        dc_guess_offer(&guess, (*command)->name);
        dc_append_item(names, sizeof names, (*command)->name);
    }
    if (guess.best)
        dc_error_set(error, DC_REFUSED, "unknown command '%s'; did you mean %s?",
                     dc_excerpt(name).text, guess.best);
    dc_error_set(error, DC_REFUSED, "unknown command '%s'; the commands are %s",
                 dc_excerpt(name).text, names);
    return NULL;
}

static void take_input(dc_invocation *invocation, const char *argument, int index,
                       dc_error *error) {
    const dc_command *command = invocation->command;
    if (!command || (command->more_inputs && index >= DC_MOST_INPUTS))
        return;
    if (index < command->inputs + command->optional_input || command->more_inputs)
        invocation->input[index] = argument;
    else if (!invocation->named)
        dc_error_set(error, DC_REFUSED, "'%s' comes after an option; the command comes first",
                     dc_excerpt(argument).text);
    else
        dc_error_set(error, DC_REFUSED, "'%s' is one argument too many; use: distcompute %s %s",
                     dc_excerpt(argument).text, command->name, command->usage);
}

/* Whether it has the form NAME=VALUE. A file of such a name is written ./NAME=VALUE. */
static bool take_named(dc_invocation *invocation, const char *argument, dc_error *error) {
    const dc_span name = {argument, (int64_t)strcspn(argument, "=./:")};
    if (!name.length || argument[name.length] != '=')
        return false;
    const dc_named named = {name, argument + name.length + 1};
    const dc_word shown = dc_say_excerpt(name.text, name.length);
    for (int i = 0; i < invocation->named_count; i++)
        if (dc_same_span(invocation->named_values[i].name, name))
            dc_error_set(error, DC_REFUSED, "%s= is given twice", shown.text);
    if (!*named.value)
        dc_error_set(error, DC_REFUSED, "%s= needs a number or a file, with no space before it",
                     shown.text);
    if (invocation->named_count == DC_MOST_NAMED)
        dc_error_set(error, DC_REFUSED, "a line may give %d names at most", DC_MOST_NAMED);
    else
        invocation->named_values[invocation->named_count++] = named;
    return true;
}

/* A formula may begin with a minus sign. */
static bool is_option(const dc_command *command, const char *argument) {
    if (argument[0] != '-' || !argument[1] || dc_parse_real(argument, &(double){0}))
        return false;
    return !command || !command->takes_formula || argument[1] == '-' ||
           (strchr("oh", argument[1]) && (!argument[2] || argument[2] == '='));
}

/* Takes options until it meets an input, which it returns; NULL at the end. */
static const char *scan(dc_invocation *invocation, dc_arguments *rest, dc_error *error) {
    while (rest->count > 0) {
        const char *argument = take_word(rest);
        if (rest->past_options || !is_option(invocation->command, argument))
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
    *invocation = (dc_invocation){.command = dc_default_command};
    int at = 0, inputs = 0;
    if (at < count && !strcmp(arguments[at], "help")) {
        dc_give(invocation, &dc_opt_help, NULL);
        at++;
    }
    if (at < count && *arguments[at] != '-') {
        invocation->named = true;
        invocation->command = find_command(arguments[at++], error);
    }
    dc_arguments rest = invocation->arguments = (dc_arguments){arguments + at, count - at};
    const dc_command *command = invocation->command;
    const bool takes_formula = command && command->takes_formula;
    for (const char *input; (input = scan(invocation, &rest, error));)
        if (takes_formula && !invocation->formula)
            invocation->formula = input;
        else if (!takes_formula || !take_named(invocation, input, error))
            take_input(invocation, input, inputs++, error);
    if (!command || dc_is_given(invocation, &dc_opt_help) ||
        dc_is_given(invocation, &dc_opt_version))
        return error->status;
    if (takes_formula && !invocation->formula)
        dc_error_set(error, DC_REFUSED, "%s needs a formula; use: distcompute %s %s", command->name,
                     command->name, command->usage);
    if (inputs < command->inputs)
        dc_error_set(error, DC_REFUSED, "%s needs %s; use: distcompute %s %s", command->name,
                     command->inputs > 1 ? "two inputs" : "an input", command->name,
                     command->usage);
    const dc_option *other_way = command->in_place_of_command;
    if (command->takes_command && !invocation->inner.count &&
        !(other_way && dc_is_given(invocation, other_way)))
        dc_error_set(error, DC_REFUSED, "%s needs a command after --; use: distcompute %s %s",
                     command->name, command->name, command->usage);
    return error->status;
}

dc_arguments dc_without_program(dc_arguments line) {
    const bool named = line.count > 1 && !strcmp(basename(*line.words), "distcompute");
    return (dc_arguments){line.words + named, line.count - named};
}

dc_status dc_check_needs_output(const dc_invocation *invocation, dc_error *error) {
    const dc_command *command = invocation->command;
    if (command->needs_output && !dc_is_given(invocation, &dc_opt_output))
        return dc_refuse(error, "%s needs -o; use: distcompute %s %s", command->name, command->name,
                         command->usage);
    return DC_OK;
}

static bool is_number(const char *text) {
    return dc_token_real(dc_span_of(text), '.', &(double){0});
}

int dc_line_inputs(const dc_invocation *invocation, const char *names[DC_MOST_LINE_INPUTS]) {
    const dc_command *command = invocation->command;
    int count = 0;
    for (int i = invocation->held ? 1 : 0; i < DC_MOST_INPUTS && invocation->input[i]; i++)
        if (!command->number_as_input || i != command->inputs - 1 ||
            !is_number(invocation->input[i]))
            names[count++] = invocation->input[i];
    for (int i = 0; i < invocation->named_count; i++)
        if (!is_number(invocation->named_values[i].value))
            names[count++] = invocation->named_values[i].value;
    for (int i = 0; i < invocation->given_count; i++) {
        const dc_option *option = invocation->given[i].option;
        const char *text = invocation->given[i].text;
        const bool is_spec = option->spec && dc_spec_is(text, option->spec);
        if ((option->traits & DC_NUMBER_OR_INPUT && !is_number(text)) ||
            (option->traits & DC_INPUT_FILE && !is_spec))
            names[count++] = text;
    }
    return count;
}
