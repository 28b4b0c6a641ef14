/* What the commands that checkpoint share: their folder, their end, and their part of the record.
 */
#pragma once

#include "run/job.h"
#include "run/run_loop.h"

extern const dc_option dc_opt_dt, dc_opt_until, dc_opt_steps, dc_opt_snapshot_every,
    dc_opt_pictures, dc_opt_live_points, dc_opt_resume, dc_opt_checkpoint_every, dc_opt_time_limit;
#define DC_TIME_OPTIONS                                                                            \
    &dc_opt_dt, &dc_opt_until, &dc_opt_steps, &dc_opt_snapshot_every, &dc_opt_live_points
#define DC_LONG_RUN_OPTIONS &dc_opt_resume, &dc_opt_checkpoint_every, &dc_opt_time_limit

/* In a run, the options of this section need --pictures. */
#define DC_PICTURES_SECTION "Pictures"

/* Refuses a run in time without exactly one end, and picture options without --pictures. */
dc_status dc_job_check_run(dc_job *job);

/* Refuses too many steps, snapshots or rows, as far as the options tell, for a start at time 0.
 * `rows` is as for dc_job_timeline. */
dc_status dc_job_check_length(dc_job *job, const dc_option *rows);

/* Claims the folder that -o names, and sets the checkpointer up for it. `kind` says what the job
 * writes there, by its members from `family` to `event_table`. */
dc_status dc_job_claim_folder(dc_job *job, dc_checkpointer *checkpointer,
                              const dc_run_folder *kind);

/* Makes the timeline from the options. `rows` is the option for the time between the table's rows,
 * or NULL for a row at each snapshot only. Where neither it nor the snapshots give an interval,
 * there are about 100 rows. A `dt` of 0 is for irregular steps. */
dc_status dc_job_timeline(dc_job *job, double start, double dt, const dc_option *rows,
                          dc_timeline *timeline);

/* As dc_run_find, once the state has the workload's own settings. Adds to the plan, and sets the
 * size of the live sample. */
dc_status dc_job_find_checkpoint(dc_job *job, dc_run *run);

/* Adds the memory of the live sample, if the job takes one, to a need. `values` are those of a
 * sample that left nothing out. */
dc_memory_need dc_with_live_sample(dc_memory_need need, const dc_job *job, int64_t values);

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
