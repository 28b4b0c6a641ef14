#include "particles/commands/stepping.h"

#include "io/text/tokens.h"
#include "particles/commands/periodic_softening.h"
#include "particles/hermite/accuracy.h"
#include "run/long_run.h"
#include "run/record.h"
#include "run/resources.h"

DC_DEFINE_OPTION(dc_opt_energy_every, "Time", "energy-every", DC_POSITIVE, "T",
                 "add rows to energy.csv and tracks.csv this often, and at each snapshot");
DC_DEFINE_OPTION(dc_opt_snapshot_at, "Time", "snapshot-at", DC_TEXT, "LIST",
                 "or at these times or scale factors, as in 0.25,0.5", .traits = DC_ONE_LIST);
DC_DEFINE_OPTION(dc_opt_binaries, "Gravity", "binaries", DC_CHOICE, "HOW",
                 "hermite may move undisturbed ones by Kepler's equation", "auto",
                 DC_CHOICES("auto", "kepler", "direct"));

static dc_status take_eta(dc_job *job, dc_gravity *gravity, double usual) {
    gravity->eta = dc_job_has(job, &dc_opt_eta) ? dc_job_real(job, &dc_opt_eta) : usual;
    if (gravity->eta < DC_LEAST_ETA || gravity->eta > 1)
        return dc_refuse(&job->team->error,
                         "--eta must be from %g to 1, not %g; %g suits a star cluster",
                         DC_LEAST_ETA, gravity->eta, usual);
    return DC_OK;
}

static dc_status choose_leapfrog(dc_job *job, dc_gravity *gravity) {
    dc_error *error = &job->team->error;
    json_object_del(job->options, "binaries");
    if (dc_job_has(job, &dc_opt_binaries))
        return dc_refuse(error, "--binaries does nothing without --integrator hermite");
    if (!dc_job_has(job, &dc_opt_dt))
        return dc_job_has(job, &dc_opt_steps)
                   ? dc_refuse(error, "with --steps, leapfrog needs --dt; give --until T to let "
                                      "each body have steps of its own")
                   : take_eta(job, gravity, DC_LEAPFROG_ETA);
    json_object_del(job->options, "eta");
    return dc_job_has(job, &dc_opt_eta)
               ? dc_refuse(
                     error,
                     "--eta does nothing beside the leapfrog's fixed --dt; leave out one of them")
               : DC_OK;
}

dc_status dc_choose_integrator(dc_job *job, dc_gravity *gravity) {
    dc_error *error = &job->team->error;
    gravity->by_hermite = !strcmp(dc_job_text(job, &dc_opt_integrator), "hermite");
    gravity->collisions = (dc_collision_rule)dc_job_integer(job, &dc_opt_collisions);
    if (gravity->collisions && !gravity->by_hermite)
        return dc_refuse(
            error, "--collisions needs --integrator hermite, whose steps follow each encounter");
    if (gravity->collisions &&
        (job->invocation->held || dc_job_integer(job, &dc_opt_binaries) == DC_BINARIES_KEPLER))
        return dc_refuse(error, "--collisions does not go with %s",
                         job->invocation->held ? "bodies in memory, which have no radii"
                                               : "--binaries kepler");
    if (!gravity->by_hermite)
        return choose_leapfrog(job, gravity);
    if (dc_job_has(job, &dc_opt_steps) || !dc_job_has(job, &dc_opt_until))
        return dc_refuse(
            error, "hermite needs --until T, and takes no --steps: each body has steps of its own");
    if (dc_job_precision(job) == DC_SINGLE)
        return dc_refuse(error, "hermite works in double precision only; leave out --precision");
    gravity->binaries = (dc_binary_motion)dc_job_integer(job, &dc_opt_binaries);
    return take_eta(job, gravity, DC_CLUSTER_ETA);
}

/* A --dt that only caps Hermite's steps must pass the same checks as any other. */
static dc_status plan_steps(dc_job *job, const dc_gravity *gravity, double start,
                            dc_timeline *timeline) {
    const double dt = dc_job_real(job, &dc_opt_dt);
    if (gravity->eta == 0)
        return dc_job_timeline(job, start, dt, &dc_opt_energy_every, timeline);
    if (gravity->by_hermite && gravity->surroundings.external.has_kink)
        return dc_refuse(
            &job->team->error,
            "hermite cannot follow a kink or a jump in --external, as from abs, max or where; "
            "round it off, as with sqrt(z^2 + h^2) or tanh, or use the leapfrog");
    if (dt == 0 && gravity->surroundings.external.changes)
        return dc_refuse(&job->team->error,
                         "in a potential that changes with t, %s needs --dt as its %sstep, or it "
                         "could step over a change",
                         dc_job_text(job, &dc_opt_integrator),
                         gravity->by_hermite ? "longest " : "");
    DC_TRY(dc_job_timeline(job, start, 0, &dc_opt_energy_every, timeline));
    return dc_timeline_check(&(dc_timeline){start, dt, timeline->end}, &job->team->error);
}

/* Counts the listed times, and stores them unless `times` is NULL. */
static dc_status read_snapshot_list(dc_job *job, double *times, int64_t *count) {
    const char *list = dc_job_text(job, &dc_opt_snapshot_at);
    dc_tokens items = dc_tokens_of(dc_span_of(list), ',');
    double time, before = -INFINITY;
    bool good = true;
    *count = 0;
    for (dc_span item; good && dc_tokens_next(&items, &item); ++*count) {
        good = dc_token_real(item, '.', &time) && isfinite(time) && time > before;
        before = good ? time : before;
        if (times)
            times[*count] = before;
    }
    if (!good || !*count)
        return dc_refuse(
            &job->team->error,
            "--snapshot-at must list rising times or scale factors, as in 0.25,0.5,1, not '%s'",
            dc_excerpt(list).text);
    return DC_OK;
}

dc_status dc_check_snapshot_list(dc_job *job) {
    if (!dc_job_has(job, &dc_opt_snapshot_at))
        return DC_OK;
    if (dc_job_has(job, &dc_opt_snapshot_every))
        return dc_refuse(&job->team->error,
                         "give either --snapshot-every or --snapshot-at, not both");
    return read_snapshot_list(job, NULL, &(int64_t){0});
}

static dc_status list_snapshots(dc_job *job, dc_timeline *timeline) {
    int64_t count;
    DC_TRY(read_snapshot_list(job, NULL, &count));
    double *times = dc_arena_alloc(&job->arena, count, sizeof *times, &job->team->error);
    DC_TRY(dc_team_agree(job->team));
    DC_TRY(read_snapshot_list(job, times, &count));
    /* A scale factor that follows from a redshift, or from a float, is not quite the typed one. */
    const double slack = 1e-7 * fabs(timeline->start);
    if (fabs(times[0] - timeline->start) <= slack && (count == 1 || times[1] > timeline->start))
        times[0] = timeline->start;
    if (times[0] < timeline->start ||
        dc_timeline_ends_before(timeline, times[count - 1] - timeline->start))
        return dc_refuse(&job->team->error,
                         "--snapshot-at lists %s, and the run goes from %s to %s",
                         dc_say_real(times[times[0] < timeline->start ? 0 : count - 1]).text,
                         dc_say_real(timeline->start).text, dc_say_real(timeline->end).text);
    timeline->snapshot_at = times;
    timeline->listed = count;
    dc_job_plan(job, "snapshots", count);
    return DC_OK;
}

dc_status dc_plan_time(dc_job *job, const dc_gravity *gravity, double start,
                       dc_timeline *timeline) {
    if (dc_job_has(job, &dc_opt_until))
        DC_TRY(dc_periodic_check_until(job, &gravity->periodic, dc_job_real(job, &dc_opt_until)));
    DC_TRY(plan_steps(job, gravity, start, timeline));
    DC_TRY(dc_periodic_check_end(job, &gravity->periodic, timeline->end));
    if (gravity->periodic.expands)
        dc_periodic_note_shrinking(job, &gravity->bodies.particles.header, timeline->end);
    return dc_job_has(job, &dc_opt_snapshot_at) ? list_snapshots(job, timeline) : DC_OK;
}
