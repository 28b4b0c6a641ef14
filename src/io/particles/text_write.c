#include "base/words.h"
#include "io/particles/text.h"

#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { HEADER_BYTES = 1024, BATCH = 1024 };

static void format_header(const dc_particles *particles, bool csv, char *text) {
    const dc_particle_header *header = &particles->header;
    if (!csv) {
        dc_append(text, HEADER_BYTES, DC_TEXT_SIGNATURE "%d bodies=%" PRId64 " time=%s G=%s",
                  DC_TEXT_VERSION, header->total, dc_say_real(header->time).text,
                  header->units.G > 0 ? dc_say_real(header->units.G).text : "unknown");
        if (header->units.length_cm > 0)
            dc_append(text, HEADER_BYTES, " length_cm=%s mass_g=%s velocity_cm_per_s=%s",
                      dc_say_real(header->units.length_cm).text,
                      dc_say_real(header->units.mass_g).text,
                      dc_say_real(header->units.velocity_cm_per_s).text);
        dc_append(text, HEADER_BYTES, "\n# ");
    }
    dc_append(text, HEADER_BYTES, "m x y z vx vy vz id type%s%s\n",
              header->has_softening ? " softening" : "",
              particles->potential ? " ax ay az potential" : "");
    for (char *space = text; csv && (space = strchr(space, ' '));)
        *space = ',';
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

static char *format_row(char *to, const dc_particles *particles, int64_t body, char delimiter) {
    to = put_reals(to, particles, DC_FIELD_MASS, body, delimiter);
    to = put_reals(to, particles, DC_FIELD_POSITION, body, delimiter);
    to = put_reals(to, particles, DC_FIELD_VELOCITY, body, delimiter);
    to += snprintf(to, 32, "%" PRIu64 "%c%d%c", particles->id[body], delimiter,
                   particles->type[body], delimiter);
    if (particles->header.has_softening)
        to = put_reals(to, particles, DC_FIELD_SOFTENING, body, delimiter);
    to = put_reals(to, particles, DC_FIELD_ACCELERATION, body, delimiter);
    to = put_reals(to, particles, DC_FIELD_POTENTIAL, body, delimiter);
    to[-1] = '\n';
    return to;
}

char *dc_text_particles_format(const dc_particles *particles, bool csv, bool first_rank,
                               dc_arena *arena, int64_t *length, dc_error *error) {
    int64_t count = particles->own.count;
    char *text = dc_arena_alloc(arena, HEADER_BYTES + count * DC_TEXT_ROW_BYTES, 1, error);
    char *batches =
        dc_arena_alloc(arena, (int64_t)omp_get_max_threads() * BATCH, DC_TEXT_ROW_BYTES, error);
    if (!text || !batches)
        return NULL;
    if (first_rank)
        format_header(particles, csv, text);
    char *end = text + strlen(text);
#pragma omp parallel for ordered schedule(static, 1) if (count > BATCH)
    for (int64_t first = 0; first < count; first += BATCH) {
        char *batch = batches + (int64_t)omp_get_thread_num() * BATCH * DC_TEXT_ROW_BYTES;
        char *to = batch;
        for (int64_t body = first; body < dc_min(first + BATCH, count); body++)
            to = format_row(to, particles, body, csv ? ',' : ' ');
#pragma omp ordered
        end = mempcpy(end, batch, (size_t)(to - batch));
    }
    *length = end - text;
    return text;
}
