/* A rank's part of a set of bodies, in the order of the input. */
#pragma once

#include "base/arena.h"
#include "base/sizes.h"
#include "io/particles/cosmology.h"
#include "io/particles/extras.h"
#include "io/particles/units.h"

#include <string.h>

/* GADGET's types: 0 is gas, 1 halo, 2 disc, 3 bulge, 4 stars. Newer codes have more than six. */
enum { DC_TYPES = 16, DC_GAS = 0, DC_HALO = 1, DC_DISC = 2, DC_BULGE = 3, DC_STARS = 4 };

#define DC_MOST_BODIES (INT64_C(1) << 36)

/* Room for 16 external potentials. */
enum { DC_POTENTIALS_SIZE = 4096 };

#define DC_FORMULA_PREFIX "formula:"

/* The length of the first of some potentials. A formula may hold spaces, so it comes last. */
static inline int dc_potential_length(const char *potentials) {
    const bool formula = !strncmp(potentials, DC_FORMULA_PREFIX, strlen(DC_FORMULA_PREFIX));
    return (int)strcspn(potentials, formula ? "" : " ");
}

static inline const char *dc_next_potential(const char *potentials) {
    potentials += dc_potential_length(potentials);
    return potentials + strspn(potentials, " ");
}

/* Under either kernel, a softening ε gives a pair at one point the potential of a distance ε. */
typedef enum { DC_KERNEL_PLUMMER, DC_KERNEL_SPLINE } dc_softening_kernel;

/* Ends with NULL. */
extern const char *const dc_kernel_names[];

/* False for an unknown name. */
bool dc_find_softening_kernel(const char *name, dc_softening_kernel *kernel);

/* A type's softening in a comoving run; see softening_limit.h. Zeros mean that it has no limit. */
typedef struct {
    double comoving, physical;
} dc_softening_limit;

/* Tipsy's eps over ε. */
#define DC_TIPSY_SOFTENING 1.4

/* What the first release read otherwise, so that its checkpoints hold other values. */
typedef enum {
    DC_READ_AS_EVER,
    DC_READ_TIPSY_SOFTENING, /* it took eps for Plummer's length */
    DC_READ_RUN_SOFTENING,   /* it passed over a file's parameters */
    DC_READ_BONSAI_IDS       /* it numbered the bodies from 1 */
} dc_new_reading;

/* What is known before any body is read. The same on every rank, and free of pointers. */
typedef struct {
    int64_t total;
    double time;
    dc_units units;
    bool needs_G; /* G = 1 would be a bad guess, as for a GADGET file */
    bool generated;
    bool has_softening;
    dc_softening_kernel
        kernel; /* set it to Plummer's before reading, to keep Tipsy's eps as it is */
    dc_softening_limit softening_limit[DC_TYPES];
    unsigned overruled_limits; /* a bit for each type whose stored lengths contradict its limit */
    dc_new_reading new_reading;
    bool has_ids;            /* otherwise the bodies are numbered from 1 */
    bool entropy_for_energy; /* the gas's InternalEnergy holds its entropy */
    dc_cosmology cosmology;
    char potentials[DC_POTENTIALS_SIZE]; /* as --external takes them, with spaces between */
    dc_extras extras;
    char unread[512]; /* the names of the input's other fields */
} dc_particle_header;

/* For GADGET's comoving values that is the scale factor, which sets the redshift too. */
static inline void dc_set_time(dc_particle_header *header, double time) {
    header->time = time;
    if (header->cosmology.comoving == DC_COMOVING_GADGET)
        header->cosmology.redshift = 1 / time - 1;
}

/* The scale factor at that time, for bodies in a periodic box; 1 for any that are not comoving. */
static inline double dc_scale_factor(const dc_particle_header *header, double time) {
    return header->cosmology.periodic && header->cosmology.comoving ? time : 1;
}

/* GADGET stores Newton's pull among the comoving positions times this. */
static inline double dc_stored_pull_factor(const dc_particle_header *header) {
    const double a = dc_scale_factor(header, header->time);
    return 1 / (a * a);
}

typedef enum {
    DC_FIELD_POSITION,
    DC_FIELD_VELOCITY,
    DC_FIELD_ID,
    DC_FIELD_MASS,
    DC_FIELD_SOFTENING,
    DC_FIELD_ACCELERATION,
    DC_FIELD_POTENTIAL,
    DC_FIELDS
} dc_field;

/* Starts zeroed. Vectors are triples. The last two arrays may be NULL until forces are computed.
 * Bodies that only have their forces taken may lack types, ids, velocities and softenings, on all
 * ranks. */
typedef struct {
    dc_particle_header header;
    dc_range own;
    uint8_t *type;
    uint64_t *id;
    double *mass, *position, *velocity, *softening, *acceleration, *potential;
    double common_softening; /* for bodies without their own */
    /* For each of the header's extras: the values of those own bodies whose type has it. */
    void *extra[DC_MOST_EXTRAS];
    dc_arena arena;
} dc_particles;

/* The bytes for each body that dc_particles_alloc takes, plus a reader's working memory. */
enum { DC_PARTICLE_BYTES = 1 + 9 * 8 + 3 * 8 };

/* Allocates bodies of the halo type, numbered from 1, with all else zero. */
dc_status dc_particles_alloc(dc_particles *particles, dc_range own, dc_error *error);
void dc_particles_free(dc_particles *particles);

/* Without ids, bodies are numbered from 0. */
static inline uint64_t dc_particle_id(const dc_particles *particles, int64_t body) {
    return particles->id ? particles->id[body] : (uint64_t)(particles->own.first + body);
}

static inline double dc_particle_softening(const dc_particles *particles, int64_t body) {
    return particles->softening ? particles->softening[body] : particles->common_softening;
}

/* Allocates the potentials, or the accelerations, unless they exist. */
void dc_particles_provide(dc_particles *particles, dc_field field, dc_error *error);

static inline int dc_field_components(dc_field field) {
    return field == DC_FIELD_POSITION || field == DC_FIELD_VELOCITY ||
                   field == DC_FIELD_ACCELERATION
               ? 3
               : 1;
}

/* NULL for the ids, and for forces that were not computed. */
double *dc_particle_reals(const dc_particles *particles, dc_field field);

const char *dc_field_name(dc_field field);

/* Adds a name to those that the outputs leave out. */
void dc_note_unread(dc_particle_header *header, const char *name);

/* Adds an extra field, or else notes it as unread. */
void dc_note_extra(dc_particle_header *header, const dc_extra *extra);

/* The version of our HDF5 and text formats that a header needs. A reader of version 1 would ignore
 * external potentials and comoving values, and one of version 2 the spline, but they read all else
 * correctly. */
enum { DC_PARTICLE_FORMAT_VERSION = 3 };
int dc_particle_format_version(const dc_particle_header *header);

/* Takes some types' values out of an extra field. */
void dc_particles_drop_extra(dc_particles *particles, int index, unsigned types);
