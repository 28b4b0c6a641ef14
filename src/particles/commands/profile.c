#include "io/report/stream.h"
#include "particles/clump.h"
#include "particles/commands/bodies.h"
#include "particles/shells.h"
#include "particles/structure.h"
#include "run/record.h"
#include "run/resources.h"

#include <inttypes.h>

static DC_DEFINE_OPTION(opt_centre, "Shells", "centre", DC_TEXT, "X,Y,Z",
                        "by default the density centre");
static DC_DEFINE_OPTION(opt_velocity, "Shells", "velocity", DC_TEXT, "VX,VY,VZ",
                        "that velocities are taken against; by default the core's");
static DC_DEFINE_OPTION(opt_radii, "Shells", "radii", DC_TEXT, "INNER,OUTER",
                        "the first and the last shell's outer edge; by default all bodies count");
static DC_DEFINE_OPTION(opt_shells, "Shells", "shells", DC_INTEGER, "N", "how many", "40",
                        .least = 2, .most = 10000);

/* By default the first shell ends at this share of the radius of a tenth of the mass. */
#define INNER_SHARE 0.2

/* Starts zeroed. */
typedef struct {
    dc_bodies bodies;
    dc_shells shells;
    double G;
} survey;

static dc_status read_line(dc_job *job, dc_shells *shells) {
    const char *output = dc_job_text(job, &dc_opt_output);
    double radii[2] = {0};
    if (output && !dc_has_extension(output, ".csv"))
        return dc_refuse(&job->team->error, "%s: a profile is written as .csv", output);
    DC_TRY(dc_job_reals(job, &opt_centre, shells->centre.x, 3));
    DC_TRY(dc_job_reals(job, &opt_velocity, shells->centre.v, 3));
    DC_TRY(dc_job_reals(job, &opt_radii, radii, 2));
    if (dc_job_has(job, &opt_radii) &&
        !(radii[0] > 0 && radii[1] > radii[0] && isfinite(radii[1] / radii[0])))
        return dc_refuse(&job->team->error,
                         "--radii needs an inner radius above 0, and a larger outer one");
    shells->inner = radii[0];
    shells->outer = radii[1];
    shells->count = (int)dc_job_integer(job, &opt_shells);
    return DC_OK;
}

static void write_rows(FILE *csv, const survey *survey, int type, const dc_shell *measured) {
    double inner = 0, enclosed = 0;
    for (const dc_shell *shell = measured; shell < measured + survey->shells.count; shell++) {
        const double outer = dc_shell_edge(&survey->shells, (int)(shell - measured));
        enclosed += shell->mass;
        const double values[] = {inner,
                                 outer,
                                 shell->mass / (4 * M_PI / 3 * (pow(outer, 3) - pow(inner, 3))),
                                 enclosed,
                                 sqrt(survey->G * enclosed / outer),
                                 shell->mean[0],
                                 shell->mean[2],
                                 shell->dispersion[0],
                                 shell->dispersion[1],
                                 shell->dispersion[2]};
        fprintf(csv, "%s,%" PRId64, type < 0 ? "all" : dc_word_printf("%d", type).text,
                shell->bodies);
        for (int i = 0; i < DC_COUNT(values); i++)
            fprintf(csv, ",%s", dc_say_real(values[i]).text);
        fputc('\n', csv);
        inner = outer;
    }
}

/* A single type would repeat the rows of all. */
static dc_status write_table(dc_team *team, FILE *csv, const void *context) {
    const survey *survey = context;
    const dc_particles *particles = &survey->bodies.particles;
    DC_SCOPED_ARENA(arena);
    dc_shell *measured =
        dc_arena_alloc(&arena, survey->shells.count, sizeof *measured, &team->error);
    int64_t present[DC_TYPES] = {0}, types = 0;
    for (int64_t body = 0; body < particles->own.count; body++)
        present[particles->type[body]] = 1;
    dc_team_allreduce_integers(team, DC_MAX, present, DC_TYPES);
    for (int type = 0; type < DC_TYPES; type++)
        types += present[type];
    fputs("type,bodies,inner,outer,density,enclosed_mass,circular_speed,mean_vr,mean_vphi,sigma_r,"
          "sigma_theta,sigma_phi\n",
          csv);
    for (int type = -1; type < DC_TYPES; type++) {
        if (type >= 0 && (!present[type] || types == 1))
            continue;
        DC_TRY(dc_measure_shells(team, particles, &survey->shells, type, measured));
        write_rows(csv, survey, type, measured);
    }
    return DC_OK;
}

static json_t *json_vector(const double vector[3]) {
    return json_pack("[o, o, o]", dc_json_real(vector[0]), dc_json_real(vector[1]),
                     dc_json_real(vector[2]));
}

static dc_status measure(dc_job *job, survey *survey) {
    dc_team *team = job->team;
    const dc_particles *particles = &survey->bodies.particles;
    dc_shells *shells = &survey->shells;
    dc_structure structure;
    const double mass = dc_bulk_motion(team, particles, (double[3]){0});
    DC_TRY(dc_structure_measure(team, particles, mass, &structure));
    if (!dc_job_has(job, &opt_centre))
        memcpy(shells->centre.x, structure.centre, sizeof structure.centre);
    const double farthest = mass > 0 ? dc_farthest_from(team, particles, shells->centre.x) : 0;
    if (!(farthest > 1e-100 && farthest < 1e100))
        return dc_refuse(&team->error,
                         "%s has no profile: its bodies have no mass, lie at one point, or lie "
                         "beyond 1e100",
                         job->invocation->input[0]);
    /* One heavy body may hold a tenth of the mass by itself. */
    const double core = fmax(structure.radius[0], 1e-6 * farthest);
    if (!dc_job_has(job, &opt_radii)) {
        shells->outer = farthest;
        shells->inner = INNER_SHARE * fmin(core, farthest);
    }
    dc_clump clump;
    DC_TRY(dc_find_clump(team, particles, survey->G, mass, shells->centre.x, farthest, &clump));
    if (clump.has_neighbour)
        dc_team_say(team, DC_NOTE,
                    "another system lies or moves to one side of this centre, so the bound mass is "
                    "that within %.4g",
                    clump.radius);
    if (!dc_job_has(job, &opt_velocity))
        memcpy(shells->centre.v, clump.velocity, sizeof clump.velocity);
    dc_json_set_real(job->result, "mass", mass);
    dc_json_set_real(job->result, "bound_mass", clump.mass);
    json_object_set_new(job->result, "centre", json_vector(shells->centre.x));
    json_object_set_new(job->result, "velocity", json_vector(shells->centre.v));
    return DC_OK;
}

static dc_status profile(dc_job *job, survey *survey) {
    const char *output = dc_job_text(job, &dc_opt_output);
    dc_bodies *bodies = &survey->bodies;
    DC_TRY(read_line(job, &survey->shells));
    if (output)
        DC_TRY(dc_job_check_output(job));
    DC_TRY(dc_bodies_open(job, bodies));
    DC_TRY(dc_bodies_check_physical(job, &bodies->source.header));
    dc_bodies_skip_extras(bodies);
    bodies->extra_body_bytes = DC_CLUMP_BODY_BYTES;
    DC_TRY(dc_job_check_memory(job, dc_bodies_need, bodies));
    DC_TRY(dc_bodies_read(job, bodies));
    DC_TRY(dc_bodies_check_physical(job, &bodies->particles.header));
    survey->G = bodies->particles.header.units.G;
    dc_json_set_real(job->options, "G", survey->G);
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    const double started = dc_now();
    dc_profile_enter(&job->team->profile, DC_PHASE_COMPUTE);
    DC_TRY(measure(job, survey));
    if (output)
        DC_TRY(dc_save_stream(job->team, output, write_table, survey));
    job->work_seconds = dc_now() - started;
    return DC_OK;
}

static dc_status run(dc_job *job) {
    survey survey = {0};
    const dc_status status = profile(job, &survey);
    dc_bodies_free(&survey.bodies);
    return status;
}

static dc_status check_line(dc_job *job) {
    return read_line(job, &(dc_shells){0});
}

const dc_command dc_profile_command = {
    .name = "profile",
    .usage = "IN [-o FILE.csv]",
    .summary = "find particles' bound mass, and their density and velocities by radius",
    .details = "FILE gets a row for each spherical shell: for all bodies, and then for each type.",
    .examples =
        {"distcompute profile king:20000 -o king.csv",
         "distcompute profile galaxy.dat --units gadget --radii 0.5,200 --shells 25 -o galaxy.csv"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &opt_centre, &opt_velocity, &opt_radii,
                                  &opt_shells, &dc_opt_units, &dc_opt_G, &dc_opt_isolated,
                                  DC_PARTICLE_INPUT_OPTIONS, DC_HOST_OPTIONS),
    .check_line = check_line,
    .run = run,
};
