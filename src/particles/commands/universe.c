#include "particles/commands/universe.h"

#include "io/particles/conventions.h"
#include "options/groups.h"
#include "particles/totals.h"

/* The bodies' mean density may differ by this share from that of the cosmology, as in GADGET. */
#define DENSITY_TOLERANCE 0.01

static const char *input_of(const dc_job *job) {
    return job->invocation->input[0];
}

static double mean_density(dc_team *team, const dc_particles *particles) {
    return dc_total_mass(team, particles) / pow(particles->header.cosmology.box_size, 3);
}

/* A typed number outranks the input's own. */
static void take(dc_job *job, const dc_option *option, bool known, double *value) {
    if (!dc_job_has(job, option))
        return;
    if (known && fabs(dc_job_real(job, option) - *value) > 1e-6 * fabs(*value))
        dc_team_say(job->team, DC_WARNING,
                    "%s has %g where --%s %s replaces it; no value is rescaled", input_of(job),
                    *value, option->name, dc_job_text(job, option));
    *value = dc_job_real(job, option);
}

static void take_redshift(dc_job *job, dc_particle_header *header) {
    dc_cosmology *cosmology = &header->cosmology;
    if (cosmology->comoving == DC_COMOVING_TIPSY)
        cosmology->redshift = 1 / header->time - 1;
    take(job, &dc_opt_redshift, cosmology->comoving || cosmology->redshift > 0,
         &cosmology->redshift);
    header->time = 1 / (1 + cosmology->redshift);
}

/* A Tipsy file holds none of it, but its bodies' mass is Omega0. */
dc_status dc_universe_take_options(dc_job *job, dc_particles *particles) {
    dc_cosmology *cosmology = &particles->header.cosmology;
    const dc_option *typed = dc_job_first_given(job, DC_OPTIONS(DC_PARAMETER_OPTIONS));
    const bool known = cosmology->omega_matter > 0;
    if (dc_job_has(job, &dc_opt_isolated))
        dc_cosmology_isolate(cosmology);
    if (dc_job_has_lcdm(job))
        return DC_OK;
    take(job, &dc_opt_box_side, cosmology->comoving && cosmology->box_size > 0,
         &cosmology->box_size);
    if (!cosmology->comoving && typed && typed != &dc_opt_omega_matter)
        return dc_refuse(
            &job->team->error,
            "%s is not comoving, so --%s does nothing; --omega-matter makes it so, with "
            "its time as the scale factor",
            input_of(job), typed->name);
    if (dc_job_has(job, &dc_opt_redshift))
        take_redshift(job, &particles->header);
    if (!cosmology->comoving && typed)
        cosmology->comoving = DC_COMOVING_GADGET;
    take(job, &dc_opt_omega_matter, known, &cosmology->omega_matter);
    if (!known && cosmology->omega_matter > 0 && cosmology->omega_lambda == 0)
        cosmology->omega_lambda = 1 - cosmology->omega_matter;
    take(job, &dc_opt_omega_lambda, known, &cosmology->omega_lambda);
    take(job, &dc_opt_hubble, cosmology->hubble_param > 0 && cosmology->hubble_param != 1,
         &cosmology->hubble_param);
    if (cosmology->comoving == DC_COMOVING_SWIFT && !(cosmology->hubble_param > 0))
        return dc_refuse(&job->team->error,
                         "%s is comoving, and its cosmology lacks h; add --hubble", input_of(job));
    return DC_OK;
}

/* A G that is just that of GADGET's units names them too. */
static dc_status infer_units(dc_job *job, dc_particle_header *header, double density) {
    const double omega_matter = header->cosmology.omega_matter, G = header->units.G;
    const dc_units fitting = dc_units_by_density(omega_matter, density);
    const bool unnamed = !(header->units.length_cm > 0);
    /* G is 1 in any table that states none. A run's snapshot has its H0. */
    if (G == 1 && unnamed && fitting.G > 0 && !(header->cosmology.hubble > 0) &&
        !dc_job_first_given(job, DC_OPTIONS(&dc_opt_G, &dc_opt_units)))
        return dc_refuse(&job->team->error,
                         "%s has G = 1, but the density of GADGET's units; add --G %.6g if its "
                         "velocities are in km/s, or else --G 1",
                         input_of(job), fitting.G);
    if (G == 0)
        header->units = fitting;
    else if (unnamed && fabs(fitting.G / G - 1) <= DENSITY_TOLERANCE) {
        header->units = fitting;
        header->units.G = G;
    }
    if (header->units.G > 0)
        return DC_OK;
    if (!(omega_matter > 0))
        return dc_refuse(
            &job->team->error,
            "%s is comoving, and gives neither its units nor its cosmology; add "
            "--omega-matter, from which its density tells kpc/h from Mpc/h, or --units",
            input_of(job));
    return dc_refuse(&job->team->error,
                     "%s does not give its units, and its density fits an Omega of %g neither in "
                     "kpc/h nor in Mpc/h, with 1e10 solar masses / h; check that its lengths and "
                     "masses have those units, h included, or add --units or --G",
                     input_of(job), omega_matter);
}

static dc_status find_expansion(dc_job *job, dc_particle_header *header, double density,
                                dc_expansion *expansion) {
    dc_cosmology *cosmology = &header->cosmology;
    dc_error *error = &job->team->error;
    if (!(cosmology->omega_matter > 0))
        return dc_refuse(error,
                         "%s is comoving, and its cosmology is missing; add --omega-matter, and "
                         "--omega-lambda unless it is flat, or --isolated for no expansion",
                         input_of(job));
    if (cosmology->unmodelled)
        return dc_refuse(
            error,
            "the cosmology of %s has %s, and nbody models only matter, curvature and a "
            "cosmological constant",
            input_of(job), dc_unmodelled_name(cosmology->unmodelled));
    const bool stated = cosmology->hubble > 0 || header->units.length_cm > 0;
    cosmology->hubble = dc_hubble_in_units(header, density);
    if (!stated)
        dc_team_say(job->team, DC_WARNING,
                    "%s has no known units, so H0 is %g, which gives its bodies their Omega with G "
                    "= %g; its velocities must be in those units",
                    input_of(job), cosmology->hubble, header->units.G);
    const double omega = dc_omega_of(density, header->units.G, cosmology->hubble);
    if (!(fabs(omega / cosmology->omega_matter - 1) <= DENSITY_TOLERANCE))
        return dc_refuse(
            error,
            "the comoving bodies of %s have an Omega of %.4g in their box, and its cosmology has "
            "%g in matter; check --units, --box and --omega-matter, or use --isolated",
            input_of(job), omega, cosmology->omega_matter);
    if (!(cosmology->hubble_param > 0))
        dc_team_say(job->team, DC_WARNING,
                    "%s gives no h, so the snapshots will say h = 1, and their readers will show "
                    "Mpc/h as Mpc; add --hubble, which changes no motion",
                    input_of(job));
    *expansion = (dc_expansion){
        {cosmology->omega_matter, cosmology->omega_lambda}, cosmology->hubble, header->time};
    return DC_OK;
}

/* Forces alone need no cosmology, but wrong units spoil them too. A part of a snapshot has less. */
static void warn_of_density(dc_job *job, const dc_particle_header *header, double density) {
    const double stated = header->cosmology.omega_matter;
    if (!(stated > 0))
        return;
    const double omega = dc_omega_of(density, header->units.G, dc_hubble_in_units(header, density));
    if (!(fabs(omega / stated - 1) <= DENSITY_TOLERANCE))
        dc_team_say(job->team, DC_WARNING,
                    "the comoving bodies of %s have an Omega of %.4g, and its cosmology has %g in "
                    "matter; check its units and its box",
                    input_of(job), omega, stated);
}

dc_status dc_universe_weigh(dc_job *job, dc_particles *particles, dc_expansion *expansion) {
    dc_particle_header *header = &particles->header;
    const double density = mean_density(job->team, particles);
    DC_TRY(infer_units(job, header, density));
    if (expansion)
        return find_expansion(job, header, density, expansion);
    warn_of_density(job, header, density);
    return DC_OK;
}

bool dc_universe_may_hide(const dc_job *job, const dc_cosmology *cosmology) {
    return !dc_job_has(job, &dc_opt_isolated) && !cosmology->flagged && cosmology->box_size > 0 &&
           cosmology->omega_matter > 0;
}

/* Writers of initial conditions often leave the time or the redshift at 0, so the header looks
 * isolated. Bodies that fill its box with just its Omega are no accident, though. */
dc_status dc_universe_refuse_hidden(dc_job *job, const dc_particles *particles) {
    const dc_particle_header *header = &particles->header;
    const dc_cosmology *cosmology = &header->cosmology;
    if (!dc_universe_may_hide(job, cosmology) ||
        dc_units_by_density(cosmology->omega_matter, mean_density(job->team, particles)).G == 0)
        return DC_OK;
    return dc_refuse(&job->team->error,
                     "%s has the density of a cosmological box, but its header does not make it "
                     "comoving, with a Time of %g at a Redshift of %g; add --box %s --omega-matter "
                     "%s %s, or --isolated",
                     input_of(job), header->time, cosmology->redshift,
                     dc_say_real(cosmology->box_size).text,
                     dc_say_real(cosmology->omega_matter).text,
                     header->time > 0 && header->time <= 1 ? "to take that time as the scale factor"
                                                           : "and its --redshift");
}
