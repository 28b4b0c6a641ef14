/* The cosmological parameters in a snapshot's header, and whether its values are comoving. */
#pragma once

#include <stdbool.h>

/* Each code stores comoving values in its own way, so the kinds are not interchangeable. */
typedef enum {
    DC_NOT_COMOVING,
    DC_COMOVING_GADGET, /* the time is a; lengths and masses hold 1/h; velocities are v / sqrt(a) */
    DC_COMOVING_SWIFT,  /* the time is cosmic time; no value holds h; velocities are peculiar */
    DC_COMOVING_TIPSY,  /* the time is a; the box has side 1; the critical density is 1 */
    DC_COMOVING_KINDS
} dc_comoving;

/* Among what a header leaves unread. Its box then counts as unknown. */
#define DC_NO_CUBE "a box that is not a cube"

enum { DC_COSMOLOGY_NUMBERS = 7 };

/* What a header says of its universe beside matter, curvature and a cosmological constant. */
typedef enum { DC_ALL_MODELLED, DC_RADIATION, DC_NEUTRINOS, DC_DARK_ENERGY } dc_unmodelled;

/* Our own files keep that number, and `periodic`, under these names. */
#define DC_UNMODELLED_NAME "UnmodelledCosmology"
#define DC_PERIODIC_NAME "PeriodicGravity"

/* A number that is not known is 0. An isolated system may have any of them too. */
typedef struct {
    dc_comoving comoving;
    union {
        struct {
            double redshift, box_size, omega_matter, omega_lambda, omega_baryon;
            double hubble_param; /* h */
            double hubble;       /* 100 h km/s/Mpc in the file's units */
        };
        double number[DC_COSMOLOGY_NUMBERS]; /* the same members, as an array */
    };
    bool flagged;  /* the header says in so many words whether the values are comoving */
    bool periodic; /* the box is, even without comoving values */
    dc_unmodelled unmodelled;
} dc_cosmology;

/* As GADGET names the numbers. */
extern const char *const dc_cosmology_names[DC_COSMOLOGY_NUMBERS];

/* A value that is not finite counts as unknown. */
void dc_cosmology_set(dc_cosmology *cosmology, int number, double value);

/* Such as "GADGET". */
const char *dc_comoving_name(dc_comoving comoving);

/* For a stored number. One that names nothing counts as 0. */
dc_unmodelled dc_unmodelled_of(double number);

/* Such as "radiation". */
const char *dc_unmodelled_name(dc_unmodelled unmodelled);

/* Whether any parameter differs from that of a blank header. */
bool dc_has_cosmology(const dc_cosmology *cosmology);

/* Guesses whether the values are comoving, for a header that has no flag for it. */
bool dc_looks_comoving(const dc_cosmology *cosmology, double scale_factor);

/* From now on the values count as physical ones. */
void dc_cosmology_isolate(dc_cosmology *cosmology);
