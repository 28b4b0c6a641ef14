#include "io/particles/writer.h"
#include "particles/bulk.h"
#include "particles/commands/combined_header.h"
#include "particles/commands/external.h"
#include "particles/commands/physics.h"
#include "particles/join.h"
#include "particles/structure.h"
#include "run/record.h"
#include "run/resources.h"

static DC_DEFINE_OPTION(opt_scale_mass, "Each input", "scale-mass", DC_TEXT, "A,B",
                        "factors for their masses", "1,1");
static DC_DEFINE_OPTION(opt_scale_size, "Each input", "scale-size", DC_TEXT, "A,B",
                        "for their lengths; the velocities follow both, and keep any equilibrium",
                        "1,1");
static DC_DEFINE_OPTION(opt_inclination, "Each input", "inclination", DC_TEXT, "A,B",
                        "degrees to turn them about x", "0,0");
static DC_DEFINE_OPTION(opt_node, "Each input", "node", DC_TEXT, "A,B", "and then about z", "0,0");
static DC_DEFINE_OPTION(opt_shift, "Placing", "shift", DC_TEXT, "X,Y,Z",
                        "add this to B's positions", "0,0,0");
static DC_DEFINE_OPTION(opt_boost, "Placing", "boost", DC_TEXT, "VX,VY,VZ",
                        "and this to its velocities", "0,0,0");
static DC_DEFINE_OPTION(opt_pericentre, "Placing", "pericentre", DC_REAL, "R",
                        "or put both on an orbit in the xy plane, which comes so close");
static DC_DEFINE_OPTION(opt_eccentricity, "Placing", "eccentricity", DC_REAL, "E",
                        "of that orbit; 1 is a parabola", "1");
static DC_DEFINE_OPTION(opt_separation, "Placing", "separation", DC_POSITIVE, "R",
                        "at the start; by default a bound orbit's apocentre");

/* A separation may pass the orbit's ends by this share, since people type them rounded. */
#define SLACK 1e-6

/* Starts zeroed. */
typedef struct {
    double mass[2], size[2], inclination[2], node[2];
    dc_state_vector offset;
    double pericentre, eccentricity, separation; /* the first is 0 without an orbit */

    dc_particle_source sources[2];
    dc_particles inputs[2];
    dc_bodies joined;
} combination;

static dc_status read_orbit(dc_job *job, combination *plan) {
    dc_error *error = &job->team->error;
    const dc_option *other =
        dc_job_first_given(job, DC_OPTIONS(&opt_eccentricity, &opt_separation));
    if (!dc_job_has(job, &opt_pericentre))
        return other ? dc_refuse(error, "--%s needs --pericentre", other->name) : DC_OK;
    if ((other = dc_job_first_given(job, DC_OPTIONS(&opt_shift, &opt_boost))))
        return dc_refuse(error, "--%s and --pericentre both place B; give only one", other->name);
    const double q = plan->pericentre = dc_job_real(job, &opt_pericentre),
                 e = plan->eccentricity = dc_job_real(job, &opt_eccentricity);
    const double apocentre = e < 1 ? q * (1 + e) / (1 - e) : INFINITY;
    plan->separation =
        dc_job_has(job, &opt_separation) ? dc_job_real(job, &opt_separation) : apocentre;
    if (q <= 0)
        return dc_refuse(
            error, "--pericentre must be above 0; for a head-on fall, give --shift and --boost");
    if (e < 0)
        return dc_refuse(error, "--eccentricity must be 0 or more");
    if (isinf(plan->separation))
        return dc_refuse(error, "an orbit with an eccentricity of 1 or more needs a --separation");
    if (plan->separation < q * (1 - SLACK) || plan->separation > apocentre * (1 + SLACK))
        return dc_refuse(error, "this orbit has separations from %.7g to %.7g, and never %g", q,
                         apocentre, plan->separation);
    return DC_OK;
}

static dc_status read_line(dc_job *job, combination *plan) {
    DC_TRY(dc_job_reals(job, &opt_scale_mass, plan->mass, 2));
    DC_TRY(dc_job_reals(job, &opt_scale_size, plan->size, 2));
    DC_TRY(dc_job_reals(job, &opt_inclination, plan->inclination, 2));
    DC_TRY(dc_job_reals(job, &opt_node, plan->node, 2));
    DC_TRY(dc_job_reals(job, &opt_shift, plan->offset.x, 3));
    DC_TRY(dc_job_reals(job, &opt_boost, plan->offset.v, 3));
    if (fmin(fmin(plan->mass[0], plan->mass[1]), fmin(plan->size[0], plan->size[1])) <= 0)
        return dc_refuse(&job->team->error, "--scale-mass and --scale-size need factors above 0");
    DC_TRY(read_orbit(job, plan));
    DC_TRY(dc_bodies_check_line(job));
    DC_TRY(dc_particles_check_extension(dc_job_text(job, &dc_opt_output), &job->team->error));
    return DC_OK;
}

static dc_status read_inputs(dc_job *job, combination *plan) {
    dc_team *team = job->team;
    dc_profile_enter(&team->profile, DC_PHASE_READ);
    for (int i = 0; i < 2; i++) {
        dc_particle_request request = dc_job_particle_request(job, job->invocation->input[i]);
        request.seed += (uint64_t)i << 63; /* two models must not be the same */
        DC_TRY(dc_particles_open(team, &plan->sources[i], request));
        dc_particle_header *header = &plan->sources[i].header;
        for (int field = 0; field < header->extras.count; field++)
            dc_note_unread(header, header->extras.field[field].name);
        header->extras.count = 0;
        plan->joined.source.header.total += header->total;
    }
    const dc_particle_header *whole = &plan->joined.source.header;
    dc_json_set_integer(job->result, "bodies", whole->total);
    plan->joined.extra_body_bytes =
        DC_PARTICLE_BYTES + dc_particles_write_bytes(dc_job_text(job, &dc_opt_output), whole);
    DC_TRY(dc_job_check_memory(job, dc_bodies_need, &plan->joined));
    for (int i = 0; i < 2; i++)
        DC_TRY(dc_particles_read(team, &plan->sources[i], &plan->inputs[i]));
    return DC_OK;
}

/* A cusp's far bodies put the centre of mass beside it, so the orbit is that of the density
 * centres. */
static dc_status put_on_orbit(dc_job *job, combination *plan, double G) {
    double mass[2];
    for (int i = 0; i < 2; i++) {
        dc_state_vector bulk;
        dc_structure structure;
        mass[i] = dc_bulk_motion(job->team, &plan->inputs[i], bulk.v);
        if (mass[i] == 0)
            return dc_refuse(&job->team->error,
                             "%s has no mass, so it has no centre to put on an "
                             "orbit; place it with --shift and --boost",
                             job->invocation->input[i]);
        DC_TRY(dc_structure_measure(job->team, &plan->inputs[i], mass[i], &structure));
        memcpy(bulk.x, structure.centre, sizeof bulk.x);
        dc_move_bodies(&plan->inputs[i], bulk, -1);
    }
    if (*plan->joined.particles.header.potentials)
        dc_team_say(job->team, DC_WARNING,
                    "--pericentre sets an orbit about the origin that heeds no external potential; "
                    "nbody's --shift and --boost move the pair");
    const double total = mass[0] + mass[1];
    const dc_state_vector relative =
        dc_kepler_approach(G * total, plan->pericentre, plan->eccentricity, plan->separation);
    dc_move_bodies(&plan->inputs[0], relative, -mass[1] / total);
    dc_move_bodies(&plan->inputs[1], relative, mass[0] / total);
    return DC_OK;
}

static dc_status check_finite(dc_team *team, const dc_particles *particles) {
    for (int64_t i = 0; i < 3 * particles->own.count; i++)
        if (!isfinite(particles->position[i] + particles->velocity[i] + particles->mass[i / 3] +
                      particles->softening[i / 3]))
            dc_error_set(&team->error, DC_REFUSED,
                         "scaled and placed, the bodies lie beyond the range of doubles");
    return dc_team_agree(team);
}

static dc_status combine(dc_job *job, combination *plan) {
    dc_team *team = job->team;
    dc_particles *joined = &plan->joined.particles;
    const char *output = dc_job_text(job, &dc_opt_output);
    DC_TRY(read_line(job, plan));
    DC_TRY(dc_job_check_output(job));
    const double started = dc_now();
    DC_TRY(read_inputs(job, plan));
    dc_conversion conversions[2];
    DC_TRY(dc_combine_headers(job, plan->inputs, &joined->header, conversions));
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    for (int i = 0; i < 2; i++) {
        dc_scale_bodies(&plan->inputs[i], conversions[i].mass * plan->mass[i],
                        conversions[i].length * plan->size[i],
                        conversions[i].velocity * sqrt(plan->mass[i] / plan->size[i]));
        dc_turn_bodies(&plan->inputs[i], plan->inclination[i] * M_PI / 180,
                       plan->node[i] * M_PI / 180);
        DC_TRY(check_finite(team, &plan->inputs[i]));
    }
    if (plan->pericentre > 0)
        DC_TRY(put_on_orbit(job, plan, joined->header.units.G));
    dc_move_bodies(&plan->inputs[1], plan->offset, 1);
    DC_TRY(dc_separate_ids(team, &plan->inputs[0], &plan->inputs[1]));
    DC_TRY(dc_join_bodies(team, &plan->inputs[0], &plan->inputs[1], joined));
    DC_TRY(check_finite(team, joined));
    DC_TRY(dc_bodies_soften(job, joined));
    dc_json_set_real(job->result, "mass", dc_bulk_motion(team, joined, (double[3]){0}));
    dc_report_physics(job, joined);
    DC_TRY(dc_job_check_room(job,
                             dc_particles_file_bytes(team, output, joined, DC_BODY_REALS, false)));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    DC_TRY(dc_particles_write(team, output, joined, false));
    job->work_seconds = dc_now() - started;
    return DC_OK;
}

static dc_status run(dc_job *job) {
    combination plan = {0};
    const dc_status status = combine(job, &plan);
    for (int i = 0; i < 2; i++) {
        dc_particles_close(&plan.sources[i]);
        dc_particles_free(&plan.inputs[i]);
    }
    dc_bodies_free(&plan.joined);
    return status;
}

static dc_status check_line(dc_job *job) {
    DC_TRY(read_line(job, &(combination){0}));
    return dc_surroundings_check_line(job, 1);
}

const dc_command dc_combine_command = {
    .name = "combine",
    .usage = "A B -o FILE",
    .summary = "join two sets of particles, each scaled and turned, placed or on an orbit",
    .details =
        "The output is in the units of --units, or else of the first input that has any. An\n"
        "input in others is converted, and a model is made for them.",
    .examples = {"distcompute combine hernquist:9000 king:1000:M=0.1 --pericentre 2 --separation "
                 "20 -o pair.hdf5",
                 "distcompute combine galaxy.dat galaxy.dat --units gadget --inclination 30,60 "
                 "--shift 200,40,0 --boost -150,0,0 -o pair.hdf5"},
    .inputs = 2,
    .options = DC_COMMAND_OPTIONS(
        &dc_opt_output, &opt_scale_mass, &opt_scale_size, &opt_inclination, &opt_node, &opt_shift,
        &opt_boost, &opt_pericentre, &opt_eccentricity, &opt_separation, DC_PHYSICS_OPTIONS,
        &dc_opt_isolated, &dc_opt_external, DC_PARTICLE_INPUT_OPTIONS, DC_HOST_OPTIONS),
    .needs_output = true,
    .check_line = check_line,
    .run = run,
    .summarize = dc_summarize_physics,
};
