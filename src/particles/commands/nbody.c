#include "base/words.h"
#include "io/particles/held.h"
#include "particles/commands/advice.h"
#include "particles/commands/method.h"
#include "particles/commands/physics.h"
#include "particles/commands/resume.h"
#include "particles/commands/stepping.h"
#include "particles/commands/test_particles.h"
#include "particles/commands/track.h"
#include "particles/hermite/accuracy.h"
#include "run/long_run.h"
#include "run/record.h"

#include <math.h>
#include <string.h>

static DC_DEFINE_OPTION(opt_potentials, "Time", "snapshot-potentials", DC_FLAG, NULL,
                        "store each body's potential in the snapshots and the final state");
static DC_DEFINE_OPTION(opt_energy_tolerance, "Gravity", "energy-tolerance", DC_POSITIVE, "SHARE",
                        "stop when the energy error passes this", "0.1");

/* From here up a step on a card is shorter than on a core. The length of the run plays no part, so
 * that a longer run has the bits of a shorter one. */
enum { GPU_BODIES = 1000 };

/* Unless --energy-every is given, a track has about so many points. */
enum { TRACK_POINTS = 1024 };

typedef struct {
    dc_gravity gravity;
    dc_picture picture;
    dc_tracks tracks;
    dc_evolution evolution;
    dc_test_particle_check check;
} nbody;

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
                    gravity->collisions || gravity->periodic.on ? "" : "; --verify checks that");
    dc_step_advice advice;
    dc_step_advice_prepare(&advice, job->team, &gravity->bodies.particles);
    evolution->outputs.tolerance = dc_job_real(job, &opt_energy_tolerance);
    evolution->outputs.by_tree = gravity->by_tree;
    if (gravity->periodic.expands)
        dc_treepm_name_state(&gravity->treepm, &evolution->run.checkpointer.state);
    double started = dc_now();
    dc_status status = dc_evolve(gravity->integrator, evolution);
    if (!status && dc_outputs_strayed(outputs)) {
        dc_report_energy(job, outputs);
        status = dc_fail_for_energy(job, gravity, evolution, &advice);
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
    dc_report_energy(job, outputs);
    return evolution->keep_acceleration ? dc_verify_run(job, gravity, outputs, &advice) : DC_OK;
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
    if (!dc_job_has(job, &dc_opt_energy_every))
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
    DC_TRY(dc_choose_integrator(job, &nbody->gravity));
    DC_TRY(dc_track_check_line(job));
    DC_TRY(dc_job_check_run(job));
    DC_TRY(dc_check_snapshot_list(job));
    DC_TRY(claim_folder(job, &run->checkpointer));
    DC_TRY(dc_gravity_open(job, &nbody->gravity));
    /* A periodic input's clock is known only once its bodies are. */
    if (!nbody->gravity.periodic.on)
        DC_TRY(dc_plan_time(job, &nbody->gravity, bodies->source.header.time, &run->timeline));
    DC_TRY(dc_gravity_read(job, &nbody->gravity, GPU_BODIES));
    if (nbody->gravity.periodic.on)
        DC_TRY(dc_plan_time(job, &nbody->gravity, bodies->particles.header.time, &run->timeline));
    if (nbody->gravity.by_hermite) {
        bodies->particles.header.has_softening = true; /* 0, if nothing gave one */
        if (!dc_job_has(job, &dc_opt_eta))
            nbody->gravity.eta = dc_suitable_eta(job->team, &bodies->particles,
                                                 &nbody->gravity.surroundings.external);
    } else if (!bodies->particles.header.has_softening ||
               (nbody->gravity.eta > 0 &&
                !(dc_least_softening(job->team, &bodies->particles) > 0))) {
        return dc_refuse_with_advice(job, &nbody->gravity);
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
    DC_TRY(dc_choose_integrator(job, &gravity));
    DC_TRY(dc_track_check_line(job));
    DC_TRY(dc_job_check_run(job));
    DC_TRY(dc_check_snapshot_list(job));
    if (dc_job_has(job, &dc_opt_steps)) /* --until counts on the input's clock */
        DC_TRY(dc_job_check_length(job, &dc_opt_energy_every));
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
    dc_gravity_free(&nbody.gravity);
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
    .details =
        "IN is GADGET HDF5, GADGET binary, Tipsy, text, or a model: plummer:N, king:N,\n"
        "hernquist:N, nfw:N, galaxy:N, sphere:N, collision:N or lcdm:N.\n"
        "DIR gets "
        "final.hdf5, energy.csv, record.json, checkpoints, and any snapshots and pictures.\n"
        "Without --dt each body takes steps of its own. Leave out --softening to be told a\n"
        "first guess; --integrator hermite needs none, and there --dt caps the steps.\n"
        "A comoving snapshot, or any input with --box, is periodic; in a comoving run, times\n"
        "are scale factors.",
    .examples =
        {"distcompute nbody plummer:4096 --softening 0.02 --until 1 -o run",
         "mpirun -np 8 distcompute nbody galaxy.dat --units gadget --softening 0.4 \\\n"
         "      --dt 0.001 --until 3 --precision single --snapshot-every 0.1 --pictures -o run",
         "distcompute nbody plummer:1024 --integrator hermite --until 1 -o cluster",
         "distcompute nbody lcdm:32768 --box 50 --until 1 --snapshot-at 0.25,0.5 -o web"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(
        &dc_opt_output, DC_TIME_OPTIONS, &dc_opt_snapshot_at, &dc_opt_energy_every, &opt_potentials,
        &dc_opt_pictures, &dc_opt_track, &dc_opt_primary, DC_LONG_RUN_OPTIONS, DC_GRAVITY_OPTIONS,
        &dc_opt_integrator, &dc_opt_eta, &dc_opt_binaries, &dc_opt_collisions,
        &opt_energy_tolerance, &dc_opt_isolated, &dc_opt_gas, DC_EXTERNAL_OPTIONS, DC_LCDM_OPTIONS,
        DC_PICTURE_OPTIONS, DC_PARTICLE_INPUT_OPTIONS, DC_PRECISION_COMPUTE_OPTIONS),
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
