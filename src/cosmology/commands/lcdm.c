#include "cosmology/commands/lcdm.h"

#include "cosmology/lagrangian.h"
#include "io/particles/generate.h"
#include "io/particles/generator_name.h"
#include "kernels/mesh/periodic.h"
#include "mesh/mesh.h"
#include "run/record.h"

#include <inttypes.h>
#include <unistd.h>

#define SECTION "Initial conditions"

/* The defaults are those of Planck 2018, with BAO. */
DC_DEFINE_OPTION(dc_opt_box_side, "Periodic box", "box", DC_POSITIVE, "SIDE",
                 "in the input's units, and for lcdm:N in Mpc/h");
DC_DEFINE_OPTION(dc_opt_redshift, SECTION, "redshift", DC_REAL, "Z",
                 "of lcdm:N, or of a run's input that lacks it", "49");
DC_DEFINE_OPTION(dc_opt_omega_matter, SECTION, "omega-matter", DC_POSITIVE, "OMEGA",
                 "today, with the baryons", "0.3111");
DC_DEFINE_OPTION(dc_opt_omega_lambda, SECTION, "omega-lambda", DC_REAL, "OMEGA",
                 "today; by default the universe is flat");
DC_DEFINE_OPTION(dc_opt_omega_baryon, SECTION, "omega-baryon", DC_POSITIVE, "OMEGA",
                 "for Eisenstein and Hu's formula", "0.049");
DC_DEFINE_OPTION(dc_opt_hubble, SECTION, "hubble", DC_POSITIVE, "H", "in 100 km/s/Mpc", "0.6766");
DC_DEFINE_OPTION(dc_opt_sigma8, SECTION, "sigma8", DC_POSITIVE, "SIGMA",
                 "today; by default a table's own, else 0.8102");
DC_DEFINE_OPTION(dc_opt_spectral_index, SECTION, "spectral-index", DC_POSITIVE, "N",
                 "for Eisenstein and Hu's formula", "0.9665");
DC_DEFINE_OPTION(dc_opt_power_table, SECTION, "power", DC_TEXT, "FILE",
                 "k in h/Mpc, and today's linear power in (Mpc/h)^3", .traits = DC_INPUT_FILE);

#define USUAL_SIGMA8 0.8102

/* Above this root mean square of the contrast, orbits begin to cross. */
#define MOST_CONTRAST 0.5

typedef struct {
    dc_lagrangian start;
    dc_units units;
    double per_mpc; /* the file's units of length in one Mpc/h */
    bool single;    /* by its name */
    bool rounded;   /* to single precision, here or in the output */
} lcdm;

bool dc_job_has_lcdm(const dc_job *job) {
    const char *name = job->invocation->input[0];
    return !job->invocation->held && dc_is_lcdm(name) && access(name, F_OK);
}

static dc_status read_name(dc_job *job, lcdm *lcdm) {
    static const dc_generator_parameter none[DC_MOST_GENERATOR_PARAMETERS];
    const char *text = job->invocation->input[0];
    dc_error *error = &job->team->error;
    dc_generator_name name;
    DC_TRY(dc_generator_name_parse(text, 1, none, false, &name, error));
    if (name.count > DC_MOST_BODIES)
        return dc_refuse(error, "%s: the limit is %" PRId64 " bodies", text, DC_MOST_BODIES);
    const int64_t n = dc_max(3, llrint(cbrt((double)name.count)));
    if (n * n * n != name.count)
        return dc_refuse(error,
                         "%s: the number of bodies must be a cube from 27 up; the nearest is "
                         "lcdm:%" PRId64 ", with %" PRId64 " along each side",
                         text, n * n * n, n);
    if (!dc_job_has(job, &dc_opt_box_side))
        return dc_refuse(error, "%s needs a box; add its side in Mpc/h, as in --box 100", text);
    lcdm->start.size = n;
    lcdm->single = name.single;
    lcdm->rounded = name.single || dc_job_precision(job) == DC_SINGLE;
    return DC_OK;
}

static dc_status check_range(dc_job *job, const dc_option *option, double value, double least,
                             double most, const char *hint) {
    if (value >= least && value <= most)
        return DC_OK;
    return dc_refuse(&job->team->error, "--%s is %g, and lcdm:N models from %g to %g%s",
                     option->name, value, least, most, hint);
}

static dc_status take(dc_job *job, const dc_option *option, double least, double most,
                      const char *hint, double *value) {
    *value = dc_job_real(job, option);
    return check_range(job, option, *value, least, most, hint);
}

static dc_status read_universe(dc_job *job, dc_linear_power *power) {
    dc_universe *universe = &power->universe;
    DC_TRY(take(job, &dc_opt_omega_matter, 0.01, 3, "", &universe->omega_matter));
    DC_TRY(take(job, &dc_opt_hubble, 0.1, 2, "; it is h, as in 0.7", &universe->hubble));
    universe->omega_lambda = dc_job_has(job, &dc_opt_omega_lambda)
                                 ? dc_job_real(job, &dc_opt_omega_lambda)
                                 : 1 - universe->omega_matter;
    DC_TRY(check_range(job, &dc_opt_omega_lambda, universe->omega_lambda, 0, 3,
                       "; by default it is 1 less --omega-matter"));
    if (!dc_has_big_bang(universe))
        return dc_refuse(&job->team->error,
                         "with --omega-matter %g and --omega-lambda %g the expansion halts in the "
                         "past, which lcdm:N does not model; lower --omega-lambda",
                         universe->omega_matter, universe->omega_lambda);
    if (dc_job_has(job, &dc_opt_sigma8))
        DC_TRY(take(job, &dc_opt_sigma8, 1e-12, 10, "", &(double){0}));
    if (dc_job_has(job, &dc_opt_power_table))
        return dc_job_refuse_options(job, DC_OPTIONS(&dc_opt_omega_baryon, &dc_opt_spectral_index),
                                     "takes its spectrum from --power");
    DC_TRY(dc_job_refuse_options(job,
                                 DC_OPTIONS(&dc_opt_columns, &dc_opt_missing, DC_LAYOUT_OPTIONS),
                                 "reads no table without --power"));
    DC_TRY(take(job, &dc_opt_spectral_index, 0.1, 2, "", &power->index));
    return take(job, &dc_opt_omega_baryon, 1e-6, universe->omega_matter,
                ", which is --omega-matter", &universe->omega_baryon);
}

static dc_status read_line(dc_job *job, lcdm *lcdm) {
    const char *units = dc_job_text(job, &dc_opt_units);
    double redshift;
    DC_TRY(read_name(job, lcdm));
    DC_TRY(dc_job_refuse_options(job, DC_OPTIONS(&dc_opt_G, &dc_opt_epoch),
                                 "is made in GADGET's units"));
    if (units && strcmp(units, "gadget") != 0)
        return dc_refuse(&job->team->error,
                         "lcdm:N is made in Mpc/h, or with --units gadget in kpc/h, and not in %s",
                         units);
    lcdm->per_mpc = units ? 1000 : 1;
    lcdm->units = dc_units_named("gadget");
    if (!units)
        lcdm->units = dc_units_from_scales(1000 * lcdm->units.length_cm, lcdm->units.mass_g,
                                           lcdm->units.velocity_cm_per_s);
    DC_TRY(take(job, &dc_opt_box_side, 1e-3, 2e4, " Mpc/h", &lcdm->start.side));
    DC_TRY(take(job, &dc_opt_redshift, 0, 1000, ", as it has no radiation", &redshift));
    lcdm->start.scale_factor = 1 / (1 + redshift);
    lcdm->start.seed = (uint64_t)dc_job_integer(job, &dc_opt_seed);
    return read_universe(job, &lcdm->start.power);
}

dc_status dc_lcdm_check_line(dc_job *job) {
    if (dc_job_has_lcdm(job))
        return read_line(job, &(lcdm){0});
    return dc_job_refuse_options(job, DC_OPTIONS(DC_UNIVERSE_OPTIONS), "is not lcdm:N");
}

static dc_status read_table(dc_job *job, dc_lagrangian *start, dc_arena *arena) {
    const char *path = dc_job_text(job, &dc_opt_power_table);
    const dc_linear_power *power = &start->power;
    DC_TRY(dc_power_read(job->team, dc_job_array_request(job, path), &start->power, arena));
    const double first = power->table[0][0], last = power->table[power->rows - 1][0];
    if (!dc_power_covers(power, 2 * M_PI / start->side, dc_lagrangian_reach(start)))
        return dc_refuse(
            &job->team->error,
            "%s covers k from %g to %g h/Mpc, and this box and mesh need %.4g to %.4g; "
            "extend the table",
            path, first, last, 2 * M_PI / start->side, dc_lagrangian_reach(start));
    if (dc_job_has(job, &dc_opt_sigma8) && !dc_power_covers(power, DC_SIGMA8_LOW, DC_SIGMA8_HIGH))
        return dc_refuse(&job->team->error,
                         "%s covers k from %g to %g h/Mpc, and --sigma8 needs %g to %g; extend the "
                         "table",
                         path, first, last, DC_SIGMA8_LOW, DC_SIGMA8_HIGH);
    return DC_OK;
}

static void normalise(dc_job *job, dc_linear_power *power) {
    power->factor = 1;
    if (!dc_power_covers(power, DC_SIGMA8_LOW, DC_SIGMA8_HIGH))
        return;
    const double own = dc_power_sigma8(power);
    const bool given = dc_job_has(job, &dc_opt_sigma8);
    const double sigma8 = given         ? dc_job_real(job, &dc_opt_sigma8)
                          : power->rows ? own
                                        : USUAL_SIGMA8;
    if (!given && (sigma8 < 0.4 || sigma8 > 1.6))
        dc_team_say(job->team, DC_WARNING,
                    "%s has a sigma8 of %.3g; --power takes it as the power at redshift 0, in "
                    "(Mpc/h)^3",
                    dc_job_text(job, &dc_opt_power_table), sigma8);
    power->factor = pow(sigma8 / own, 2);
    dc_json_set_real(job->result, "sigma8", sigma8);
}

static void generate(dc_team *team, dc_particle_source *source, dc_particles *particles) {
    const lcdm *lcdm = source->state;
    const dc_cosmology *cosmology = &source->header.cosmology;
    const double side = cosmology->box_size, root = sqrt(lcdm->start.scale_factor);
    const double density =
        cosmology->omega_matter * 3 * pow(cosmology->hubble, 2) / (8 * M_PI * lcdm->units.G);
    const double mass = density * pow(side, 3) / (double)source->header.total;
    double contrast;
    if (dc_lagrangian_displace(team, &lcdm->start, particles, &contrast))
        return;
    if (contrast > MOST_CONTRAST)
        dc_team_say(team, DC_WARNING,
                    "the density contrast of %s is %.2g on the lattice's scale, where perturbation "
                    "theory needs it well below 1; raise --redshift",
                    source->request.name, contrast);
#pragma omp parallel for
    for (int64_t i = 0; i < 3 * particles->own.count; i++) {
        double x = dc_periodic_wrap(particles->position[i] * lcdm->per_mpc, side);
        const double v = particles->velocity[i] / root;
        x = lcdm->rounded && (float)x >= side ? 0 : x;
        particles->position[i] = lcdm->single ? (float)x : x;
        particles->velocity[i] = lcdm->single ? (float)v : v;
    }
    for (int64_t i = 0; i < particles->own.count; i++)
        particles->mass[i] = lcdm->single ? (float)mass : mass;
}

static dc_particle_header header_of(const dc_job *job, const lcdm *lcdm) {
    const dc_lagrangian *start = &lcdm->start;
    const dc_universe *universe = &start->power.universe;
    return (dc_particle_header){.total = start->size * start->size * start->size,
                                .time = start->scale_factor,
                                .units = lcdm->units,
                                .generated = true,
                                .has_ids = true,
                                .cosmology = {.comoving = DC_COMOVING_GADGET,
                                              .redshift = dc_job_real(job, &dc_opt_redshift),
                                              .box_size = start->side * lcdm->per_mpc,
                                              .omega_matter = universe->omega_matter,
                                              .omega_lambda = universe->omega_lambda,
                                              .omega_baryon = universe->omega_baryon,
                                              .hubble_param = universe->hubble,
                                              .hubble = 100 / lcdm->per_mpc}};
}

dc_status dc_lcdm_or_bodies_open(dc_job *job, dc_bodies *bodies) {
    if (!dc_job_has_lcdm(job)) {
        DC_TRY(dc_lcdm_check_line(job));
        return dc_bodies_open(job, bodies);
    }
    dc_particle_source *source = &bodies->source;
    lcdm *lcdm = source->state = dc_arena_alloc(&source->arena, 1, sizeof *lcdm, &job->team->error);
    DC_TRY(dc_team_agree(job->team));
    dc_lagrangian *start = &lcdm->start;
    DC_TRY(dc_bodies_check_line(job));
    DC_TRY(read_line(job, lcdm));
    DC_TRY(dc_mesh_check_library(job->team));
    dc_profile_enter(&job->team->profile, DC_PHASE_READ);
    if (dc_job_has(job, &dc_opt_power_table))
        DC_TRY(read_table(job, start, &source->arena));
    start->growth = dc_growth_at(&start->power.universe, start->scale_factor);
    source->request.name = job->invocation->input[0];
    source->header = header_of(job, lcdm);
    source->read = generate;
    bodies->extra_body_bytes += DC_LAGRANGIAN_BODY_BYTES;
    dc_json_set_integer(job->result, "bodies", source->header.total);
    dc_json_set_real(job->options, "omega-lambda", start->power.universe.omega_lambda);
    json_object_set_new(job->result, "length_unit",
                        json_string(lcdm->per_mpc > 1 ? "kpc/h" : "Mpc/h"));
    normalise(job, &start->power);
    dc_json_set_real(job->result, "growth_factor", start->growth.first);
    dc_json_set_real(job->result, "growth_rate", start->growth.first_rate);
    return DC_OK;
}
