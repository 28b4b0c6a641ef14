/* A command line, parsed: the command, its inputs, and the options that were given. */
#pragma once

#include "io/text/lines.h"
#include "run/command.h"

enum {
    DC_MOST_GIVEN = 256,
    DC_MOST_NAMED = 128,
    DC_MOST_LINE_INPUTS = DC_MOST_INPUTS + DC_MOST_NAMED + DC_MOST_GIVEN
};

typedef struct {
    const char *const *words;
    int count;
    bool past_options; /* a `--` came before them */
} dc_arguments;

typedef struct {
    const dc_option *option;
    const char *text; /* NULL for a flag */
} dc_given_option;

/* An argument NAME=VALUE. */
typedef struct {
    dc_span name;
    const char *value; /* a number, or else an input */
} dc_named;

/* Points into the arguments that it came from. */
typedef struct dc_invocation {
    const dc_command *command; /* NULL if the line names an unknown one */
    bool named;                /* false if the default stands in for a missing command */
    const char *formula;
    const char *input[DC_MOST_INPUTS];
    dc_named named_values[DC_MOST_NAMED];
    int named_count;
    dc_given_option given[DC_MOST_GIVEN]; /* one for each option, unless it may be repeated */
    int given_count;
    dc_arguments arguments; /* all after the command's name */
    dc_arguments inner;     /* the line of the command that it takes, not yet parsed */
    void *held; /* what the library's caller holds in place of the first input, or NULL */
} dc_invocation;

/* `arguments` leaves out the program's name. It reads on after an error, so that --json counts. */
dc_status dc_parse(int count, const char *const *arguments, dc_invocation *invocation,
                   dc_error *error);

/* A line that was copied from a shell may still start with the program's name. */
dc_arguments dc_without_program(dc_arguments line);

/* What was given, or else the default. That holds for an option of another command too. */
dc_value dc_value_of(const dc_invocation *invocation, const dc_option *option);
bool dc_is_given(const dc_invocation *invocation, const dc_option *option);

/* These change a line as if it had ended with the option, or had never had it. */
void dc_give(dc_invocation *invocation, const dc_option *option, const char *text);
void dc_withdraw(dc_invocation *invocation, const dc_option *option);

/* Each input in turn, and then NULL. `rest` starts as a copy of the invocation's arguments. */
const char *dc_next_input(const dc_invocation *invocation, dc_arguments *rest);

/* What a line reads, as it was typed: its inputs, and the files that its options name. A name may
 * be a pattern, a dataset, a folder or a generator. Returns their number. */
int dc_line_inputs(const dc_invocation *invocation, const char *names[DC_MOST_LINE_INPUTS]);

/* Refuses a line without -o, if its command needs one. */
dc_status dc_check_needs_output(const dc_invocation *invocation, dc_error *error);
