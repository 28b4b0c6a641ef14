/* Extra fields: what an input holds of each body that gravity has no use for, such as the energy of
 * gas or the metallicity of a star. They pass from the input to the outputs as they are. */
#pragma once

#include "base/sizes.h"

#include <stdbool.h>

enum { DC_MOST_EXTRAS = 256, DC_MOST_COMPONENTS = 1024, DC_EXTRA_NAME_SIZE = 64 };

/* The fields that several formats have a place for go by the names of GADGET's HDF5. */
#define DC_INTERNAL_ENERGY "InternalEnergy"
#define DC_TEMPERATURE "Temperature"
#define DC_DENSITY "Density"
#define DC_SMOOTHING_LENGTH "SmoothingLength"
#define DC_METALLICITY "Metallicity"
#define DC_FORMATION_TIME "StellarFormationTime"
#define DC_ACCELERATION "Acceleration"
#define DC_POTENTIAL "Potential"
#define DC_RADIUS "radius"

typedef enum { DC_EXTRA_REAL, DC_EXTRA_SIGNED, DC_EXTRA_UNSIGNED } dc_extra_kind;

/* What a format stores for a type that lacks the field. With zero padding, NaNs count as padding
 * too. */
typedef enum { DC_NOT_PADDED, DC_PADDED_WITH_NANS, DC_PADDED_WITH_ZEROS } dc_padding;

/* Two fields have the same name only where they have other types and another layout. */
typedef struct {
    char name[DC_EXTRA_NAME_SIZE];
    unsigned types; /* a bit for each type of body that has it; 0 once it is dropped */
    dc_extra_kind kind;
    int width;      /* bytes in a number */
    int components; /* numbers for each body */
    dc_padding padding;
} dc_extra;

/* It holds no pointers, so it can be broadcast. */
typedef struct {
    int count;
    dc_extra field[DC_MOST_EXTRAS];
} dc_extras;

static inline bool dc_extra_covers(const dc_extra *extra, int type) {
    return extra->types >> type & 1;
}

static inline int dc_extra_bytes(const dc_extra *extra) {
    return extra->width * extra->components;
}

/* A field of reals. A name that is too long is cut. */
dc_extra dc_real_extra(const char *name, unsigned types, int width, int components);

/* The index of the field that a type has by this name, or -1. */
int dc_extras_find(const dc_extras *extras, const char *name, int type);

/* The same, but only for one real number a body; SWIFT's name for it will do too. */
int dc_extras_find_real(const dc_extras *extras, const char *name, int type);

bool dc_extras_alike(const dc_extra *one, const dc_extra *other);

/* Adds the field, or its types to one that is alike. False if there is no room, or if one of the
 * types has a field of that name already. */
bool dc_extras_add(dc_extras *extras, const dc_extra *extra);

/* How many bodies have the field, given the number of each type. */
int64_t dc_extra_bodies(const dc_extra *extra, const int64_t *count_of_type);

/* The most that the fields take for one body, in memory and in numbers. */
int64_t dc_extras_body_bytes(const dc_extras *extras);
int64_t dc_extras_numbers(const dc_extras *extras);

/* Whether the field derives from the forces, and so is valid only for the gravity and the positions
 * of the code that wrote it. */
bool dc_extra_follows_forces(const dc_extra *extra);

/* The number at `index` among the values of a field of reals. */
double dc_extra_real(const dc_extra *extra, const void *values, int64_t index);

/* The same for integers, as a magnitude and a sign. */
uint64_t dc_extra_integer(const dc_extra *extra, const void *values, int64_t index, bool *negative);
