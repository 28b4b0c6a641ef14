/* What the commands that checkpoint share: their folder, their end, and their part of the record.
 */
#pragma once

#include "run/job.h"
#include "run/run_loop.h"

#define DC_RUN_OPTIONS                                                                             \
    (DC_LONG_RUN_OPTIONS | DC_OPT(DT) | DC_OPT(UNTIL) | DC_OPT(STEPS) | DC_OPT(SNAPSHOT_EVERY) |   \
     DC_OPT(PICTURES))

/* Refuses a run in time without exactly one end, and picture options without --pictures. */
dc_status dc_job_check_run(dc_job *job);

/* Refuses too many steps, snapshots or rows, as far as the options tell, for a start at time 0. */
dc_status dc_job_check_length(dc_job *job);

/* Claims the folder that -o names, and sets the checkpointer up for it. `kind` says what the job
 * writes there, by its members from `kin` to `table`. */
dc_status dc_job_claim_folder(dc_job *job, dc_checkpointer *checkpointer,
                              const dc_run_folder *kind);

/* From the options. Where --energy-every and the snapshots give no rhythm, there are about 100
 * rows. A `dt` of 0 is for irregular steps. */
dc_status dc_job_timeline(dc_job *job, double start, double dt, dc_timeline *timeline);

/* As dc_run_find, once the state has the workload's own settings. Adds to the plan. */
dc_status dc_job_find_checkpoint(dc_job *job, dc_run *run);

/* The bytes of the arrays in one snapshot, in one checkpoint, and in all other results. */
typedef struct {
    int64_t snapshot, checkpoint, others;
} dc_run_sizes;

/* Refuses a run whose remaining files the folder cannot take. It needs the checkpoint. */
dc_status dc_job_plan_folder(dc_job *job, const dc_run *run, dc_run_sizes sizes);

/* Puts the checkpoints and any stop into the record. */
void dc_job_report_checkpointer(dc_job *job, const dc_checkpointer *checkpointer);

/* Puts the time, the steps, the checkpoints and any stop into the record. `started` is by dc_now.
 */
void dc_job_report_run(dc_job *job, const dc_run *run, double started);
