#include "particles/commands/periodic.h"

#include "base/checksum.h"
#include "base/passes.h"
#include "cosmology/commands/box.h"
#include "io/particles/conventions.h"
#include "kernels/mesh/periodic.h"
#include "particles/commands/gravity.h"
#include "particles/commands/periodic_softening.h"
#include "particles/commands/universe.h"
#include "run/record.h"

#define POWER_OPTIONS                                                                              \
    &dc_opt_omega_baryon, &dc_opt_sigma8, &dc_opt_spectral_index, &dc_opt_power_table

#define FIRST_SCALE_FACTOR 1e-4
#define LAST_SCALE_FACTOR 100

static const char *input_of(const dc_job *job) {
    return job->invocation->input[0];
}

static dc_status refuse_beside_box(dc_job *job) {
    dc_error *error = &job->team->error;
    const dc_option *given = dc_job_first_given(job, DC_OPTIONS(DC_EXTERNAL_OPTIONS));
    if (given &&
        strcmp(dc_job_text(job, &dc_opt_external) ? dc_job_text(job, &dc_opt_external) : "",
               "none") == 0)
        given = dc_job_first_given(job, DC_OPTIONS(&dc_opt_shift, &dc_opt_boost));
    if (given)
        return dc_refuse(error, "--%s does not go with a periodic box", given->name);
    if (!strcmp(dc_job_text(job, &dc_opt_integrator), "hermite"))
        return dc_refuse(error,
                         "--integrator hermite does not go with a periodic box; leave it out");
    if (!strcmp(dc_job_text(job, &dc_opt_method), "direct"))
        return dc_refuse(error,
                         "a periodic box needs the tree and its mesh; leave out --method direct");
    return DC_OK;
}

dc_status dc_periodic_check_line(dc_job *job) {
    dc_error *error = &job->team->error;
    const dc_option *universe = dc_job_first_given(job, DC_OPTIONS(DC_PARAMETER_OPTIONS));
    if (dc_job_has(job, &dc_opt_box_side))
        DC_TRY(refuse_beside_box(job));
    if (dc_job_has_lcdm(job))
        return dc_lcdm_check_line(job);
    DC_TRY(dc_job_refuse_options(job, DC_OPTIONS(POWER_OPTIONS), "is not lcdm:N"));
    if (universe && dc_job_has(job, &dc_opt_isolated))
        return dc_refuse(error, "--%s does nothing beside --isolated, which has no expansion",
                         universe->name);
    if (dc_job_real(job, &dc_opt_hubble) < 0.1 || dc_job_real(job, &dc_opt_hubble) > 2)
        return dc_refuse(error, "--hubble must be from 0.1 to 2, not %s; it is h, as in 0.7",
                         dc_job_text(job, &dc_opt_hubble));
    return DC_OK;
}

/* The defaults of lcdm:N count for no other input. */
static void forget_defaults(dc_job *job) {
    for (dc_option_list option = DC_OPTIONS(DC_PARAMETER_OPTIONS, POWER_OPTIONS); *option; option++)
        if (!dc_job_has(job, *option))
            json_object_del(job->options, (*option)->name);
}

static dc_status check_open(dc_job *job, const dc_particle_header *header) {
    const dc_option *universe = dc_job_first_given(job, DC_OPTIONS(DC_PARAMETER_OPTIONS));
    const dc_comoving comoving =
        dc_job_has(job, &dc_opt_isolated) ? DC_NOT_COMOVING : header->cosmology.comoving;
    if (comoving)
        return dc_refuse(
            &job->team->error,
            "%s is a cosmological snapshot, with comoving values%s, and gives no "
            "periodic box; add its side with --box%s, or --isolated to take the stored "
            "values as they are, as an isolated system",
            input_of(job),
            comoving == DC_COMOVING_TIPSY
                ? ", to judge by its time and by the unit cube that it fills"
                : "",
            comoving == DC_COMOVING_TIPSY ? " in Mpc/h" : "");
    if (universe)
        return dc_refuse(&job->team->error, "--%s needs a periodic box; add its side with --box",
                         universe->name);
    return DC_OK;
}

dc_status dc_periodic_open(dc_job *job, dc_periodic *periodic, dc_bodies *bodies, bool moves) {
    DC_TRY(dc_periodic_check_line(job));
    if (dc_job_has_lcdm(job)) {
        const int64_t beside = bodies->extra_body_bytes;
        DC_TRY(dc_lcdm_or_bodies_open(job, bodies));
        bodies->extra_body_bytes = beside; /* its meshes are freed before the larger tree is made */
    } else {
        DC_TRY(dc_bodies_open(job, bodies));
        forget_defaults(job);
    }
    dc_particle_header *header = &bodies->source.header;
    const dc_cosmology *cosmology = &header->cosmology;
    const bool stated =
        !dc_job_has(job, &dc_opt_isolated) && (cosmology->comoving || cosmology->periodic);
    *periodic = (dc_periodic){
        .on = dc_job_has(job, &dc_opt_box_side) || (stated && cosmology->box_size > 0),
        .own_plummer = header->has_softening && header->kernel == DC_KERNEL_PLUMMER};
    periodic->expands = moves && periodic->on;
    if ((stated || periodic->on) && strstr(header->unread, DC_NO_CUBE))
        return dc_refuse(&job->team->error,
                         "%s has " DC_NO_CUBE ", and periodic gravity takes only cubes",
                         input_of(job));
    if (!periodic->on) {
        DC_TRY(check_open(job, header));
        return dc_universe_may_hide(job, cosmology) ? DC_OK : dc_bodies_check_G(job, header);
    }
    if (*header->potentials && !dc_job_has(job, &dc_opt_external))
        return dc_refuse(&job->team->error,
                         "%s has external potentials, which do not go with a periodic box; "
                         "--external none drops them",
                         input_of(job));
    return refuse_beside_box(job);
}

static dc_status check_box(dc_job *job, const dc_particles *particles) {
    const dc_particle_header *header = &particles->header;
    const double side = header->cosmology.box_size;
    if (!(side >= 1e-30 && side <= 1e30))
        return dc_refuse(&job->team->error, "%s: the box is %g, and must be from 1e-30 to 1e30",
                         input_of(job), side);
    if (header->cosmology.comoving &&
        !(header->time >= FIRST_SCALE_FACTOR && header->time <= LAST_SCALE_FACTOR))
        return dc_refuse(&job->team->error,
                         "%s is taken as comoving, and its scale factor is %g; it must be from %g "
                         "to %d, and is the input's time, unless --redshift sets it",
                         input_of(job), header->time, FIRST_SCALE_FACTOR, LAST_SCALE_FACTOR);
    return DC_OK;
}

static dc_status wrap(dc_job *job, dc_particles *particles) {
    const double side = particles->header.cosmology.box_size;
    double farthest = 0;
#pragma omp parallel for reduction(max : farthest) if (particles->own.count > DC_THREADED_ITEMS)
    for (int64_t i = 0; i < 3 * particles->own.count; i++) {
        farthest = fmax(farthest, fabs(particles->position[i]));
        particles->position[i] = dc_periodic_wrap(particles->position[i], side);
    }
    farthest = dc_team_allreduce_real(job->team, DC_MAX, farthest);
    DC_TRY(dc_box_check_reach(job, &particles->header, farthest, side));
    if (farthest > 2 * side)
        dc_team_say(
            job->team, DC_WARNING,
            "the bodies of %s reach to %g, and are wrapped into a box of %g; are both in one unit?",
            input_of(job), farthest, side);
    return DC_OK;
}

static void report(dc_job *job, const dc_periodic *periodic, const dc_particle_header *header) {
    const dc_cosmology *cosmology = &header->cosmology;
    dc_json_set_real(job->options, "G", header->units.G);
    dc_json_set_real(job->result, "box", cosmology->box_size);
    if (!periodic->expands)
        return;
    dc_json_set_real(job->result, "omega_matter", cosmology->omega_matter);
    dc_json_set_real(job->result, "omega_lambda", cosmology->omega_lambda);
}

dc_status dc_periodic_settle(dc_job *job, dc_periodic *periodic, dc_particles *particles) {
    dc_particle_header *header = &particles->header;
    dc_cosmology *cosmology = &header->cosmology;
    cosmology->periodic = periodic->on;
    if (!periodic->on) {
        DC_TRY(check_open(job, header));
        DC_TRY(dc_universe_refuse_hidden(job, particles));
        return dc_bodies_check_G(job, header);
    }
    DC_TRY(dc_universe_take_options(job, particles));
    periodic->expands &= cosmology->comoving != DC_NOT_COMOVING;
    dc_adopt_gadget_conventions(particles);
    DC_TRY(check_box(job, particles));
    DC_TRY(cosmology->comoving
               ? dc_universe_weigh(job, particles, periodic->expands ? &periodic->expansion : NULL)
               : dc_bodies_check_G(job, header));
    DC_TRY(dc_periodic_soften(job, periodic, particles));
    DC_TRY(wrap(job, particles));
    report(job, periodic, header);
    return DC_OK;
}

dc_status dc_periodic_check_until(dc_job *job, const dc_periodic *periodic, double until) {
    const double start = periodic->expansion.start;
    if (!periodic->expands)
        return DC_OK;
    if (until < start)
        return dc_refuse(&job->team->error,
                         "--until %g lies before the input's time, %g; in a comoving run both are "
                         "scale factors, 1 / (1 + z), so today is 1",
                         until, start);
    if (until > 1 && until <= LAST_SCALE_FACTOR && start < 1)
        dc_team_say(job->team, DC_WARNING,
                    "--until %g is a scale factor, in the future; a redshift of %g is --until %.4g",
                    until, until, 1 / (1 + until));
    return DC_OK;
}

dc_status dc_periodic_check_end(dc_job *job, const dc_periodic *periodic, double end) {
    const dc_universe *universe = &periodic->expansion.universe;
    if (periodic->expands && end > LAST_SCALE_FACTOR)
        return dc_refuse(
            &job->team->error,
            "in a comoving run the time is the scale factor, which is 1 today; it may go "
            "up to %d, not %g",
            LAST_SCALE_FACTOR, end);
    if (periodic->expands && !dc_expands_until(&periodic->expansion, end))
        return dc_refuse(
            &job->team->error,
            "with an Omega of %g in matter and %g in Lambda, the expansion halts before a "
            "scale factor of %g, which nbody does not model",
            universe->omega_matter, universe->omega_lambda, end);
    return DC_OK;
}

void dc_periodic_fix(const dc_job *job, const dc_periodic *periodic,
                     const dc_particle_header *header, dc_state *state) {
    const dc_expansion *expansion = &periodic->expansion;
    const struct {
        const char *name;
        double value;
        bool counts;
    } numbers[] = {{"--box", header->cosmology.box_size, periodic->on},
                   {"--omega-matter", expansion->universe.omega_matter, periodic->expands},
                   {"--omega-lambda", expansion->universe.omega_lambda, periodic->expands},
                   {"--hubble", header->cosmology.hubble_param, periodic->expands}};
    for (int i = 0; i < DC_COUNT(numbers); i++)
        dc_state_fix_text(state, numbers[i].name,
                          numbers[i].counts ? dc_say_real(numbers[i].value).text : "");
    dc_periodic_fix_softening(header, state);
    if (!dc_job_has_lcdm(job))
        return;
    char line[DC_SHOWN_SIZE] = "";
    for (dc_option_list option = DC_OPTIONS(&dc_opt_redshift, POWER_OPTIONS); *option; option++)
        if (dc_job_text(job, *option))
            dc_append(line, sizeof line, "%s--%s %s", *line ? " " : "", (*option)->name,
                      *option == &dc_opt_power_table ? "FILE"
                                                     : dc_say_real(dc_job_real(job, *option)).text);
    dc_state_fix_data(state, "the start of lcdm:N", line, dc_hash(line, (int64_t)strlen(line), 0));
}
