#include "options/bodies.h"

#include "base/words.h"
#include "run/record.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

DC_DEFINE_OPTION(dc_opt_units, "Gravity", "units", DC_CHOICE, "NAME",
                 "the input's units, which set G", .choices = dc_unit_names);
DC_DEFINE_OPTION(dc_opt_G, "Gravity", "G", DC_POSITIVE, "VALUE",
                 "the gravitational constant; overrides --units");
DC_DEFINE_OPTION(dc_opt_softening, "Gravity", "softening", DC_TEXT, "EPS",
                 "one length, or by type as in 1=0.4,2=0.1");
DC_DEFINE_OPTION(dc_opt_softening_kernel, "Gravity", "softening-kernel", DC_CHOICE, "NAME",
                 "by default that of the file's lengths, else plummer", .choices = dc_kernel_names);
DC_DEFINE_OPTION(dc_opt_isolated, "Gravity", "isolated", DC_FLAG, NULL,
                 "take a comoving snapshot's values as they are stored");

static dc_tokens items_of(const char *list) {
    return dc_tokens_of(dc_span_of(list), ',');
}

static bool parse_type(dc_span text, uint64_t *type) {
    return dc_token_unsigned(text, '.', type) && *type < DC_TYPES;
}

/* Such as 0.1, or 1=0.4,2=0.1, or 0.4,2=0.1. A type that it leaves out gets NaN. */
static dc_status parse_softening(const char *list, double by_type[DC_TYPES], dc_error *error) {
    double others = NAN;
    for (int type = 0; type < DC_TYPES; type++)
        by_type[type] = NAN;
    dc_tokens items = items_of(list);
    for (dc_span item; dc_tokens_next(&items, &item);) {
        const char *equals = memchr(item.text, '=', (size_t)item.length),
                   *end = item.text + item.length;
        dc_span length = equals ? (dc_span){equals + 1, end - equals - 1} : item;
        uint64_t type = 0;
        bool good = !equals || parse_type((dc_span){item.text, equals - item.text}, &type);
        double *value = equals && good ? &by_type[type] : &others;
        if (!good || !isnan(*value) || !dc_token_real(length, '.', value) || !isfinite(*value) ||
            *value < 0)
            return dc_refuse(error,
                             "--softening must be a length from 0 up, or one for each type as "
                             "in 1=0.4,2=0.1, not '%s'",
                             dc_excerpt(list).text);
    }
    for (int type = 0; type < DC_TYPES; type++)
        by_type[type] = isnan(by_type[type]) ? others : by_type[type];
    return DC_OK;
}

dc_status dc_bodies_check_line(dc_job *job) {
    const char *list = dc_job_text(job, &dc_opt_softening);
    double by_type[DC_TYPES];
    return list ? parse_softening(list, by_type, &job->team->error) : DC_OK;
}

static void apply_kernel(const dc_job *job, dc_particle_header *header) {
    if (dc_job_has(job, &dc_opt_softening_kernel))
        dc_find_softening_kernel(dc_job_text(job, &dc_opt_softening_kernel), &header->kernel);
}

dc_particle_request dc_job_particle_request(const dc_job *job, const char *name) {
    return (dc_particle_request){.name = name,
                                 .seed = (uint64_t)dc_job_integer(job, &dc_opt_seed),
                                 .columns = dc_job_text(job, &dc_opt_columns),
                                 .text = dc_job_text_options(job),
                                 .held = job->invocation->held};
}

dc_status dc_bodies_open(dc_job *job, dc_bodies *bodies) {
    DC_TRY(dc_bodies_check_line(job));
    dc_profile_enter(&job->team->profile, DC_PHASE_READ);
    dc_particle_request request = dc_job_particle_request(job, job->invocation->input[0]);
    request.only_counted = bodies->only_counted;
    DC_TRY(dc_particles_open(job->team, &bodies->source, request));
    dc_particle_header *header = &bodies->source.header;
    const double stored_G = header->units.G;
    if (dc_job_has(job, &dc_opt_units)) {
        dc_units named = dc_units_named(dc_job_text(job, &dc_opt_units));
        if (header->units.length_cm > 0 && fabs(named.G / header->units.G - 1) > 1e-3)
            dc_team_say(job->team, DC_WARNING,
                        "%s gives other units, with G = %g; --units %s replaces them, and rescales "
                        "no value",
                        request.name, header->units.G, dc_job_text(job, &dc_opt_units));
        header->units = named;
    }
    if (dc_job_has(job, &dc_opt_G))
        header->units.G = dc_job_real(job, &dc_opt_G);
    if (header->units.G == 0 && !header->needs_G)
        header->units.G = 1;
    const dc_softening_kernel stored_kernel = header->kernel;
    apply_kernel(job, header);
    bodies->other_gravity = (stored_G > 0 && fabs(header->units.G / stored_G - 1) > 1e-3) ||
                            (header->has_softening && (dc_job_has(job, &dc_opt_softening) ||
                                                       header->kernel != stored_kernel));
    dc_json_set_integer(job->result, "bodies", header->total);
    return DC_OK;
}

dc_status dc_bodies_check_physical(dc_job *job, const dc_particle_header *header) {
    if (header->cosmology.comoving && !dc_job_has(job, &dc_opt_isolated))
        return dc_refuse(
            &job->team->error,
            "%s is a cosmological snapshot, with comoving values%s; --isolated takes the "
            "stored values as they are, as an isolated system",
            job->invocation->input[0],
            header->cosmology.comoving == DC_COMOVING_TIPSY
                ? ", to judge by its time and by the unit cube that it fills"
                : "");
    return dc_bodies_check_G(job, header);
}

dc_status dc_bodies_check_G(dc_job *job, const dc_particle_header *header) {
    if (header->units.G == 0)
        return dc_refuse(&job->team->error,
                         "%s does not give its units, and with a wrong G it would fly apart; add "
                         "--units gadget (kpc, km/s, 1e10 solar masses), other --units, or --G",
                         job->invocation->input[0]);
    return DC_OK;
}

void dc_bodies_skip_extras(dc_bodies *bodies) {
    bodies->source.header.extras.count = 0;
}

void dc_bodies_skip_forces(dc_bodies *bodies, bool computed_anew) {
    dc_particle_header *header = &bodies->source.header;
    for (int i = 0; i < header->extras.count; i++) {
        dc_extra *extra = &header->extras.field[i];
        if (!extra->types || !dc_extra_follows_forces(extra))
            continue;
        extra->types = 0;
        if (!computed_anew ||
            (strcmp(extra->name, DC_ACCELERATION) != 0 && strcmp(extra->name, DC_POTENTIAL) != 0))
            dc_note_unread(header, extra->name);
    }
}

dc_memory_need dc_bodies_need(const void *problem, int ranks) {
    const dc_bodies *bodies = problem;
    return (dc_memory_need){.host = dc_ceil_div(bodies->source.header.total, ranks) *
                                        (DC_PARTICLE_BYTES + bodies->extra_body_bytes +
                                         dc_extras_body_bytes(&bodies->source.header.extras)) +
                                    bodies->extra_bytes};
}

/* A typed length is Plummer's. But a run has one kernel, so any length of the file's that stays
 * keeps the file's for all. */
static void settle_kernel(dc_job *job, dc_particle_header *header, bool typed, bool kept) {
    if (header->kernel == DC_KERNEL_PLUMMER || dc_job_has(job, &dc_opt_softening_kernel))
        return;
    if (!dc_team_allreduce_integer(job->team, DC_MAX, kept))
        header->kernel = DC_KERNEL_PLUMMER;
    else if (dc_team_allreduce_integer(job->team, DC_MAX, typed))
        dc_team_say(job->team, DC_NOTE,
                    "some types keep the spline softening of %s, so the typed lengths are for the "
                    "spline too; see --softening-kernel",
                    job->invocation->input[0]);
}

/* In a comoving box a typed length is the spline's, unless the file has chosen Plummer's kernel. */
static bool wants_spline(const dc_job *job, const dc_particle_header *header) {
    const dc_comoving comoving = header->cosmology.comoving;
    return (comoving == DC_COMOVING_GADGET || comoving == DC_COMOVING_SWIFT) &&
           !(header->has_softening && header->kernel == DC_KERNEL_PLUMMER) &&
           !dc_job_has(job, &dc_opt_isolated) && !dc_job_has(job, &dc_opt_softening_kernel);
}

static dc_status apply_softening(dc_job *job, dc_particles *particles) {
    double by_type[DC_TYPES];
    DC_TRY(parse_softening(dc_job_text(job, &dc_opt_softening), by_type, &job->team->error));
    const bool spline = wants_spline(job, &particles->header);
    int64_t missing = DC_TYPES, typed = 0;
    for (int64_t body = 0; body < particles->own.count; body++) {
        int type = particles->type[body];
        typed += !isnan(by_type[type]);
        if (!isnan(by_type[type]))
            particles->softening[body] = by_type[type];
        else if (!particles->header.has_softening)
            missing = dc_min(missing, type);
    }
    for (int type = 0; type < DC_TYPES; type++)
        if (!isnan(by_type[type])) {
            particles->header.softening_limit[type] = (dc_softening_limit){0};
            particles->header.overruled_limits &= ~(1U << type);
        }
    particles->header.has_softening = true;
    missing = dc_team_allreduce_integer(job->team, DC_MIN, missing);
    if (missing < DC_TYPES)
        return dc_refuse(&job->team->error,
                         "%s has bodies of type %" PRId64 ", and --softening gives "
                         "them none; add %" PRId64 "=LENGTH to it",
                         job->invocation->input[0], missing, missing);
    if (spline)
        particles->header.kernel = DC_KERNEL_SPLINE;
    else
        settle_kernel(job, &particles->header, typed > 0, typed < particles->own.count);
    return DC_OK;
}

dc_status dc_bodies_soften(dc_job *job, dc_particles *particles) {
    apply_kernel(job, &particles->header);
    return dc_job_has(job, &dc_opt_softening) ? apply_softening(job, particles) : DC_OK;
}

dc_status dc_bodies_read(dc_job *job, dc_bodies *bodies) {
    dc_profile_enter(&job->team->profile, DC_PHASE_READ);
    DC_TRY(dc_particles_read(job->team, &bodies->source, &bodies->particles));
    dc_particles_close(&bodies->source);
    return dc_bodies_soften(job, &bodies->particles);
}

bool dc_bodies_read_as_before(dc_job *job, dc_bodies *bodies) {
    dc_particles *particles = &bodies->particles;
    dc_particle_header *header = &particles->header;
    if (header->new_reading == DC_READ_BONSAI_IDS) {
        header->has_ids = false;
        for (int64_t body = 0; body < particles->own.count; body++)
            particles->id[body] = (uint64_t)(particles->own.first + body + 1);
        return true;
    }
    if (header->new_reading == DC_READ_AS_EVER || header->kernel == DC_KERNEL_PLUMMER ||
        dc_job_has(job, &dc_opt_softening_kernel))
        return false;
    const char *list = dc_job_text(job, &dc_opt_softening);
    double typed[DC_TYPES];
    if (list)
        parse_softening(list, typed, &(dc_error){0});
    const double factor = header->new_reading == DC_READ_TIPSY_SOFTENING ? DC_TIPSY_SOFTENING : 0;
    for (int64_t body = 0; body < particles->own.count; body++)
        if (!list || isnan(typed[particles->type[body]]))
            particles->softening[body] = (float)(factor * particles->softening[body]);
    header->kernel = DC_KERNEL_PLUMMER;
    return true;
}

void dc_bodies_free(dc_bodies *bodies) {
    dc_particles_close(&bodies->source);
    dc_particles_free(&bodies->particles);
}

dc_status dc_job_types(dc_job *job, const dc_option *option, unsigned *types) {
    const char *list = dc_job_text(job, option);
    if (!list)
        return DC_OK;
    *types = 0;
    dc_tokens items = items_of(list);
    for (dc_span item; dc_tokens_next(&items, &item);) {
        uint64_t type;
        if (!parse_type(item, &type))
            return dc_refuse(&job->team->error,
                             "--%s must list types from 0 to %d, as in 2,3, not '%s'", option->name,
                             DC_TYPES - 1, dc_excerpt(list).text);
        *types |= 1U << type;
    }
    return DC_OK;
}
