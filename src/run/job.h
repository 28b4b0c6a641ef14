/* One command on one team: options in, record out. */
#pragma once

#include "base/precision.h"
#include "device/device.h"
#include "io/ledger.h"
#include "io/run_folder.h"
#include "io/text/layout.h"
#include "mpi/placement.h"
#include "run/command.h"

#include <jansson.h>

typedef struct dc_job {
    dc_team *team;
    const dc_invocation *invocation;
    const dc_value *value; /* the invocation's */
    dc_placement placement;
    int threads;
    double started;   /* by dc_now */
    bool cpu_only;    /* the command has no kernels for this, whatever --device says */
    dc_device device; /* zeroed until one is taken */

    /* For the command to fill in. */
    json_t *result;
    json_t *options;  /* holds what was given; the command adds what it chose */
    json_t *sections; /* more of the record's members, such as "verify" and "plan" */
    double work_seconds, work;
    const char *rate_unit; /* of the work over the seconds; NULL for no rate */
    json_t *remarks[2];    /* the notes and the warnings, by their dc_tone */
    int64_t remarks_left_out[2];
    dc_run_folder folder; /* gets record.json once the run has begun, and stays locked till then */
} dc_job;

/* Runs the command unless the team has an error already, as from parsing. Returns the record, which
 * every rank must free, and leaves the status in the team's error. A `trial` needs no output. */
json_t *dc_job_run(dc_team *team, const dc_invocation *invocation, bool trial);

/* Refuses what the line alone shows to be wrong; it opens no file. Its paths count from the working
 * folder. */
dc_status dc_job_check_line(const dc_invocation *invocation, dc_error *error);

enum { DC_MOST_LINE_INPUTS = DC_MOST_INPUTS + 8 };

/* What a line reads, as it was typed: its inputs, and the fields and files that its options name. A
 * name may be a pattern, a dataset, a model's folder or a generator. Returns their number. */
int dc_line_inputs(const dc_invocation *invocation, const char *names[DC_MOST_LINE_INPUTS]);

/* Enters those files in the ledger. Their readers add any others that they lead to. */
dc_status dc_protect_inputs(dc_ledger *ledger, const dc_invocation *invocation, dc_error *error);

/* Finds the placement, without the cards, and sets the threads. dc_job_run does this. */
dc_status dc_job_place(dc_job *job);

static inline bool dc_job_has(const dc_job *job, dc_option option) {
    return job->value[option].given;
}

static inline bool dc_job_on_gpu(const dc_job *job) {
    return job->device.backend && !dc_is_cpu(&job->device);
}

static inline dc_precision dc_job_precision(const dc_job *job) {
    return (dc_precision)job->value[DC_OPT_PRECISION].integer; /* the choices are in its order */
}

/* The first of these that was given, or DC_OPTIONS. */
dc_option dc_job_first_given(const dc_job *job, dc_option_set options);

/* Refuses any of these that was given, "since the input" does what `because` says. */
dc_status dc_job_refuse_options(dc_job *job, dc_option_set options, const char *because);

dc_text_options dc_job_text_options(const dc_job *job);

/* Refuses an output file that cannot be written, may not be replaced, or is an input. */
dc_status dc_job_check_output(dc_job *job);

/* Refuses an output file of so many bytes, if its disk has no room for it. */
dc_status dc_job_check_room(dc_job *job, int64_t bytes);
