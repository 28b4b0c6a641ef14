#include "particles/commands/combined_header.h"

#include "io/particles/writer.h"
#include "particles/commands/external.h"

/* Codes' values of G differ by less than this share. */
#define SAME_G 1e-3

static bool states_units(const dc_particle_header *header) {
    return !header->generated && header->units.G > 0;
}

static bool units_are_typed(const dc_job *job) {
    return dc_job_has(job, &dc_opt_units) || dc_job_has(job, &dc_opt_G);
}

static dc_units choose_units(const dc_job *job, const dc_particles inputs[2]) {
    dc_units units = states_units(&inputs[0].header)   ? inputs[0].header.units
                     : states_units(&inputs[1].header) ? inputs[1].header.units
                                                       : dc_units_named("nbody");
    if (dc_job_has(job, &dc_opt_units))
        units = dc_units_named(dc_job_text(job, &dc_opt_units));
    if (dc_job_has(job, &dc_opt_G))
        units.G = dc_job_real(job, &dc_opt_G);
    return units;
}

/* A model was made for G = 1, and faster bodies keep it in equilibrium under another. */
static dc_status convert(dc_job *job, const char *name, const dc_particle_header *header,
                         dc_units to, dc_conversion *conversion) {
    const dc_units from = header->units;
    *conversion = (dc_conversion){1, 1, header->generated ? sqrt(to.G) : 1};
    if (!states_units(header)) {
        if (header->generated || units_are_typed(job) || (to.G == 1 && !header->needs_G))
            return DC_OK;
        return dc_refuse(
            &job->team->error,
            "%s does not give its units; name them with --units, and the output is in those", name);
    }
    if (from.length_cm > 0 && to.length_cm > 0) {
        *conversion = (dc_conversion){from.mass_g / to.mass_g, from.length_cm / to.length_cm,
                                      from.velocity_cm_per_s / to.velocity_cm_per_s};
        if (conversion->mass != 1 || conversion->length != 1 || conversion->velocity != 1)
            dc_team_say(
                job->team, DC_NOTE,
                "%s has other units, so its masses, lengths and velocities are multiplied by "
                "%.6g, %.6g and %.6g",
                name, conversion->mass, conversion->length, conversion->velocity);
        const double own_G =
            from.G * conversion->length * pow(conversion->velocity, 2) / conversion->mass;
        if (fabs(own_G / to.G - 1) > SAME_G)
            dc_team_say(job->team, DC_WARNING,
                        "%s was made for G = %g in these units, so it loses any equilibrium under "
                        "the output's G = %g",
                        name, own_G, to.G);
    } else if (fabs(from.G / to.G - 1) > SAME_G) {
        return dc_refuse(
            &job->team->error,
            "%s has G = %g, and the output G = %g, with no scales to convert by; make it anew in "
            "the output's units, or name the ones that its numbers are in with convert --units",
            name, from.G, to.G);
    }
    return DC_OK;
}

/* Stored potentials are text in the input's units, which cannot be converted. */
static dc_status choose_potentials(dc_job *job, const dc_particles inputs[2],
                                   const dc_conversion conversions[2], dc_particle_header *header) {
    for (int i = 0; i < 2 && !dc_job_has(job, &dc_opt_external); i++) {
        const char *own = inputs[i].header.potentials;
        if (!*own)
            continue;
        if (conversions[i].mass != 1 || conversions[i].length != 1 ||
            (*header->potentials && strcmp(header->potentials, own) != 0))
            return dc_refuse(
                &job->team->error,
                "the external potentials of %s (%s) do not suit the other input; give the "
                "output's with --external, or --external none",
                job->invocation->input[i], own);
        memcpy(header->potentials, own, sizeof header->potentials);
    }
    DC_TRY(dc_surroundings_choose(job, header, &(dc_surroundings){0}));
    return dc_particles_check_potentials(dc_job_text(job, &dc_opt_output), header->potentials,
                                         &job->team->error);
}

static void choose_softening(dc_job *job, const dc_particle_header *a, const dc_particle_header *b,
                             dc_particle_header *header) {
    header->has_softening = a->has_softening && b->has_softening && a->kernel == b->kernel;
    header->kernel = header->has_softening ? a->kernel : DC_KERNEL_PLUMMER;
    if (!header->has_softening && (a->has_softening || b->has_softening) &&
        !dc_job_has(job, &dc_opt_softening))
        dc_team_say(job->team, DC_WARNING,
                    "%s, so the output has none; give --softening, here or to the run",
                    a->has_softening && b->has_softening
                        ? "the inputs' softenings have different kernels"
                        : "only one input has a softening");
}

dc_status dc_combine_headers(dc_job *job, const dc_particles inputs[2], dc_particle_header *header,
                             dc_conversion conversions[2]) {
    const dc_particle_header *a = &inputs[0].header, *b = &inputs[1].header;
    *header = (dc_particle_header){.total = a->total + b->total,
                                   .units = choose_units(job, inputs),
                                   .has_ids = a->has_ids || b->has_ids};
    double times[2];
    for (int i = 0; i < 2; i++) {
        const dc_particle_header *own = &inputs[i].header;
        const char *name = job->invocation->input[i];
        if (own->cosmology.comoving && !dc_job_has(job, &dc_opt_isolated))
            return dc_refuse(
                &job->team->error,
                "%s is a cosmological snapshot, with comoving values; --isolated takes "
                "them as they are stored",
                name);
        DC_TRY(convert(job, name, own, header->units, &conversions[i]));
        times[i] = own->time * conversions[i].length / conversions[i].velocity;
        if (*own->unread)
            dc_append_item(header->unread, sizeof header->unread, own->unread);
    }
    header->time = times[0] == times[1] ? times[0] : 0;
    if (times[0] != times[1])
        dc_team_say(job->team, DC_NOTE, "the inputs have different times, so the output's is 0");
    choose_softening(job, a, b, header);
    return choose_potentials(job, inputs, conversions, header);
}
