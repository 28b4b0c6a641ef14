/* One command on one team: options in, record out. */
#pragma once

#include "device/device.h"
#include "io/ledger.h"
#include "io/run_folder.h"
#include "mpi/placement.h"
#include "mpi/routes.h"
#include "run/invocation.h"

#include <jansson.h>

extern const dc_option dc_opt_device, dc_opt_threads, dc_opt_memory, dc_opt_gpu_memory,
    dc_opt_mpi_buffers, dc_opt_verify, dc_opt_dry_run, dc_opt_profile, dc_opt_trace;

/* The options of a command that computes on the host alone, and of one that takes a device. */
#define DC_HOST_OPTIONS                                                                            \
    &dc_opt_threads, &dc_opt_memory, &dc_opt_dry_run, &dc_opt_profile, &dc_opt_trace
#define DC_RUNNING_OPTIONS                                                                         \
    &dc_opt_threads, &dc_opt_memory, &dc_opt_gpu_memory, &dc_opt_mpi_buffers, &dc_opt_verify,      \
        &dc_opt_dry_run, &dc_opt_profile, &dc_opt_trace
#define DC_COMPUTE_OPTIONS &dc_opt_device, DC_RUNNING_OPTIONS

enum { DC_MOST_THREADS = 1024 };

/* In the order of the choices of --device. */
typedef enum { DC_DEVICE_AUTO, DC_DEVICE_GPU, DC_DEVICE_CPU, DC_DEVICE_HYBRID } dc_device_choice;

/* What a rank may use, as a command line or the library's caller says. Zero means the default. */
typedef struct {
    dc_device_choice device;
    bool has_card; /* it takes the card of the index `card`, and not the one of its placement */
    int card;
    int threads;
    int64_t memory, gpu_memory; /* caps in bytes */
    dc_transport transport;     /* between cards */
} dc_resources;

typedef struct dc_job {
    dc_team *team;
    const dc_invocation *invocation; /* NULL in the library's calls on arrays */
    dc_resources resources;
    dc_placement placement;
    int threads;
    double started;               /* by dc_now */
    bool cpu_only;                /* the command has no kernels for this, whatever --device says */
    const char *why_through_host; /* set if the command sends nothing from a card */
    bool shares_on_cards;         /* but does so after all if no pair of cards needs MPI */
    dc_device device;             /* zeroed until one is taken */
    dc_arena arena;               /* dc_job_run frees it when the job has ended */

    /* The command fills these in. */
    json_t *result;
    json_t *options;  /* holds what was given; the command adds what it chose */
    json_t *sections; /* more of the record's members, such as "verify" and "plan" */
    double work_seconds, work;
    const char *rate_unit; /* of the work over the seconds; NULL for no rate */
    json_t *remarks[2];    /* the notes and the warnings, by their dc_tone */
    int64_t remarks_left_out[2];
    bool has_stored_line;
    dc_run_folder folder; /* gets record.json once the run has begun, and stays locked till then */
} dc_job;

/* Runs the command unless the team has an error already, as from parsing. Returns the record, which
 * every rank must free, and leaves the status in the team's error. The line's options overrule the
 * `resources`. A `trial` needs no output. */
json_t *dc_job_run(dc_team *team, const dc_invocation *invocation, dc_resources resources,
                   bool trial);

/* Refuses what the line alone shows to be wrong; it opens no file. Its paths count from the working
 * folder. */
dc_status dc_job_check_line(const dc_invocation *invocation, dc_error *error);

/* Enters the files of dc_line_inputs in the ledger. Their readers add any others they lead to. */
dc_status dc_protect_inputs(dc_ledger *ledger, const dc_invocation *invocation, dc_error *error);

/* Finds the placement, without the cards, and sets the threads. dc_job_run does this. */
dc_status dc_job_place(dc_job *job);

static inline bool dc_job_has(const dc_job *job, const dc_option *option) {
    return dc_is_given(job->invocation, option);
}

static inline const char *dc_job_text(const dc_job *job, const dc_option *option) {
    return dc_value_of(job->invocation, option).text;
}

static inline double dc_job_real(const dc_job *job, const dc_option *option) {
    return dc_value_of(job->invocation, option).real;
}

static inline int64_t dc_job_integer(const dc_job *job, const dc_option *option) {
    return dc_value_of(job->invocation, option).integer;
}

static inline bool dc_job_on_gpu(const dc_job *job) {
    return job->device.backend && !dc_is_cpu(&job->device);
}

/* An option of two or three finite numbers with commas between them. Without a value or a default
 * it leaves them as they are. */
dc_status dc_job_reals(dc_job *job, const dc_option *option, double *values, int count);

/* The first of these that was given, or NULL. */
const dc_option *dc_job_first_given(const dc_job *job, dc_option_list options);

/* Refuses any of these that was given, "since the input" does what `because` says. */
dc_status dc_job_refuse_options(dc_job *job, dc_option_list options, const char *because);

/* Refuses an output file that cannot be written, may not be replaced, or is an input. */
dc_status dc_job_check_output(dc_job *job);

/* Refuses an output file of so many bytes, if its disk has no room for it. */
dc_status dc_job_check_room(dc_job *job, int64_t bytes);
