/* What a command declares. The parser, the help, the queue, `scale` and `report` know no more of it
 * than this. src/commands.c lists them all. */
#pragma once

#include "run/options.h"

#include <jansson.h>

enum { DC_MOST_INPUTS = 2, DC_MOST_EXAMPLES = 4 };

struct dc_job;
struct dc_invocation;

/* How alike a command's answers are on different numbers of ranks. */
typedef enum {
    DC_SAME_BITS,
    DC_SAME_TO_FORCE_ERROR,
    DC_SAME_TO_ROUNDING /* the answer must be an array */
} dc_likeness;

/* What `scale` must know of a command: how its work grows, and how its answers compare. */
typedef struct dc_recipe {
    /* The work goes as this power of the inputs' sizes, and --weak grows them all. For 1, or with
     * `rows_only`, it grows only the first of each input. */
    int power;
    bool rows_only;
    int sizes;          /* that each generated input must have for that to hold; 0 for any number */
    const char *output; /* the name for -o, or NULL */
    const char *answer; /* the file to compare, if that lies in the output and is not the output */
    dc_likeness likeness;
    /* An option whose default depends on the size. A study keeps what its first run chose. */
    const dc_option *pinned;
    /* If not NULL, it changes a copy of the recipe to suit a line's options. */
    void (*adapt)(struct dc_recipe *recipe, const struct dc_invocation *invocation);
} dc_recipe;

/* A plot from a table in a folder, as a rule a run's over time. */
typedef struct {
    const char *table, *columns; /* as in "totals.csv" and "time,sum" */
    const char *title, *axis;
    bool from_zero, linear;
    const char *beside; /* if not NULL, it is drawn only where it is well above these columns */
    /* If not NULL, what stands in place of time. Both axes are then logarithmic, unless `linear`.
     */
    const char *across;
} dc_table_plot;

typedef struct {
    const char *name;
    const char *usage;   /* after the name */
    const char *summary; /* one line */
    const char *details;
    const char *examples[DC_MOST_EXAMPLES];

    /* A formula comes before the inputs, and arguments such as a=2 or b=b.npy give its names. */
    bool takes_formula;
    int inputs;
    bool optional_input;    /* one more may follow those */
    bool more_inputs;       /* any number may follow those; see dc_next_input */
    bool number_as_input;   /* its last input may be a number, and is then no file */
    dc_option_list options; /* from DC_COMMAND_OPTIONS; NULL for only the common ones */
    bool takes_command;     /* what follows `--` is another command's line */
    const dc_option *in_place_of_command; /* with this option it needs no such line */
    bool needs_output;
    bool output_is_folder; /* which the command creates */
    /* If not NULL: whether a line writes a second file beside its output, and which. */
    bool (*side_output)(const struct dc_invocation *invocation, char *path, size_t size);

    bool without_mpi;   /* unless a launcher started it, its team of one starts no MPI */
    bool needs_program; /* it starts processes or waits for them, so the library refuses it */
    bool stops_early;   /* on a signal or a time limit, as any command with --resume does */
    dc_recipe scaling;  /* left zeroed if `scale` cannot study it */

    /* For `submit`: refuses options that `run` would refuse whatever the inputs hold. Not
     * collective, and the job has no record. Every command that can be a job has it. */
    dc_status (*check_line)(struct dc_job *job);
    /* Collective. It fills in the job's result, and prints nothing. */
    dc_status (*run)(struct dc_job *job);

    /* If not NULL, it prints the record in place of the usual summary; see run/summary.h. */
    void (*summarize)(const json_t *record);
    const char *shown_on_failure; /* a part of the result that deserves a summary even then */
    const dc_table_plot *plots;   /* for `report`, or NULL; the list ends with a zeroed one */
} dc_command;

/* The list ends with NULL. The default is what runs when a line names no command. */
extern const dc_command *const dc_commands[], *const dc_default_command;

/* For each of those: the heading of the group that it begins, or NULL. */
extern const char *const dc_command_headings[];

extern const dc_option dc_opt_output, dc_opt_force, dc_opt_json, dc_opt_record, dc_opt_quiet,
    dc_opt_help, dc_opt_version;
#define DC_COMMON_OPTIONS                                                                          \
    &dc_opt_force, &dc_opt_json, &dc_opt_record, &dc_opt_quiet, &dc_opt_help, &dc_opt_version

/* A command's own options and shared groups, in the order of its help and its record. */
#define DC_COMMAND_OPTIONS(...) DC_OPTIONS(__VA_ARGS__, DC_COMMON_OPTIONS)

/* NULL if there is none. */
const dc_command *dc_command_named(const char *name);

/* In these two, a NULL command has the common options. */
dc_option_list dc_options_of(const dc_command *command);
bool dc_command_takes(const dc_command *command, const dc_option *option);

/* The command's option of that name, or else any other command's, or NULL. */
const dc_option *dc_option_named(const dc_command *command, const char *name);
