/* The binary formats all keep the bodies of one type together. A segment says where such a group
 * lies in one file, so that one reader and one writer serve them all. */
#pragma once

#include "io/input.h"
#include "io/particles/particles.h"
#include "io/shared_file.h"

typedef struct {
    int64_t offset; /* of the segment's first body */
    int stride;     /* bytes from body to body */
    int width;      /* bytes in a number; 0 if the field is absent */
} dc_field_place;

typedef struct {
    int type;
    int64_t count;
    double mass, softening; /* of every body, where the field is absent */
    bool tipsy_softening;   /* the field is to be written as Tipsy's eps */
    bool swap;              /* the bytes are in the other order */
    int record_bytes;       /* if the fields are interleaved; such a record begins with the mass */
    dc_field_place place[DC_FIELDS];
} dc_segment;

/* The place of a field that has a block to itself. */
dc_field_place dc_packed_field(dc_field field, int64_t offset, int width);

/* Reads the bodies `part` of the segment to the particles from index `at` on. */
dc_status dc_segment_read(const dc_input *input, const dc_segment *segment, dc_range part,
                          dc_particles *particles, int64_t at, dc_error *error);

/* Reads those bodies' values of an extra field of reals, which lies at `place`. */
dc_status dc_segment_read_extra(const dc_input *input, const dc_segment *segment,
                                dc_field_place place, const dc_extra *extra, dc_range part,
                                void *values, dc_error *error);

/* Where a segment's extra fields go. A field that the format cannot hold has a width of 0. */
typedef struct {
    dc_field_place place[DC_MOST_EXTRAS];
    dc_field_place unknown; /* filled with NaN, where a zero would look like a real value */
} dc_extra_places;

/* Writes all of a rank's bodies of the segment's type, from the segment's index `first` on. */
void dc_segment_write(const dc_shared_file *file, const dc_segment *segment,
                      const dc_extra_places *extras, int64_t first, const dc_particles *particles,
                      dc_error *error);
