#include "run/long_run.h"

#include "run/record.h"
#include "run/resources.h"

#include <math.h>

DC_DEFINE_OPTION(dc_opt_dt, "Time", "dt", DC_POSITIVE, "T", "the time step");
DC_DEFINE_OPTION(dc_opt_until, "Time", "until", DC_REAL, "T",
                 "end at this time, which counts on from a snapshot's own");
DC_DEFINE_OPTION(dc_opt_steps, "Time", "steps", DC_INTEGER, "N", "or end after this many steps",
                 .most = INT64_MAX);
DC_DEFINE_OPTION(dc_opt_snapshot_every, "Time", "snapshot-every", DC_POSITIVE, "T",
                 "write snapshot_0000 and so on, this far apart");
DC_DEFINE_OPTION(dc_opt_pictures, "Time", "pictures", DC_FLAG, NULL,
                 "draw each snapshot, and the final state");
DC_DEFINE_OPTION(dc_opt_live_points, "Time", "live-points", DC_INTEGER, "N",
                 "the size of the sample for watch and report; 0 for none", "65536",
                 .most = 1 << 22, .traits = DC_INCIDENTAL);
DC_DEFINE_OPTION(dc_opt_resume, "Long runs", "resume", DC_FLAG, NULL,
                 "go on from the folder's checkpoint, or start if there is none",
                 .traits = DC_INCIDENTAL | DC_NOT_IN_STUDY);
DC_DEFINE_OPTION(dc_opt_checkpoint_every, "Long runs", "checkpoint-every", DC_DURATION, "TIME",
                 "wall time between checkpoints, as in 30s, 10m or 2h", "10m",
                 .traits = DC_INCIDENTAL);
DC_DEFINE_OPTION(dc_opt_time_limit, "Long runs", "time-limit", DC_DURATION, "TIME",
                 "checkpoint and exit 75 within this wall time",
                 .traits = DC_INCIDENTAL | DC_NOT_IN_STUDY);

/* If no interval is given, the table gets about this many rows, and none closer than this many
 * steps. */
enum { USUAL_ROWS = 100 };

/* Between irregular steps a row costs two evaluations of the whole state, so there are fewer. */
enum { IRREGULAR_ROWS = 16 };

/* A folder holds the newest checkpoint, the one before it, and the draft of the next. */
enum { MOST_CHECKPOINTS = 3 };

/* A file takes about so many bytes beside its arrays. */
enum { HEADER_BYTES = 8192 };

dc_status dc_job_check_run(dc_job *job) {
    dc_error *error = &job->team->error;
    if (dc_job_has(job, &dc_opt_until) == dc_job_has(job, &dc_opt_steps))
        return dc_refuse(error, "%s needs one end: either --until T or --steps N",
                         job->invocation->command->name);
    for (dc_option_list option = job->invocation->command->options; *option; option++)
        if (!strcmp((*option)->section, DC_PICTURES_SECTION) && dc_job_has(job, *option) &&
            !dc_job_has(job, &dc_opt_pictures))
            return dc_refuse(error, "--%s does nothing without --pictures", (*option)->name);
    return DC_OK;
}

dc_status dc_job_claim_folder(dc_job *job, dc_checkpointer *checkpointer,
                              const dc_run_folder *kind) {
    if (dc_job_has(job, &dc_opt_resume) && dc_job_has(job, &dc_opt_force))
        return dc_refuse(&job->team->error,
                         "--resume keeps the results in a folder, and --force replaces them; give "
                         "only one");
    checkpointer->team = job->team;
    checkpointer->every = dc_job_real(job, &dc_opt_checkpoint_every);
    if (dc_job_has(job, &dc_opt_time_limit))
        checkpointer->deadline = job->started + dc_job_real(job, &dc_opt_time_limit);
    dc_state_fix_text(&checkpointer->state, DC_COMMAND_SETTING, job->invocation->command->name);
    if (!dc_job_has(job, &dc_opt_output))
        return DC_OK;
    checkpointer->folder = &job->folder;
    job->folder = *kind;
    job->folder.path = dc_job_text(job, &dc_opt_output);
    job->folder.command = job->invocation->command->name;
    job->folder.use = dc_job_has(job, &dc_opt_resume)  ? DC_FOLDER_RESUME
                      : dc_job_has(job, &dc_opt_force) ? DC_FOLDER_REPLACE
                                                       : DC_FOLDER_NEW;
    return dc_run_folder_claim(job->team, &job->folder);
}

static dc_timeline timeline_of(const dc_job *job, double start, double dt, const dc_option *rows) {
    return (dc_timeline){.start = start,
                         .dt = dt,
                         .end = dc_job_has(job, &dc_opt_until)
                                    ? dc_job_real(job, &dc_opt_until)
                                    : start + (double)dc_job_integer(job, &dc_opt_steps) * dt,
                         .snapshot_every = dc_job_real(job, &dc_opt_snapshot_every),
                         .row_every = rows ? dc_job_real(job, rows) : 0,
                         .row_option = rows ? rows->name : NULL};
}

dc_status dc_job_check_length(dc_job *job, const dc_option *rows) {
    const dc_timeline timeline = timeline_of(job, 0, dc_job_real(job, &dc_opt_dt), rows);
    return dc_timeline_check(&timeline, &job->team->error);
}

dc_status dc_job_timeline(dc_job *job, double start, double dt, const dc_option *rows,
                          dc_timeline *timeline) {
    *timeline = timeline_of(job, start, dt, rows);
    DC_TRY(dc_timeline_check(timeline, &job->team->error));
    int64_t steps = dc_timeline_steps(timeline);
    if (timeline->snapshot_every == 0 && timeline->row_every == 0 && rows)
        dc_timeline_set_rows(timeline, dt > 0 ? USUAL_ROWS : IRREGULAR_ROWS, USUAL_ROWS);
    if (dt > 0)
        dc_job_plan(job, "steps", steps);
    dc_job_plan(job, "snapshots", dc_timeline_snapshots(timeline));
    return DC_OK;
}

static dc_folder_plan plan_of(const dc_run *run, dc_run_sizes sizes) {
    const dc_bookmark *bookmark = &run->checkpointer.state.bookmark;
    dc_timeline past = run->timeline;
    past.end = past.start + fmax(0, bookmark->observed);
    const int64_t snapshots =
        dc_max(0, dc_timeline_snapshots(&run->timeline) -
                      (bookmark->observed < 0 ? 0 : dc_timeline_snapshots(&past)));
    const int64_t steps = past.dt > 0 ? dc_timeline_steps(&run->timeline) : INT64_MAX;
    const int64_t checkpoints = steps > bookmark->step ? dc_min(steps, MOST_CHECKPOINTS) : 0;
    const double bytes = (double)(snapshots + 1) * (double)(sizes.snapshot + HEADER_BYTES) +
                         (double)checkpoints * (double)(sizes.checkpoint + HEADER_BYTES) +
                         (double)sizes.others;
    return (dc_folder_plan){
        {(int64_t)fmin(bytes, 0x1p62), dc_max(sizes.snapshot, checkpoints ? sizes.checkpoint : 0)},
        {bookmark->snapshots, snapshots}};
}

dc_status dc_job_find_checkpoint(dc_job *job, dc_run *run) {
    const double dt = run->timeline.dt > 0 ? run->timeline.dt : dc_job_real(job, &dc_opt_dt);
    dc_state_fix_text(&run->checkpointer.state, "--dt", dt > 0 ? dc_say_real(dt).text : "");
    run->live.points = dc_job_integer(job, &dc_opt_live_points);
    run->live.warnings = job->remarks[DC_WARNING];
    DC_TRY(dc_run_find(run));
    if (run->checkpointer.source)
        dc_job_plan(job, "resumed_step", run->checkpointer.first_step);
    return DC_OK;
}

dc_memory_need dc_with_live_sample(dc_memory_need need, const dc_job *job, int64_t values) {
    if (!dc_job_has(job, &dc_opt_output) ||
        !dc_command_takes(job->invocation->command, &dc_opt_live_points))
        return need;
    const int64_t count =
        dc_min(values, DC_VALUES_PER_POINT * dc_job_integer(job, &dc_opt_live_points));
    need.device += count * (int64_t)sizeof(double);
    need.host += count * (int64_t)(sizeof(float) + dc_job_on_gpu(job) * sizeof(double));
    return need;
}

dc_status dc_job_plan_folder(dc_job *job, const dc_run *run, dc_run_sizes sizes) {
    if (!run->checkpointer.folder)
        return DC_OK;
    const dc_folder_plan plan = plan_of(run, sizes);
    dc_job_plan(job, "bytes_to_write", plan.room.bytes);
    return dc_run_folder_plan(job->team, &job->folder, plan);
}

void dc_job_report_checkpointer(dc_job *job, const dc_checkpointer *checkpointer) {
    static const char *const reasons[] = {[DC_STOP_TIME_LIMIT] = "time_limit",
                                          [DC_STOP_SIGNAL] = "signal",
                                          [DC_STOP_FILE] = "stop_file"};
    if (job->folder.began)
        json_object_set_new(
            job->sections, "checkpoints",
            json_pack("{s:I, s:o, s:f, s:f}", "written", (json_int_t)checkpointer->written,
                      "resumed_step",
                      checkpointer->source ? json_integer(checkpointer->first_step) : json_null(),
                      "write_seconds", checkpointer->write_seconds, "stalled_seconds",
                      dc_team_allreduce_real(job->team, DC_MAX, checkpointer->stalled_seconds)));
    if (job->team->error.status == DC_STOPPED)
        json_object_set_new(job->sections, "stop_reason", json_string(reasons[checkpointer->stop]));
}

void dc_job_report_run(dc_job *job, const dc_run *run, double started) {
    const dc_checkpointer *checkpointer = &run->checkpointer;
    const dc_timeline *timeline = &run->timeline;
    const dc_status status = job->team->error.status;
    dc_job_report_checkpointer(job, checkpointer);
    if (run->live.taken)
        json_object_set_new(job->sections, "live",
                            json_pack("{s:I, s:f}", "samples", (json_int_t)run->live.taken,
                                      "stalled_seconds", run->live.seconds));
    if (status && status != DC_STOPPED)
        return;
    job->work_seconds = run->work_ended - started;
    int64_t steps = status             ? checkpointer->saved.step
                    : timeline->dt > 0 ? dc_timeline_steps(timeline)
                                       : checkpointer->state.bookmark.step;
    dc_json_set_real(job->result, "time",
                     status ? timeline->start + dc_run_reached(run, &checkpointer->saved)
                            : timeline->end);
    dc_json_set_integer(job->result, "steps", steps);
}
