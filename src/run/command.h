/* The commands, and a command line as one of them with its values. */
#pragma once

#include "base/error.h"
#include "run/options.h"

enum { DC_MOST_INPUTS = 2, DC_MOST_EXAMPLES = 4, DC_MOST_REPEATS = 16 };

struct dc_job;

typedef struct {
    const char *name;
    const char *usage;   /* after the name */
    const char *summary; /* one line */
    const char *details;
    const char *examples[DC_MOST_EXAMPLES];
    int inputs;
    bool more_inputs;      /* any number may follow those; see dc_next_input */
    bool takes_command;    /* what follows `--` is another command's line */
    dc_option_set options; /* beside the common ones */
    bool needs_output;
    bool output_is_folder; /* which the command creates */
    bool
        without_mpi; /* unless a launcher started it, it runs on a team of one that starts no MPI */
    /* For `submit`: refuses options that `run` would refuse whatever the inputs hold. Not
     * collective, and the job has no record. Every command that can be a job has it. */
    dc_status (*check_line)(struct dc_job *job);
    /* Collective. It fills in the job's result, and prints nothing. */
    dc_status (*run)(struct dc_job *job);
} dc_command;

extern const dc_command dc_nbody_command, dc_forces_command, dc_convert_command, dc_render_command,
    dc_add_command, dc_transpose_command, dc_matmul_command, dc_reduce_command, dc_heat_command,
    dc_wave_command, dc_poisson_command, dc_pca_command, dc_nlpca_command, dc_project_command,
    dc_devices_command, dc_scale_command, dc_report_command, dc_serve_command, dc_submit_command,
    dc_status_command, dc_wait_command, dc_cancel_command, dc_retry_command, dc_stop_command,
    dc_tour_command;

/* Ends with NULL. */
extern const dc_command *const dc_commands[];

typedef struct {
    bool given;
    const char *text; /* NULL if there is neither a value nor a default */
    double real;      /* also a duration, in seconds */
    int64_t integer;  /* also a size, a character, or the index of a choice */
    int count;        /* of the texts of an option that may be repeated */
    const char *texts[DC_MOST_REPEATS];
} dc_value;

typedef struct {
    const char *const *words;
    int count;
    bool past_options; /* a `--` came before them */
} dc_arguments;

/* Points into the arguments that it came from. */
typedef struct {
    const dc_command *command; /* NULL if the line names none */
    bool named;                /* false if the tour stands in for a missing command */
    const char *input[DC_MOST_INPUTS];
    dc_value value[DC_OPTIONS];
    dc_arguments arguments; /* all after the command's name */
    dc_arguments inner;     /* the line of the command that it takes, not yet parsed */
} dc_invocation;

/* `arguments` leaves out the program's name. It reads on after an error, so that --json counts. */
dc_status dc_parse(int count, const char *const *arguments, dc_invocation *invocation,
                   dc_error *error);

/* Each input in turn, and then NULL. `rest` starts as a copy of the invocation's arguments. */
const char *dc_next_input(const dc_invocation *invocation, dc_arguments *rest);

bool dc_command_takes(const dc_command *command, dc_option option);

/* Refuses a line without -o, if its command needs one. */
dc_status dc_check_needs_output(const dc_invocation *invocation, dc_error *error);
