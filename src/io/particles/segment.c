#include "io/particles/segment.h"

#include "io/scalar.h"

enum { BATCH = 16384, LONGEST_RECORD = 96 };

dc_field_place dc_packed_field(dc_field field, int64_t offset, int width) {
    return (dc_field_place){offset, width * dc_field_components(field), width};
}

static void decode(const char *from, dc_field field, int width, bool swap, dc_particles *particles,
                   int64_t body) {
    double *reals = dc_particle_reals(particles, field);
    int64_t components = dc_field_components(field);
    if (field == DC_FIELD_ID)
        particles->id[body] = dc_load_unsigned(from, width, swap);
    for (int64_t c = 0; reals && c < components; c++)
        reals[body * components + c] = dc_load_real(from + c * width, width, swap);
}

static void encode(char *to, dc_field field, int width, bool swap, const dc_particles *particles,
                   int64_t body) {
    const double *reals = dc_particle_reals(particles, field);
    int64_t components = dc_field_components(field);
    if (field == DC_FIELD_ID)
        dc_store_unsigned(to, width, swap, particles->id[body]);
    for (int64_t c = 0; reals && c < components; c++)
        dc_store_real(to + c * width, width, swap, reals[body * components + c]);
}

dc_status dc_segment_read(const dc_input *input, const dc_segment *segment, dc_range part,
                          dc_particles *particles, int64_t at, dc_error *error) {
    dc_arena arena = {0};
    char *buffer = dc_arena_alloc(&arena, BATCH, LONGEST_RECORD, error);
    for (int64_t done = 0; done < part.count && !error->status; done += BATCH) {
        int64_t count = dc_min(BATCH, part.count - done);
        for (dc_field field = 0; field < DC_FIELDS && !error->status; field++) {
            dc_field_place place = segment->place[field];
            int64_t bytes =
                (count - 1) * place.stride + (int64_t)place.width * dc_field_components(field);
            if (!place.width ||
                dc_input_read(input, place.offset + (part.first + done) * place.stride, buffer,
                              bytes, error))
                continue;
            for (int64_t i = 0; i < count; i++)
                decode(buffer + i * place.stride, field, place.width, segment->swap, particles,
                       at + done + i);
        }
    }
    dc_arena_free(&arena);
    return error->status;
}

/* Writes records of `stride` bytes from `offset` on, which hold the fields in `fields`. */
static void write_records(const dc_shared_file *file, const dc_segment *segment, int64_t first,
                          const dc_particles *particles, dc_field_place records, dc_range fields,
                          dc_error *error) {
    dc_arena arena = {0};
    char *buffer = dc_arena_alloc(&arena, BATCH, records.stride, error);
    for (int64_t body = 0; body < particles->own.count && !error->status;) {
        int64_t count = 0;
        for (; body < particles->own.count && count < BATCH; body++) {
            if (particles->type[body] != segment->type)
                continue;
            char *record = buffer + count++ * records.stride;
            for (int64_t field = fields.first; field < dc_range_end(fields); field++)
                if (segment->place[field].width)
                    encode(record + (segment->place[field].offset - records.offset),
                           (dc_field)field, segment->place[field].width, segment->swap, particles,
                           body);
        }
        dc_shared_write(file, records.offset + first * records.stride, buffer,
                        count * records.stride, error);
        first += count;
    }
    dc_arena_free(&arena);
}

void dc_segment_write(const dc_shared_file *file, const dc_segment *segment, int64_t first,
                      const dc_particles *particles, dc_error *error) {
    if (segment->record_bytes)
        write_records(file, segment, first, particles, segment->place[DC_FIELD_MASS],
                      (dc_range){0, DC_FIELDS}, error);
    for (dc_field field = 0; !segment->record_bytes && field < DC_FIELDS; field++)
        if (segment->place[field].width)
            write_records(file, segment, first, particles, segment->place[field],
                          (dc_range){field, 1}, error);
}
