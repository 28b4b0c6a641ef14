#include "base/words.h"
#include "commands/gravity.h"
#include "commands/record.h"
#include "commands/resources.h"
#include "io/output.h"

#include <math.h>

/* From here up a step on a card is shorter than on a core. The length of the run plays no part, so
 * that a longer run has the bits of a shorter one. */
enum { GPU_BODIES = 1000 };

/* Without snapshots, energy.csv gets about this many rows, and none closer than this many steps. */
enum { USUAL_ROWS = 100 };

typedef struct {
    dc_gravity gravity;
    dc_picture picture;
} nbody;

static dc_status check_options(dc_job *job) {
    dc_error *error = &job->team->error;
    if (dc_job_has(job, DC_OPT_UNTIL) == dc_job_has(job, DC_OPT_STEPS))
        return dc_refuse(error, "nbody needs one end: either --until T or --steps N");
    for (dc_option option = 0; option < DC_OPTIONS; option++)
        if (DC_PICTURE_OPTIONS >> option & 1 && dc_job_has(job, option) &&
            !dc_job_has(job, DC_OPT_PICTURES))
            return dc_refuse(error, "--%s does nothing without --pictures",
                             dc_option_specs[option].name);
    if (!dc_job_has(job, DC_OPT_OUTPUT))
        return DC_OK;
    return dc_run_folder_check(job->team, job->value[DC_OPT_OUTPUT].text,
                               dc_job_has(job, DC_OPT_FORCE), job->invocation->input[0]);
}

/* The softening shrinks slowly with N, as suits a smooth system, and a step crosses a fraction of
 * it. */
static dc_status refuse_with_advice(dc_job *job, const dc_particles *particles) {
    dc_team *team = job->team;
    dc_sample sample;
    dc_sample_take(team, &sample, particles->header.total, particles->own, particles->position);
    double centre[3], mass = 0, least = INFINITY;
    dc_sample_median(&sample, centre);
    for (int64_t body = 0; body < particles->own.count; body++) {
        mass += particles->mass[body];
        least = fmin(least, particles->softening[body]);
    }
    mass = dc_team_real(team, DC_SUM, mass);
    least = dc_team_real(team, DC_MIN, least);
    double radius = dc_sample_radius(&sample, centre, 0.5);
    double softening = particles->header.total < 100
                           ? 0
                           : 0.5 * radius * pow((double)particles->header.total, -1.0 / 3);
    double length = least > 0 ? least : softening > 0 ? softening : radius / 100;
    double dt = 0.2 * length / sqrt(particles->header.units.G * mass / radius);
    char needs[64] = "", advice[128] = "";
    if (!dc_job_has(job, DC_OPT_DT)) {
        dc_append(needs, sizeof needs, "--dt");
        dc_append(advice, sizeof advice, " --dt %.1g", isnormal(dt) ? dt : 1);
    }
    if (!particles->header.has_softening) {
        dc_append(needs, sizeof needs, "%s--softening (0 is allowed)", *needs ? " and " : "");
        dc_append(advice, sizeof advice, " --softening %.1g", softening);
    }
    return dc_refuse(&team->error, "leapfrog needs %s; for %s, a first guess is%s", needs,
                     job->invocation->input[0], advice);
}

static dc_status make_timeline(dc_job *job, double start, dc_timeline *timeline) {
    const dc_value *value = job->value;
    double dt = value[DC_OPT_DT].real;
    *timeline = (dc_timeline){.start = start,
                              .dt = dt,
                              .end = value[DC_OPT_UNTIL].given
                                         ? value[DC_OPT_UNTIL].real
                                         : start + (double)value[DC_OPT_STEPS].integer * dt,
                              .snapshot_every = value[DC_OPT_SNAPSHOT_EVERY].real,
                              .row_every = value[DC_OPT_ENERGY_EVERY].real};
    DC_TRY(dc_timeline_check(timeline, &job->team->error));
    int64_t steps = dc_timeline_steps(timeline);
    if (timeline->snapshot_every == 0 && timeline->row_every == 0)
        timeline->row_every = dt * (double)dc_max(USUAL_ROWS, steps / USUAL_ROWS);
    dc_job_plan(job, "steps", steps);
    dc_job_plan(job, "snapshots", dc_timeline_snapshots(timeline));
    return DC_OK;
}

static dc_status verify(dc_job *job, const dc_gravity *gravity, const dc_evolved *evolved) {
    DC_TRY(dc_gravity_verify(job, gravity));
    if (evolved->energy_error_max <= DC_ENERGY_ERROR_LIMIT)
        return DC_OK;
    json_object_set_new(json_object_get(job->sections, "verify"), "passed", json_false());
    return dc_fail(&job->team->error,
                   "--verify failed: the forces are right, but the energy strayed by "
                   "%.3g%%; use a smaller --dt",
                   100 * evolved->energy_error_max);
}

static dc_status evolve(dc_job *job, dc_gravity *gravity, const dc_evolution *evolution) {
    const char *unread = gravity->bodies.particles.header.unread;
    if (*unread && evolution->folder)
        dc_team_say(job->team, DC_NOTE, "the outputs leave out: %s", unread);
    DC_TRY(dc_gravity_start(job, gravity, evolution->timeline.dt));
    if (gravity->direct.partition.total[DC_TARGETS])
        dc_team_say(job->team, DC_NOTE,
                    "test particles carry no energy, so the energy error says nothing of whether "
                    "--dt suits them");
    dc_evolved evolved = {0};
    dc_status status = dc_evolve(&gravity->direct, evolution, &evolved);
    job->record_folder = evolved.began ? evolution->folder : NULL;
    DC_TRY(status);
    job->work_seconds = evolved.work_seconds;
    dc_json_set_real(job->result, "time", evolution->timeline.end);
    dc_json_set_integer(job->result, "steps", dc_timeline_steps(&evolution->timeline));
    dc_gravity_report(job, gravity, &evolved.totals);
    dc_json_set_real(job->result, "energy_error", evolved.energy_error);
    dc_json_set_real(job->result, "energy_error_max", evolved.energy_error_max);
    return evolution->keep_acceleration ? verify(job, gravity, &evolved) : DC_OK;
}

static dc_status compute(dc_job *job, nbody *nbody) {
    dc_bodies *bodies = &nbody->gravity.bodies;
    dc_evolution evolution = {.folder = job->value[DC_OPT_OUTPUT].text,
                              .picture = dc_job_has(job, DC_OPT_PICTURES) ? &nbody->picture : NULL,
                              .keep_acceleration = dc_job_has(job, DC_OPT_VERIFY)};
    dc_picture_style style;
    DC_TRY(dc_picture_style_of(job, &style));
    bodies->extra_bytes = evolution.picture ? dc_picture_need(style) : 0;
    DC_TRY(check_options(job));
    DC_TRY(dc_gravity_open(job, &nbody->gravity));
    if (dc_job_has(job, DC_OPT_DT))
        DC_TRY(make_timeline(job, bodies->source.header.time, &evolution.timeline));
    DC_TRY(dc_gravity_read(job, &nbody->gravity, GPU_BODIES));
    if (!dc_job_has(job, DC_OPT_DT) || !bodies->particles.header.has_softening)
        return refuse_with_advice(job, &bodies->particles);
    if (evolution.picture)
        DC_TRY(dc_picture_create(job->team, evolution.picture, &bodies->particles, style));
    return dc_job_has(job, DC_OPT_DRY_RUN) ? DC_OK : evolve(job, &nbody->gravity, &evolution);
}

static dc_status run(dc_job *job) {
    nbody nbody = {0};
    dc_status status = compute(job, &nbody);
    dc_picture_free(&nbody.picture);
    dc_bodies_free(&nbody.gravity.bodies);
    return status;
}

const dc_command dc_nbody_command = {
    .name = "nbody",
    .usage = "IN --dt T (--until T | --steps N) -o DIR",
    .summary = "evolve particles under their own gravity",
    .details =
        "IN is GADGET HDF5, GADGET binary, Tipsy, text, plummer:N or collision:N. DIR gets\n"
        "final.hdf5, energy.csv, record.json, and any snapshots and pictures. Leave out --dt\n"
        "or --softening to be told a first guess.",
    .examples =
        {"distcompute nbody plummer:4096 --softening 0.02 --dt 0.005 --until 1 -o run",
         "mpirun -np 8 distcompute nbody galaxy.dat --units gadget --softening 0.4 \\\n"
         "      --dt 0.001 --until 3 --precision single --snapshot-every 0.1 --pictures -o run"},
    .inputs = 1,
    .options = DC_GRAVITY_OPTIONS | DC_OPT(DT) | DC_OPT(UNTIL) | DC_OPT(STEPS) |
               DC_OPT(SNAPSHOT_EVERY) | DC_OPT(ENERGY_EVERY) | DC_OPT(PICTURES) |
               DC_OPT(INTEGRATOR) | DC_PICTURE_OPTIONS,
    .needs_output = true,
    .run = run,
};
