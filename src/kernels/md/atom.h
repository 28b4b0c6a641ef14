/* Atoms in a periodic box.
 *
 * The box's lengths and all positions are multiples of one power of two, the quantum. So a shift by
 * a length, and the difference of two positions, are exact: a pair's distance has the same bits
 * whichever images stand for it, and whenever they were last wrapped. */
#pragma once

#include "base/bits.h"

enum { DC_MOST_ATOM_TYPES = 32 };

/* The alignment lets a card move these two in pieces of 16 bytes. */
typedef struct __attribute__((aligned(16))) {
    double position[3], velocity[3];
    int64_t id;
    int64_t index; /* its place in the order of the ids */
    int64_t type;  /* from 0 */
    double charge;
} dc_atom;

/* What the forces need of an atom, or of a ghost. */
typedef struct __attribute__((aligned(16))) {
    double position[3];
    uint64_t label; /* the charge, with the type in place of its five lowest bits */
} dc_site;

#define DC_TYPE_BITS ((uint64_t)DC_MOST_ATOM_TYPES - 1)

DC_INLINE dc_site dc_site_of(const dc_atom *atom) {
    const dc_site site = {{atom->position[0], atom->position[1], atom->position[2]},
                          (dc_bits_of(atom->charge) & ~DC_TYPE_BITS) | (uint64_t)atom->type};
    return site;
}

DC_INLINE int dc_type_of(const dc_site *site) {
    return (int)(site->label & DC_TYPE_BITS);
}

DC_INLINE double dc_charge_of(const dc_site *site) {
    return dc_double_of(site->label & ~DC_TYPE_BITS);
}

/* It reaches from 0 to `length`. */
typedef struct {
    double length[3], quantum;
} dc_md_box;

/* Adding this rounds a number below 2^51 quanta to whole quanta, which the low bits then count. */
DC_INLINE double dc_rounder(double quantum) {
    return 0x1.8p52 * quantum;
}

DC_INLINE double dc_quantised(double value, double quantum) {
    return value + dc_rounder(quantum) - dc_rounder(quantum);
}

/* Lists are stale once an atom has moved half the skin since they were built, and nearly so if one
 * more move like its last would take it there. */
typedef enum { DC_FRESH, DC_NEARLY_STALE, DC_STALE } dc_staleness;

/* What kernels tell the schedule. They only ever raise a member. */
typedef struct {
    int64_t stale;       /* a dc_staleness */
    int64_t runaway;     /* the largest id of an atom that moved too far in one step, or -1 */
    int64_t overlap;     /* the same for an atom too close to another */
    int64_t most_listed; /* the neighbours of one atom */
} dc_md_alarms;
