/* Hard binaries that follow Kepler's equation while nothing is near them.
 *
 * The kernels then see one member at the centre of mass with both masses, and the other parked.
 * Between blocks, the host looks for such pairs, and checks each as often as its neighbours move.
 * All ranks hold all binaries, and decide alike. The functions are collective. */
#pragma once

#include "io/state.h"
#include "particles/hermite/neighbours.h"

/* In the order of the choices of --binaries. The first is for clusters, and leaves out the pairs
 * whose flattened field counts. */
typedef enum { DC_BINARIES_AUTO, DC_BINARIES_KEPLER, DC_BINARIES_DIRECT } dc_binary_motion;

/* It has only reals, as a checkpoint stores it. An unused one is zeroed. */
typedef struct {
    double member[2], mass[2]; /* the indices among the sources; the second is parked */
    double checked, due;       /* in ticks */
    dc_orbit orbit;            /* of the second about the first, at the last check */
    dc_tide tide;
} dc_binary;

/* A member lies at this multiple of the relative orbit from the centre of mass. */
static inline double dc_binary_lever(const dc_binary *binary, int member) {
    return (member ? binary->mass[0] : -binary->mass[1]) / (binary->mass[0] + binary->mass[1]);
}

/* Zeroed, it has no room, and leaves all to the blocks. */
typedef struct {
    dc_neighbours neighbours;
    const double *true_mass; /* laid out as the neighbours' */
    dc_binary_motion motion; /* if it is direct, those from a checkpoint are resolved */

    dc_binary *list, *kept; /* the second is this rank's rows, for a checkpoint */
    int64_t count, room;
    dc_range rows;
    double until_search; /* blocks */
    double *steps;       /* for the search */
    dc_state_vector *centres;
} dc_binaries;

/* Host memory on each rank. Not collective. */
int64_t dc_binaries_need(int64_t bodies, int64_t slots);

/* The caller has set the members before the gap, but for the neighbours' masses. It leaves the
 * errors in the team and the device. */
void dc_binaries_create(dc_binaries *binaries, int64_t sources, dc_arena *arena);

/* For a start at the time 0. */
void dc_binaries_reset(dc_binaries *binaries);

/* In place of dc_blocks_advance. A round of checks counts as a step. */
void dc_binaries_advance(dc_binaries *binaries, double until, double seconds, dc_advance *advance);

/* In place of the stage DC_HERMITE_SHOW: it shows each member where it is. */
void dc_binaries_show(dc_binaries *binaries, double time);

/* As in dc_system_table. The first two are not collective. */
void dc_binaries_name_state(dc_binaries *binaries, dc_state *state);
void dc_binaries_fetch_state(dc_binaries *binaries);
void dc_binaries_restore(dc_binaries *binaries);
