#include "run/run_loop.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    dc_run *run;
    const dc_stepper *stepper;
    dc_bookmark *at;
    int64_t batch;
    double started, first_reached;
} loop;

double dc_run_reached(const dc_run *run, const dc_bookmark *bookmark) {
    return run->timeline.dt > 0 ? (double)bookmark->step * run->timeline.dt : bookmark->reached;
}

dc_status dc_run_find(dc_run *run) {
    dc_checkpointer *checkpointer = &run->checkpointer;
    DC_TRY(dc_checkpointer_find(checkpointer));
    if (!checkpointer->source)
        return DC_OK;
    const dc_timeline *timeline = &run->timeline;
    const dc_bookmark *bookmark = &checkpointer->state.bookmark;
    double reached = fmax(bookmark->observed, dc_run_reached(run, bookmark));
    dc_path path = dc_run_file(checkpointer->folder, "%s", checkpointer->source);
    if (dc_timeline_ends_before(timeline, reached))
        return dc_refuse(&checkpointer->team->error,
                         "%s has reached step %" PRId64 " and time %.9g, which is past the end; "
                         "--until and --steps count from the run's first start",
                         path.text, bookmark->step, timeline->start + reached);
    dc_team_say(checkpointer->team, DC_NOTE, "resuming from %s, after step %" PRId64, path.text,
                bookmark->step);
    return DC_OK;
}

static dc_status flush(loop *loop, bool wait) {
    return dc_observers_flush(loop->run->checkpointer.team, &loop->run->observers, wait);
}

/* The observers come first, while the device still works on the queued steps. */
static dc_status synchronize(loop *loop) {
    DC_TRY(flush(loop, false));
    return loop->stepper->synchronize(loop->stepper->workload);
}

/* Without a step since, the device may still show the last moment and not the state. */
static void report(loop *loop, dc_progress progress, bool stepped) {
    dc_team_progress(loop->run->checkpointer.team, progress);
    if (stepped)
        dc_live_offer(&loop->run->live, progress, dc_run_reached(loop->run, loop->at), false);
}

static dc_status take_steps(loop *loop, const dc_moment *goal) {
    const dc_stepper *stepper = loop->stepper;
    const dc_timeline *timeline = &loop->run->timeline;
    dc_checkpointer *checkpointer = &loop->run->checkpointer;
    const int64_t stride = dc_max(1, stepper->stride);
    int64_t count = dc_min(dc_ceil_div(loop->batch, stride) * stride, goal->step - loop->at->step);
    double before = dc_now();
    stepper->step(stepper->workload, loop->at->step, count,
                  loop->at->step + count == goal->step && goal->offset == 0);
    DC_TRY(synchronize(loop));
    const int64_t step = loop->at->step += count, steps = dc_timeline_steps(timeline);
    double now = loop->run->work_ended = dc_now(), each = fmax(1e-9, now - before) / (double)count;
    double batch =
        fmax(1, fmin(dc_checkpointer_patience(checkpointer) / each, 8.0 * (double)loop->batch));
    loop->batch = dc_team_allreduce_integer(checkpointer->team, DC_MIN, (int64_t)batch);
    double left = (double)(steps - step) / (double)(step - checkpointer->first_step);
    report(loop,
           (dc_progress){.step = step,
                         .steps = steps,
                         .time = timeline->start + (double)step * timeline->dt,
                         .seconds_left = left * (now - loop->started)},
           true);
    return DC_OK;
}

/* A resume gets here again, and has the row already. */
static dc_moment end_early(loop *loop) {
    dc_timeline *timeline = &loop->run->timeline;
    const dc_bookmark *at = loop->at;
    timeline->end = timeline->start + at->reached;
    return (dc_moment){.offset = at->reached,
                       .time = timeline->end,
                       .snapshot = -1,
                       .last = true,
                       .repeated = at->observed == at->reached,
                       .elapsed = at->reached,
                       .snapshots = at->snapshots};
}

static dc_status take_irregular_steps(loop *loop, dc_moment *goal, bool *arrived) {
    const dc_stepper *stepper = loop->stepper;
    const dc_timeline *timeline = &loop->run->timeline;
    dc_checkpointer *checkpointer = &loop->run->checkpointer;
    dc_advance advance = {0};
    stepper->advance(stepper->workload, goal->offset, dc_checkpointer_patience(checkpointer),
                     &advance);
    loop->at->step += advance.steps;
    loop->at->reached = advance.reached;
    *arrived = advance.arrived || advance.ended;
    if (advance.ended)
        *goal = end_early(loop);
    DC_TRY(synchronize(loop));
    const double now = loop->run->work_ended = dc_now(), span = timeline->end - timeline->start;
    const double done = advance.reached - loop->first_reached;
    /* The estimate is capped, since very small steps would give an absurd one. */
    if (done > 0)
        report(loop,
               (dc_progress){.step = loop->at->step,
                             .time = timeline->start + advance.reached,
                             .seconds_left = fmin(1e12, fmax(0, span - advance.reached) / done *
                                                            (now - loop->started)),
                             .fraction = advance.reached / span},
               advance.steps > 0);
    return DC_OK;
}

static bool has_diverged(const loop *loop) {
    return loop->stepper->has_diverged && loop->stepper->has_diverged(loop->stepper->workload);
}

static void sample_end(loop *loop, const dc_moment *moment) {
    dc_run *run = loop->run;
    const double shown = loop->stepper->look ? moment->elapsed : dc_run_reached(run, loop->at);
    dc_live_offer(
        &run->live,
        (dc_progress){.step = loop->at->step, .time = run->timeline.start + shown, .fraction = 1},
        shown, true);
}

static dc_status observe(loop *loop, const dc_moment *moment) {
    const dc_stepper *stepper = loop->stepper;
    dc_run *run = loop->run;
    dc_team *team = run->checkpointer.team;
    /* The observers and a checkpoint share one copy of the state on the host. */
    DC_TRY(dc_checkpointer_wait(&run->checkpointer));
    if (stepper->look)
        DC_TRY(stepper->look(stepper->workload, moment));
    DC_TRY(flush(loop, true));
    if (has_diverged(loop))
        return DC_OK;
    if (moment->last)
        sample_end(loop, moment);
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    if (dc_observers_need_state(&run->observers, moment))
        DC_TRY(stepper->fetch_view(stepper->workload, moment));
    DC_TRY(dc_observers_take(team, &run->observers, moment));
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    if (!moment->repeated) {
        loop->at->observed = moment->elapsed;
        loop->at->snapshots = moment->snapshots;
        loop->at->rows++;
    }
    return DC_OK;
}

static dc_status fetch(void *argument) {
    const dc_stepper *stepper = ((loop *)argument)->stepper;
    DC_TRY(flush(argument, true));
    return stepper->fetch_state(stepper->workload);
}

static dc_status drive(loop *loop, dc_moment moment) {
    dc_checkpointer *checkpointer = &loop->run->checkpointer;
    while (!checkpointer->stop && !has_diverged(loop)) {
        bool arrived = loop->at->step >= moment.step;
        if (loop->stepper->advance && moment.offset > 0)
            DC_TRY(take_irregular_steps(loop, &moment, &arrived));
        else if (!arrived)
            DC_TRY(take_steps(loop, &moment));
        if (arrived) {
            DC_TRY(observe(loop, &moment));
            if (moment.last)
                break;
            moment = dc_timeline_next(&loop->run->timeline, &moment);
        }
        bool at_end = !loop->stepper->advance && moment.last && loop->at->step == moment.step;
        if (!at_end && dc_checkpointer_ask(checkpointer))
            dc_checkpointer_save(checkpointer, fetch, loop);
        DC_TRY(checkpointer->team->error.status);
    }
    return dc_checkpointer_save(checkpointer, fetch, loop);
}

static void sample_start(loop *loop) {
    dc_run *run = loop->run;
    const dc_timeline *timeline = &run->timeline;
    dc_live_open(&run->live, run->checkpointer.team, run->checkpointer.folder);
    dc_live_offer(
        &run->live,
        (dc_progress){.step = loop->at->step,
                      .time = timeline->start + loop->first_reached,
                      .seconds_left = NAN,
                      .fraction = loop->first_reached / (timeline->end - timeline->start)},
        loop->first_reached, true);
}

static dc_status run_to_end(dc_run *run, const dc_stepper *stepper) {
    dc_team *team = run->checkpointer.team;
    loop loop = {
        .run = run, .stepper = stepper, .at = &run->checkpointer.state.bookmark, .batch = 1};
    loop.first_reached = dc_run_reached(run, loop.at);
    dc_moment first = dc_timeline_resume(&run->timeline, loop.first_reached, loop.at->observed,
                                         loop.at->snapshots);
    run->work_ended = dc_now();
    dc_ledger_finish_reading(team->ledger, &team->error);
    DC_TRY(dc_team_agree(team));
    DC_TRY(dc_checkpointer_open(
        &run->checkpointer, dc_timeline_seen(&run->timeline, loop.at->observed), first.repeated));
    sample_start(&loop);
    loop.started = dc_now();
    drive(&loop, first);

    /* An output that is under way shows a sound, earlier state: finish it even after a failure. */
    dc_error failure = team->error;
    team->error.status = DC_OK;
    flush(&loop, true);
    if (failure.status)
        team->error = failure;
    return dc_checkpointer_close(&run->checkpointer);
}

dc_status dc_run_loop(dc_run *run, const dc_stepper *stepper) {
    const dc_status status = run_to_end(run, stepper);
    dc_live_close(&run->live);
    return status;
}
