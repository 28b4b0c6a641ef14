#include "base/words.h"
#include "io/particles/softening_limit.h"
#include "io/particles/text.h"
#include "io/particles/text_extras.h"

#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { HEADER_BYTES = 8192, NUMBER_BYTES = 25, USUAL_COLUMNS = 14, BATCH_BYTES = 350 * 1024 };

int64_t dc_text_row_bytes(const dc_particle_header *header) {
    return (USUAL_COLUMNS + dc_extras_numbers(&header->extras)) * NUMBER_BYTES;
}

static void format_signature(const dc_particle_header *header, char *text) {
    dc_append(text, HEADER_BYTES, DC_TEXT_SIGNATURE "%d bodies=%" PRId64 " time=%s G=%s",
              dc_particle_format_version(header), header->total, dc_say_real(header->time).text,
              header->units.G > 0 ? dc_say_real(header->units.G).text : "unknown");
    if (header->units.length_cm > 0)
        dc_append(text, HEADER_BYTES, " length_cm=%s mass_g=%s velocity_cm_per_s=%s",
                  dc_say_real(header->units.length_cm).text, dc_say_real(header->units.mass_g).text,
                  dc_say_real(header->units.velocity_cm_per_s).text);
    if (header->has_softening && header->kernel == DC_KERNEL_SPLINE)
        dc_append(text, HEADER_BYTES, DC_TEXT_SPLINE);
    if (dc_has_cosmology(&header->cosmology)) {
        dc_append(text, HEADER_BYTES, "\n" DC_TEXT_COSMOLOGY "%s",
                  dc_comoving_name(header->cosmology.comoving));
        for (int i = 0; i < DC_COSMOLOGY_NUMBERS; i++)
            dc_append(text, HEADER_BYTES, " %s=%s", dc_cosmology_names[i],
                      dc_say_real(header->cosmology.number[i]).text);
    }
    if (header->cosmology.periodic && !header->cosmology.comoving)
        dc_append(text, HEADER_BYTES, " " DC_PERIODIC_NAME "=1");
    if (header->cosmology.comoving && header->cosmology.unmodelled)
        dc_append(text, HEADER_BYTES, " " DC_UNMODELLED_NAME "=%d",
                  (int)header->cosmology.unmodelled);
    for (int type = 0; type < DC_TYPES; type++)
        if (dc_softening_is_limited(header, type))
            dc_append(text, HEADER_BYTES,
                      DC_TEXT_COMOVING_SOFTENING "%s" DC_TEXT_PHYSICAL_SOFTENING "%s", type,
                      dc_say_real(header->softening_limit[type].comoving).text, type,
                      dc_say_real(header->softening_limit[type].physical).text);
    for (const char *one = header->potentials; *one; one = dc_next_potential(one))
        dc_append(text, HEADER_BYTES, "\n" DC_TEXT_POTENTIAL "%.*s", dc_potential_length(one), one);
    dc_append(text, HEADER_BYTES, "\n# ");
}

static char *format_header(char *text, const dc_particles *particles, const dc_text_extras *extras,
                           bool csv) {
    if (!csv)
        format_signature(&particles->header, text);
    dc_append(text, HEADER_BYTES, "m x y z vx vy vz id type%s%s ",
              particles->header.has_softening ? " softening" : "",
              particles->potential ? " ax ay az potential" : "");
    char *end = dc_text_extras_put_names(text + strlen(text), extras);
    for (char *at = text; csv && at < end; at++)
        if (*at == ' ')
            *at = ',';
    end[-1] = '\n';
    return end;
}

static char *put_reals(char *to, const dc_particles *particles, dc_field field, int64_t body,
                       char delimiter) {
    const double *values = dc_particle_reals(particles, field);
    int components = dc_field_components(field);
    for (int c = 0; values && c < components; c++) {
        to = stpcpy(to, dc_say_real(values[body * components + c]).text);
        *to++ = delimiter;
    }
    return to;
}

static char *format_row(char *to, const dc_particles *particles, const dc_text_extras *extras,
                        int64_t body, const int64_t *passed, char delimiter) {
    to = put_reals(to, particles, DC_FIELD_MASS, body, delimiter);
    to = put_reals(to, particles, DC_FIELD_POSITION, body, delimiter);
    to = put_reals(to, particles, DC_FIELD_VELOCITY, body, delimiter);
    to += snprintf(to, 32, "%" PRIu64 "%c%d%c", particles->id[body], delimiter,
                   particles->type[body], delimiter);
    if (particles->header.has_softening)
        to = put_reals(to, particles, DC_FIELD_SOFTENING, body, delimiter);
    to = put_reals(to, particles, DC_FIELD_ACCELERATION, body, delimiter);
    to = put_reals(to, particles, DC_FIELD_POTENTIAL, body, delimiter);
    to = dc_text_extras_put_values(to, extras, particles->type[body], passed, delimiter);
    to[-1] = '\n';
    return to;
}

char *dc_text_particles_format(dc_snapshot_plan *plan, bool csv, bool first_rank, dc_arena *arena,
                               int64_t *length, dc_error *error) {
    const dc_particles *particles = plan->particles;
    const int64_t count = particles->own.count, row = dc_text_row_bytes(&particles->header);
    const int64_t batch = dc_ceil_div(BATCH_BYTES, row);
    const int64_t names = dc_extras_numbers(&particles->header.extras) * DC_TEXT_NAME_BYTES;
    char *text = dc_arena_alloc(arena, HEADER_BYTES + names + count * row, 1, error);
    char *batches = dc_arena_alloc(arena, omp_get_max_threads() * batch, row, error);
    if (!text || !batches)
        return NULL;
    dc_text_extras extras;
    dc_text_extras_choose(&extras, plan);
    char *end = first_rank ? format_header(text, particles, &extras, csv) : text;
#pragma omp parallel if (count > batch)
    {
        /* Each thread counts the bodies of each type before its batch, to find their extras. */
        int64_t passed[DC_TYPES] = {0}, counted = 0;
        char *start = batches + omp_get_thread_num() * batch * row;
#pragma omp for ordered schedule(static, 1)
        for (int64_t first = 0; first < count; first += batch) {
            char *to = start;
            for (int64_t body = first; body < dc_min(first + batch, count); body++) {
                for (; counted < body; counted++)
                    passed[particles->type[counted]]++;
                to = format_row(to, particles, &extras, body, passed, csv ? ',' : ' ');
            }
#pragma omp ordered
            end = mempcpy(end, start, (size_t)(to - start));
        }
    }
    *length = end - text;
    return text;
}
