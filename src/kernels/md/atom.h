/* Atoms in a periodic box.
 *
 * The box's lengths and all positions are multiples of one power of two, the quantum. So a shift by
 * a length, and the difference of two positions, are exact: a pair's distance has the same bits
 * whichever images stand for it, and whenever they were last wrapped. */
#pragma once

#include "base/inline.h"

#include <stdint.h>

enum { DC_MOST_ATOM_TYPES = 32 };

typedef struct {
    double position[3], velocity[3];
    int64_t id;
    int64_t index; /* its place in the order of the ids */
    int64_t type;  /* from 0 */
} dc_atom;

/* What the forces need of an atom, or of a ghost. */
typedef struct {
    double position[3];
    int64_t type;
} dc_site;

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

/* For a position less than a length outside. */
DC_INLINE double dc_md_wrapped(double position, double length) {
    return position < 0 ? position + length : position >= length ? position - length : position;
}

/* What kernels tell the schedule. They only ever raise a member. */
typedef struct {
    int64_t stale;       /* 1 if an atom has moved half the skin since the lists were built */
    int64_t runaway;     /* the largest id of an atom that moved too far in one step, or -1 */
    int64_t overlap;     /* the same for an atom too close to another */
    int64_t most_listed; /* the neighbours of one atom */
} dc_md_alarms;
