#include "io/particles/segment.h"

#include "io/scalar.h"

#include <math.h>

dc_field_place dc_packed_field(dc_field field, int64_t offset, int width) {
    return (dc_field_place){offset, width * dc_field_components(field), width};
}

static void encode(char *to, dc_field field, const dc_segment *segment,
                   const dc_particles *particles, int64_t body) {
    const double *reals = dc_particle_reals(particles, field);
    const int64_t components = dc_field_components(field);
    const int width = segment->place[field].width;
    const bool swap = segment->swap;
    const double factor =
        field == DC_FIELD_SOFTENING && segment->tipsy_softening ? DC_TIPSY_SOFTENING : 1;
    if (field == DC_FIELD_ID)
        dc_store_unsigned(to, width, swap, particles->id[body]);
    for (int64_t c = 0; reals && c < components; c++)
        dc_store_real(to + c * width, width, swap, factor * reals[body * components + c]);
}

/* Reads a field as numbers of `width` bytes, in the host's byte order. With `widens` they are reals
 * that become doubles, and otherwise each keeps its bits. */
static dc_status read_field(const dc_input *input, dc_field_place place, bool swap, int components,
                            bool widens, int width, dc_range part, char *to, dc_error *error) {
    DC_SCOPED_ARENA(arena);
    const int64_t batch = dc_ceil_div(DC_MIB, place.stride);
    char *buffer = dc_arena_alloc(&arena, batch, place.stride, error);
    for (int64_t done = 0; done < part.count && !error->status; done += batch) {
        const int64_t count = dc_min(batch, part.count - done);
        dc_input_read(input, place.offset + (part.first + done) * place.stride, buffer,
                      (count - 1) * place.stride + (int64_t)components * place.width, error);
        for (int64_t i = 0; i < count; i++)
            for (int64_t c = 0; c < components; c++, to += width) {
                const char *from = buffer + i * place.stride + c * place.width;
                dc_store_unsigned(to, width, false,
                                  widens ? dc_bits_of(dc_load_real(from, place.width, swap))
                                         : dc_load_unsigned(from, place.width, swap));
            }
    }
    return error->status;
}

dc_status dc_segment_read(const dc_input *input, const dc_segment *segment, dc_range part,
                          dc_particles *particles, int64_t at, dc_error *error) {
    for (dc_field field = 0; field < DC_FIELDS; field++) {
        const int components = dc_field_components(field);
        const bool real = field != DC_FIELD_ID;
        char *to = real ? (char *)dc_particle_reals(particles, field) : (char *)particles->id;
        if (to && segment->place[field].width)
            DC_TRY(read_field(input, segment->place[field], segment->swap, components, real, 8,
                              part, to + at * components * 8, error));
    }
    return DC_OK;
}

dc_status dc_segment_read_extra(const dc_input *input, const dc_segment *segment,
                                dc_field_place place, const dc_extra *extra, dc_range part,
                                void *values, dc_error *error) {
    return read_field(input, place, segment->swap, extra->components, false, extra->width, part,
                      values, error);
}

/* One pass over a rank's bodies, which writes some of a segment's fields. Fields are numbered with
 * the extra ones after the others, and the unknown one last. */
typedef struct {
    const dc_segment *segment;
    const dc_extra_places *extras;
    const dc_particles *particles;
    dc_range fields;
    int64_t passed[DC_MOST_EXTRAS]; /* the bodies so far that have each extra field */
} pass;

static int64_t unknown_field(const pass *pass) {
    return DC_FIELDS + pass->particles->header.extras.count;
}

static dc_field_place place_of(const pass *pass, int64_t field) {
    return field < DC_FIELDS             ? pass->segment->place[field]
           : field < unknown_field(pass) ? pass->extras->place[field - DC_FIELDS]
                                         : pass->extras->unknown;
}

static void encode_extra(char *to, const pass *pass, int64_t index) {
    const dc_extra *extra = &pass->particles->header.extras.field[index];
    const int64_t bytes = dc_extra_bytes(extra), width = pass->extras->place[index].width;
    const char *from = (const char *)pass->particles->extra[index] + pass->passed[index] * bytes;
    if (width == extra->width && !pass->segment->swap)
        memcpy(to, from, (size_t)bytes);
    else
        for (int64_t c = 0; c < extra->components; c++)
            dc_store_real(to + c * width, (int)width, pass->segment->swap,
                          dc_extra_real(extra, from, c));
}

static void encode_record(char *record, const pass *pass, int64_t offset, int64_t body) {
    for (int64_t field = pass->fields.first; field < dc_range_end(pass->fields); field++) {
        const dc_field_place place = place_of(pass, field);
        if (!place.width)
            continue;
        char *to = record + (place.offset - offset);
        if (field < DC_FIELDS)
            encode(to, (dc_field)field, pass->segment, pass->particles, body);
        else if (field < unknown_field(pass))
            encode_extra(to, pass, field - DC_FIELDS);
        else
            dc_store_real(to, place.width, pass->segment->swap, NAN);
    }
}

/* Writes records of `stride` bytes from `offset` on, in pieces large enough for a file server. */
static void write_records(const dc_shared_file *file, pass *pass, int64_t first,
                          dc_field_place records, dc_error *error) {
    const dc_particles *particles = pass->particles;
    const int64_t batch = dc_min(dc_ceil_div(DC_MIB, records.stride), particles->own.count);
    DC_SCOPED_ARENA(arena);
    char *buffer = dc_arena_alloc(&arena, batch, records.stride, error);
    for (int64_t body = 0; body < particles->own.count && !error->status;) {
        int64_t count = 0;
        for (; body < particles->own.count && count < batch; body++) {
            const int type = particles->type[body];
            if (type == pass->segment->type)
                encode_record(buffer + count++ * records.stride, pass, records.offset, body);
            for (int64_t i = dc_max(pass->fields.first - DC_FIELDS, 0);
                 i < dc_min(dc_range_end(pass->fields), unknown_field(pass)) - DC_FIELDS; i++)
                pass->passed[i] += dc_extra_covers(&particles->header.extras.field[i], type);
        }
        dc_shared_write(file, records.offset + first * records.stride, buffer,
                        count * records.stride, error);
        first += count;
    }
}

void dc_segment_write(const dc_shared_file *file, const dc_segment *segment,
                      const dc_extra_places *extras, int64_t first, const dc_particles *particles,
                      dc_error *error) {
    const int64_t fields = DC_FIELDS + particles->header.extras.count + 1;
    pass pass = {segment, extras, particles, {0, fields}, {0}};
    if (segment->record_bytes)
        write_records(file, &pass, first, segment->place[DC_FIELD_MASS], error);
    for (int64_t field = 0; !segment->record_bytes && field < fields; field++) {
        pass.fields = (dc_range){field, 1};
        if (place_of(&pass, field).width)
            write_records(file, &pass, first, place_of(&pass, field), error);
    }
}
