#include "base/words.h"
#include "io/particles/held.h"
#include "particles/commands/gravity.h"
#include "particles/commands/method.h"
#include "particles/commands/physics.h"
#include "particles/commands/resume.h"
#include "particles/commands/test_particles.h"
#include "particles/commands/track.h"
#include "particles/hermite/accuracy.h"
#include "particles/step_advice.h"
#include "run/long_run.h"
#include "run/record.h"

#include <math.h>
#include <string.h>

static DC_DEFINE_OPTION(opt_energy_every, "Time", "energy-every", DC_POSITIVE, "T",
                        "add rows to energy.csv and tracks.csv this often, and at each snapshot");
static DC_DEFINE_OPTION(opt_potentials, "Time", "snapshot-potentials", DC_FLAG, NULL,
                        "store each body's potential in the snapshots and the final state");
static DC_DEFINE_OPTION(opt_binaries, "Gravity", "binaries", DC_CHOICE, "HOW",
                        "hermite may move undisturbed ones by Kepler's equation", "auto",
                        DC_CHOICES("auto", "kepler", "direct"));
static DC_DEFINE_OPTION(opt_energy_tolerance, "Gravity", "energy-tolerance", DC_POSITIVE, "SHARE",
                        "stop when the energy error passes this", "0.1");

/* From here up a step on a card is shorter than on a core. The length of the run plays no part, so
 * that a longer run has the bits of a shorter one. */
enum { GPU_BODIES = 1000 };

/* Unless --energy-every is given, a track has about so many points. */
enum { TRACK_POINTS = 1024 };

/* Below this, rounding would set the steps. */
#define LEAST_ETA 1e-6

typedef struct {
    dc_gravity gravity;
    dc_picture picture;
    dc_tracks tracks;
    dc_evolution evolution;
    dc_test_particle_check check;
} nbody;

/* The softening shrinks slowly with N, as suits a smooth system, and a step crosses a fraction of
 * it. */
static dc_status refuse_with_advice(dc_job *job, const dc_gravity *gravity) {
    const dc_particles *particles = &gravity->bodies.particles;
    dc_team *team = job->team;
    dc_sample sample;
    dc_sample_take(team, &sample, particles->header.total, particles->own, particles->position);
    double centre[3], mass = 0, least = INFINITY;
    dc_sample_median(&sample, centre);
    for (int64_t body = 0; body < particles->own.count; body++) {
        mass += particles->mass[body];
        least = fmin(least, particles->softening[body]);
    }
    mass = dc_team_allreduce_real(team, DC_SUM, mass);
    least = dc_team_allreduce_real(team, DC_MIN, least);
    double radius = dc_sample_radius(&sample, centre, 0.5);
    double softening = particles->header.total < 100
                           ? 0
                           : 0.5 * radius * pow((double)particles->header.total, -1.0 / 3);
    double length = least > 0 ? least : softening > 0 ? softening : radius / 100;
    double dt = 0.2 * length / sqrt(particles->header.units.G * mass / radius);
    dt = fmin(isnormal(dt) ? dt : INFINITY,
              dc_step_for_orbits(team, particles, &gravity->surroundings.external));
    const char *input = job->invocation->input[0];
    if (particles->header.has_softening)
        return dc_refuse(
            &team->error,
            "the leapfrog chooses its steps by the softening, and some bodies of %s have none; "
            "use --integrator hermite, or a fixed step, for which a first guess is --dt %.1g",
            input, isnormal(dt) ? dt : 1);
    char step[32] = "";
    if (softening == 0 && !dc_job_has(job, &dc_opt_dt))
        dc_append(step, sizeof step, " --dt %.1g", isnormal(dt) ? dt : 1);
    return dc_refuse(&team->error,
                     "leapfrog needs --softening (0 is allowed with --dt), or else use "
                     "--integrator hermite; for %s, a first guess is%s --softening %.1g",
                     input, step, softening);
}

/* For a run that has strayed by `error` within that share of its length. It goes into the record.
 */
static double advise_step(dc_job *job, const dc_gravity *gravity, const dc_outputs *outputs,
                          const dc_step_advice *advice, double share) {
    const double error = dc_energy_rescaled(&outputs->initial, outputs->energy_error_max);
    const bool blocks = gravity->eta > 0;
    const double step =
        blocks
            ? fmax(LEAST_ETA, dc_advised_eta(gravity->eta, error, share, dc_gravity_order(gravity)))
            : dc_advised_dt(advice, &outputs->initial, outputs->external, outputs->dt, error);
    dc_json_set_real(job->result, blocks ? "advised_eta" : "advised_dt", step);
    return step;
}

static dc_status verify(dc_job *job, const dc_gravity *gravity, const dc_outputs *outputs,
                        const dc_step_advice *advice) {
    DC_TRY(dc_gravity_verify(job, gravity, outputs->time));
    const double error = dc_energy_rescaled(&outputs->initial, outputs->energy_error_max);
    if (error <= DC_ENERGY_ERROR_LIMIT)
        return DC_OK;
    json_object_set_new(json_object_get(job->sections, "verify"), "passed", json_false());
    return dc_fail(&job->team->error,
                   "--verify failed: the forces are right, but the energy strayed by "
                   "%.3g%%%s; start anew with %s %g",
                   100 * error, dc_outputs_scale_name(outputs), dc_step_option(gravity->integrator),
                   advise_step(job, gravity, outputs, advice, 1));
}

static dc_status fail_for_energy(dc_job *job, const dc_gravity *gravity,
                                 const dc_evolution *evolution, const dc_step_advice *advice) {
    const dc_outputs *outputs = &evolution->outputs;
    const dc_timeline *timeline = &evolution->run.timeline;
    const double step =
        advise_step(job, gravity, outputs, advice,
                    (outputs->worst_time - timeline->start) / (timeline->end - timeline->start));
    if (evolution->keep_acceleration)
        json_object_set_new(job->sections, "verify", json_pack("{s:b}", "passed", false));
    const char *more = "";
    if (gravity->eta == 0 && advice->least_softening == 0 && advice->sources > 1)
        more = ". Without a softening, a close encounter can defeat any fixed step; --integrator "
               "hermite follows it";
    else if (gravity->by_tree && gravity->tree.errors.median > DC_ENERGY_ERROR_LIMIT / 2)
        more = ", and a smaller --theta";
    return dc_fail(&job->team->error,
                   "the energy was off by %.4g%%%s at time %g, and --energy-tolerance allows %g%%, "
                   "so the run has stopped%s; start anew with %s %g%s",
                   100 * outputs->worst_error, dc_outputs_scale_name(outputs), outputs->worst_time,
                   100 * outputs->tolerance,
                   outputs->folder ? ", with its outputs and its checkpoint kept" : "",
                   dc_step_option(gravity->integrator), step, more);
}

static dc_status take_eta(dc_job *job, dc_gravity *gravity, double usual) {
    gravity->eta = dc_job_has(job, &dc_opt_eta) ? dc_job_real(job, &dc_opt_eta) : usual;
    if (gravity->eta < LEAST_ETA || gravity->eta > 1)
        return dc_refuse(&job->team->error,
                         "--eta must be from %g to 1, not %g; %g suits a star cluster", LEAST_ETA,
                         gravity->eta, usual);
    return DC_OK;
}

static dc_status choose_leapfrog(dc_job *job, dc_gravity *gravity) {
    dc_error *error = &job->team->error;
    json_object_del(job->options, "binaries");
    if (dc_job_has(job, &opt_binaries))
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

/* Sets `eta` for block steps, and refuses what the integrator has no use for. */
static dc_status choose_integrator(dc_job *job, dc_gravity *gravity) {
    dc_error *error = &job->team->error;
    gravity->by_hermite = !strcmp(dc_job_text(job, &dc_opt_integrator), "hermite");
    gravity->collisions = (dc_collision_rule)dc_job_integer(job, &dc_opt_collisions);
    if (gravity->collisions && !gravity->by_hermite)
        return dc_refuse(
            error, "--collisions needs --integrator hermite, whose steps follow each encounter");
    if (gravity->collisions &&
        (job->invocation->held || dc_job_integer(job, &opt_binaries) == DC_BINARIES_KEPLER))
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
    gravity->binaries = (dc_binary_motion)dc_job_integer(job, &opt_binaries);
    return take_eta(job, gravity, DC_CLUSTER_ETA);
}

/* A --dt that only caps Hermite's steps must pass the same checks as any other. */
static dc_status plan_time(dc_job *job, const dc_gravity *gravity, dc_timeline *timeline) {
    const double start = gravity->bodies.source.header.time, dt = dc_job_real(job, &dc_opt_dt);
    if (gravity->eta == 0)
        return dc_job_timeline(job, start, dt, &opt_energy_every, timeline);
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
    DC_TRY(dc_job_timeline(job, start, 0, &opt_energy_every, timeline));
    return dc_timeline_check(&(dc_timeline){start, dt, timeline->end}, &job->team->error);
}

static void report_energy(dc_job *job, const dc_outputs *outputs) {
    if (outputs->external->changes)
        return;
    if (outputs->tracers.first)
        dc_json_set_real(job->result, "test_particle_error_max", outputs->tracers.largest);
    const bool internal = dc_outputs_hide_errors(outputs), ended = !dc_outputs_strayed(outputs);
    const double factor = dc_totals_internal_factor(&outputs->initial);
    if (ended)
        dc_json_set_real(job->result, "energy_error", outputs->energy_error);
    dc_json_set_real(job->result, "energy_error_max", outputs->energy_error_max);
    if (internal && ended)
        dc_json_set_real(job->result, "energy_error_internal", factor * outputs->energy_error);
    if (internal)
        dc_json_set_real(job->result, "energy_error_internal_max",
                         factor * outputs->energy_error_max);
}

static void report_collisions(dc_job *job, const dc_hermite *hermite) {
    dc_json_set_integer(job->result, "collisions", (int64_t)hermite->collisions.count);
    dc_json_set_integer(job->result, "survivors", hermite->survivors.header.total);
    dc_json_set_real(job->result, "lost_energy", hermite->collisions.lost_energy);
    if (hermite->collisions.stopped != 0)
        dc_team_say(
            job->team, DC_WARNING,
            "two bodies have collided, so the run has ended before --until; " DC_COLLISIONS_TABLE
            " names them");
}

static dc_status evolve(dc_job *job, dc_gravity *gravity, dc_evolution *evolution) {
    const char *unread = gravity->bodies.particles.header.unread;
    if (*unread && evolution->run.checkpointer.folder)
        dc_team_say(job->team, DC_NOTE, "the outputs leave out: %s", unread);
    DC_TRY(dc_gravity_start(job, gravity, dc_job_real(job, &dc_opt_dt)));
    const dc_outputs *outputs = &evolution->outputs;
    evolution->outputs.external = &gravity->surroundings.external;
    if (gravity->test_particles == gravity->bodies.particles.header.total &&
        outputs->external->count && !outputs->external->changes)
        DC_TRY(dc_tracers_create(job->team, &evolution->outputs.tracers, &gravity->bodies.particles,
                                 outputs->external));
    if (gravity->surroundings.external.changes && !gravity->checks_test_particles)
        dc_team_say(job->team, DC_WARNING,
                    "a potential that changes does work, so the energy cannot show whether %s "
                    "suits the bodies; --verify checks that",
                    dc_step_option(gravity->integrator));
    else if (gravity->test_particles && !gravity->checks_test_particles && !outputs->tracers.first)
        dc_team_say(job->team, DC_NOTE,
                    "test particles carry no energy, so the energy error says nothing of whether "
                    "%s suits them%s",
                    dc_step_option(gravity->integrator),
                    gravity->collisions ? "" : "; --verify checks that");
    dc_step_advice advice;
    dc_step_advice_prepare(&advice, job->team, &gravity->bodies.particles);
    evolution->outputs.tolerance = dc_job_real(job, &opt_energy_tolerance);
    evolution->outputs.by_tree = gravity->by_tree;
    double started = dc_now();
    dc_status status = dc_evolve(gravity->integrator, evolution);
    if (!status && dc_outputs_strayed(outputs)) {
        report_energy(job, outputs);
        status = fail_for_energy(job, gravity, evolution, &advice);
    }
    dc_job_report_run(job, &evolution->run, started);
    dc_gravity_report_work(job, gravity);
    DC_TRY(status);
    if (gravity->eta > 0)
        dc_json_set_integer(job->result, "body_steps",
                            (int64_t)(gravity->by_hermite ? gravity->hermite.blocks.body_steps
                                                          : gravity->blocks.body_steps));
    if (gravity->hermite.binaries.count)
        dc_json_set_integer(job->result, "kepler_binaries", gravity->hermite.binaries.count);
    if (gravity->collisions)
        report_collisions(job, &gravity->hermite);
    dc_gravity_report(job, gravity, &outputs->totals);
    report_energy(job, outputs);
    return evolution->keep_acceleration ? verify(job, gravity, outputs, &advice) : DC_OK;
}

static dc_status claim_folder(dc_job *job, dc_checkpointer *checkpointer) {
#define FILES(extensions) DC_ENERGY_TABLE "|last_good.hdf5|" DC_STATE_NAMES ".@(" extensions ")"
    dc_run_folder kind = {.family = "nbody",
                          .family_writes = "@(" FILES("hdf5|png") ")",
                          .table = DC_ENERGY_TABLE,
                          .side_table = DC_TRACKS_TABLE,
                          .event_table = DC_COLLISIONS_TABLE};
    dc_append(kind.writes, sizeof kind.writes, "@(" FILES("hdf5%s") "%s%s)",
              dc_job_has(job, &dc_opt_pictures) ? "|png" : "",
              dc_job_has(job, &dc_opt_track) ? "|" DC_TRACKS_TABLE : "",
              dc_job_integer(job, &dc_opt_collisions) ? "|" DC_COLLISIONS_TABLE : "");
    return dc_job_claim_folder(job, checkpointer, &kind);
}

static dc_status plan_tracks(dc_job *job, nbody *nbody) {
    dc_timeline *timeline = &nbody->evolution.run.timeline;
    if (!dc_job_has(job, &dc_opt_track))
        return DC_OK;
    if (!dc_job_has(job, &dc_opt_output))
        return job->invocation->held
                   ? dc_refuse(&job->team->error, "--track needs an output folder")
                   : DC_OK;
    if (!dc_job_has(job, &opt_energy_every))
        dc_timeline_set_rows(timeline, TRACK_POINTS, 1);
    nbody->evolution.tracks = &nbody->tracks;
    return dc_track_choose(job, &nbody->gravity.bodies.particles, &nbody->tracks);
}

static dc_run_sizes file_sizes(dc_job *job, const nbody *nbody) {
    const dc_particles *particles = &nbody->gravity.bodies.particles;
    const dc_run *run = &nbody->evolution.run;
    const int64_t state_reals = nbody->gravity.by_hermite
                                    ? DC_HERMITE_STATE_REALS + 2 * !!nbody->gravity.collisions
                                    : 6 + (nbody->gravity.eta > 0);
    const double left = run->timeline.end - run->timeline.start -
                        fmax(0, run->checkpointer.state.bookmark.observed);
    const double rows = run->timeline.row_every > 0 ? fmax(0, left) / run->timeline.row_every : 0;
    return (dc_run_sizes){
        dc_particles_file_bytes(job->team, "final.hdf5", particles,
                                DC_BODY_REALS + 1 + dc_job_has(job, &opt_potentials), false),
        particles->header.total * state_reals * dc_real_bytes(DC_DOUBLE),
        (int64_t)rows * nbody->tracks.total * DC_TRACK_ROW_BYTES};
}

static dc_status compute(dc_job *job, nbody *nbody) {
    dc_bodies *bodies = &nbody->gravity.bodies;
    dc_evolution *evolution = &nbody->evolution;
    dc_run *run = &evolution->run;
    evolution->picture = dc_job_has(job, &dc_opt_pictures) ? &nbody->picture : NULL;
    evolution->keep_acceleration = dc_job_has(job, &dc_opt_verify);
    evolution->keep_state = evolution->keep_acceleration || job->invocation->held;
    nbody->gravity.checks_test_particles =
        evolution->keep_acceleration && !dc_job_integer(job, &dc_opt_collisions);
    dc_picture_style style;
    DC_TRY(dc_picture_style_of(job, &style));
    bodies->extra_bytes = evolution->picture ? dc_picture_need(style) : 0;
    if (dc_job_has(job, &opt_potentials)) {
        evolution->outputs.for_potentials = &bodies->particles.arena;
        bodies->extra_body_bytes = sizeof(double);
    }
    if (style.centring == DC_CENTRE_OF_DENSITY)
        bodies->extra_body_bytes += sizeof(double);
    DC_TRY(choose_integrator(job, &nbody->gravity));
    DC_TRY(dc_track_check_line(job));
    DC_TRY(dc_job_check_run(job));
    DC_TRY(claim_folder(job, &run->checkpointer));
    DC_TRY(dc_gravity_open(job, &nbody->gravity));
    DC_TRY(plan_time(job, &nbody->gravity, &run->timeline));
    DC_TRY(dc_gravity_read(job, &nbody->gravity, GPU_BODIES));
    if (nbody->gravity.by_hermite) {
        bodies->particles.header.has_softening = true; /* 0, if nothing gave one */
        if (!dc_job_has(job, &dc_opt_eta))
            nbody->gravity.eta = dc_suitable_eta(job->team, &bodies->particles,
                                                 &nbody->gravity.surroundings.external);
    } else if (!bodies->particles.header.has_softening ||
               (nbody->gravity.eta > 0 &&
                !(dc_least_softening(job->team, &bodies->particles) > 0))) {
        return refuse_with_advice(job, &nbody->gravity);
    }
    if (!nbody->gravity.by_hermite && nbody->gravity.eta > 0 && !dc_job_has(job, &dc_opt_eta))
        nbody->gravity.eta =
            dc_leapfrog_eta(bodies->particles.header.total - nbody->gravity.test_particles);
    DC_TRY(dc_gravity_admit_to_run(job, &nbody->gravity));
    DC_TRY(plan_tracks(job, nbody));
    DC_TRY(dc_gravity_find_checkpoint(job, &nbody->gravity, run));
    DC_TRY(dc_job_plan_folder(job, run, file_sizes(job, nbody)));
    style.orbiting = nbody->gravity.surroundings.external.count;
    if (evolution->picture) {
        DC_TRY(dc_picture_create(job->team, evolution->picture, &bodies->particles, style));
        dc_job_note_no_legend(job, style.pixels, style.pixels);
    }
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    if (!dc_gravity_doubles_steps(&nbody->gravity))
        return evolve(job, &nbody->gravity, evolution);
    DC_TRY(dc_test_particles_sample(job->team, &nbody->check, &nbody->gravity));
    DC_TRY(evolve(job, &nbody->gravity, evolution));
    return dc_test_particles_verify(job, &nbody->check, run);
}

static dc_status check_line(dc_job *job) {
    dc_gravity gravity = {0};
    DC_TRY(dc_picture_style_of(job, &(dc_picture_style){0}));
    DC_TRY(choose_integrator(job, &gravity));
    DC_TRY(dc_track_check_line(job));
    DC_TRY(dc_job_check_run(job));
    if (dc_job_has(job, &dc_opt_steps)) /* --until counts on the input's clock */
        DC_TRY(dc_job_check_length(job, &opt_energy_every));
    return dc_gravity_check_line(job);
}

static dc_status run(dc_job *job) {
    nbody nbody = {0};
    dc_status status = compute(job, &nbody);
    if (!status && job->invocation->held && !dc_job_has(job, &dc_opt_dry_run))
        dc_held_bodies_update(job->team, job->invocation->held, &nbody.gravity.bodies.particles);
    dc_picture_free(&nbody.picture);
    dc_arena_free(&nbody.tracks.arena);
    dc_test_particles_free(&nbody.check);
    dc_bodies_free(&nbody.gravity.bodies);
    return status;
}

static const dc_table_plot plots[] = {
    {DC_ENERGY_TABLE, "time,energy_error", "Energy error", "(E − E₀) / |E₀|", .from_zero = true},
    {DC_ENERGY_TABLE, "time,energy_error_internal", "Internal energy error",
     "share of the internal energy", .from_zero = true, .beside = "time,energy_error"},
    {0}};

const dc_command dc_nbody_command = {
    .name = "nbody",
    .usage = "IN (--until T | --dt T --steps N) -o DIR",
    .summary = "evolve particles under their own gravity",
    .details = "IN is GADGET HDF5, GADGET binary, Tipsy, text, or a model: plummer:N, king:N,\n"
               "hernquist:N, nfw:N, galaxy:N, sphere:N or collision:N.\n"
               "DIR gets "
               "final.hdf5, energy.csv, record.json, checkpoints, and any snapshots and pictures.\n"
               "Without --dt each body takes steps of its own. Leave out --softening to be told a\n"
               "first guess; --integrator hermite needs none, and there --dt caps the steps.",
    .examples =
        {"distcompute nbody plummer:4096 --softening 0.02 --until 1 -o run",
         "mpirun -np 8 distcompute nbody galaxy.dat --units gadget --softening 0.4 \\\n"
         "      --dt 0.001 --until 3 --precision single --snapshot-every 0.1 --pictures -o run",
         "distcompute nbody plummer:1024 --integrator hermite --until 1 -o cluster"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(
        &dc_opt_output, DC_TIME_OPTIONS, &opt_energy_every, &opt_potentials, &dc_opt_pictures,
        &dc_opt_track, &dc_opt_primary, DC_LONG_RUN_OPTIONS, DC_GRAVITY_OPTIONS, &dc_opt_integrator,
        &dc_opt_eta, &opt_binaries, &dc_opt_collisions, &opt_energy_tolerance, &dc_opt_isolated,
        &dc_opt_gas, DC_EXTERNAL_OPTIONS, DC_PICTURE_OPTIONS, DC_PARTICLE_INPUT_OPTIONS,
        DC_PRECISION_COMPUTE_OPTIONS),
    .scaling = {.power = 2,
                .sizes = 1,
                .output = "run",
                .answer = "run/final.hdf5",
                .pinned = &dc_opt_method,
                .adapt = dc_gravity_adapt_recipe},
    .needs_output = true,
    .output_is_folder = true,
    .check_line = check_line,
    .run = run,
    .summarize = dc_summarize_physics,
    .plots = plots,
};
