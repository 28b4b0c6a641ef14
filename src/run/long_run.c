#include "run/long_run.h"

#include "run/record.h"
#include "run/resources.h"

#include <math.h>

/* Without a rhythm, the table gets about this many rows, and none closer than this many steps. */
enum { USUAL_ROWS = 100 };

/* Between irregular steps a row costs two evaluations of all bodies, so there are fewer. */
enum { IRREGULAR_ROWS = 16 };

/* The newest, the one before it, and the draft of the next. */
enum { MOST_CHECKPOINTS = 3 };

/* What a file takes beside its arrays. */
enum { HEADER_BYTES = 8192 };

dc_status dc_job_check_run(dc_job *job) {
    dc_error *error = &job->team->error;
    if (dc_job_has(job, DC_OPT_UNTIL) == dc_job_has(job, DC_OPT_STEPS))
        return dc_refuse(error, "%s needs one end: either --until T or --steps N",
                         job->invocation->command->name);
    dc_option idle = dc_job_first_given(job, DC_PICTURE_OPTIONS);
    if (idle != DC_OPTIONS && !dc_job_has(job, DC_OPT_PICTURES))
        return dc_refuse(error, "--%s does nothing without --pictures", dc_option_specs[idle].name);
    return DC_OK;
}

dc_status dc_job_claim_folder(dc_job *job, dc_checkpointer *checkpointer,
                              const dc_run_folder *kind) {
    const dc_value *value = job->value;
    if (value[DC_OPT_RESUME].given && value[DC_OPT_FORCE].given)
        return dc_refuse(&job->team->error,
                         "--resume keeps the results in a folder, and --force replaces them; give "
                         "only one");
    checkpointer->team = job->team;
    checkpointer->every = value[DC_OPT_CHECKPOINT_EVERY].real;
    if (value[DC_OPT_TIME_LIMIT].given)
        checkpointer->deadline = job->started + value[DC_OPT_TIME_LIMIT].real;
    dc_state_fix_text(&checkpointer->state, DC_COMMAND_SETTING, job->invocation->command->name);
    if (!value[DC_OPT_OUTPUT].given)
        return DC_OK;
    checkpointer->folder = &job->folder;
    job->folder = *kind;
    job->folder.path = value[DC_OPT_OUTPUT].text;
    job->folder.command = job->invocation->command->name;
    job->folder.use = value[DC_OPT_RESUME].given  ? DC_FOLDER_RESUME
                      : value[DC_OPT_FORCE].given ? DC_FOLDER_REPLACE
                                                  : DC_FOLDER_NEW;
    return dc_run_folder_claim(job->team, &job->folder);
}

static dc_timeline timeline_of(const dc_value *value, double start, double dt) {
    return (dc_timeline){.start = start,
                         .dt = dt,
                         .end = value[DC_OPT_UNTIL].given
                                    ? value[DC_OPT_UNTIL].real
                                    : start + (double)value[DC_OPT_STEPS].integer * dt,
                         .snapshot_every = value[DC_OPT_SNAPSHOT_EVERY].real,
                         .row_every = value[DC_OPT_ENERGY_EVERY].real};
}

dc_status dc_job_check_length(dc_job *job) {
    const dc_timeline timeline = timeline_of(job->value, 0, job->value[DC_OPT_DT].real);
    return dc_timeline_check(&timeline, &job->team->error);
}

dc_status dc_job_timeline(dc_job *job, double start, double dt, dc_timeline *timeline) {
    *timeline = timeline_of(job->value, start, dt);
    DC_TRY(dc_timeline_check(timeline, &job->team->error));
    int64_t steps = dc_timeline_steps(timeline);
    if (timeline->snapshot_every == 0 && timeline->row_every == 0 &&
        dc_command_takes(job->invocation->command, DC_OPT_ENERGY_EVERY))
        timeline->row_every = dt > 0 ? dt * (double)dc_max(USUAL_ROWS, steps / USUAL_ROWS)
                                     : exp2(ceil(log2((timeline->end - start) / IRREGULAR_ROWS)));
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
    const double dt = run->timeline.dt > 0 ? run->timeline.dt : job->value[DC_OPT_DT].real;
    dc_state_fix_text(&run->checkpointer.state, "--dt", dt > 0 ? dc_say_real(dt).text : "");
    DC_TRY(dc_run_find(run));
    if (run->checkpointer.source)
        dc_job_plan(job, "resumed_step", run->checkpointer.first_step);
    return DC_OK;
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
