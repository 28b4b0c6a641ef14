/* The kernels of the Hermite integrator, and the memory that they work on.
 *
 * Sources stay on their rank, in tiles by global index. The bodies that are due become a list of
 * targets. Each target meets each tile in floating point, always in the same order, and the partial
 * sums are deposited into integers. So no order of the list, and no split over ranks, shows. */
#pragma once

#include "kernels/particles/gravity.h"

enum { DC_HERMITE_TILE = DC_TILE_DOUBLE };

/* A tile is one array for each of these, in the frame's units. Padding has no mass, and lies at
 * DC_FAR. */
enum {
    DC_LANE_POSITION = 0,
    DC_LANE_VELOCITY = 3,
    DC_LANE_MASS = 6,
    DC_LANE_SOFTENING2,
    DC_LANE_FIELDS
};

typedef struct {
    double field[DC_LANE_FIELDS][DC_HERMITE_TILE];
} dc_hermite_tile;

/* A predicted body, in the frame's units. It travels between ranks as bytes. */
typedef struct {
    double position[3], velocity[3], softening2;
    int32_t source; /* its index among all sources, or -1 */
    int32_t slot;   /* on its own rank */
} dc_target;

/* DC_SUM_UNFIT counts the deposits that were out of range, in its first limb. */
enum { DC_SUM_ACCELERATION = 0, DC_SUM_JERK = 3, DC_SUM_DEPTH = 6, DC_SUM_UNFIT, DC_HERMITE_SUMS };

typedef struct {
    int64_t limb[DC_LIMBS_DOUBLE][DC_HERMITE_SUMS];
} dc_target_sums;

/* One block step, as the device finds it. It starts zeroed. */
typedef struct {
    uint64_t soonest; /* the bits of its time, inverted: the largest is the earliest */
    int64_t count;    /* of the targets */
} dc_block_step;

/* By slot. Each body is at its own time, with triples in the user's units. Times and steps count in
 * ticks. A step is a power of two that divides the body's time, or 0 once it has collapsed. */
typedef struct {
    double *position, *velocity, *acceleration, *jerk, *time, *step;
} dc_hermite_state;

typedef enum {
    DC_HERMITE_STEP,  /* the bodies that are due take their steps */
    DC_HERMITE_START, /* all get their first forces and steps, and are shown */
    DC_HERMITE_LOOK,  /* copies of all take a shorter step, and are shown */
    DC_HERMITE_SHOW   /* those copies get their accelerations and potentials */
} dc_hermite_stage;

typedef struct {
    dc_hermite_stage stage;
    /* With a `block`, the time and the count are the device's own, so that the host can queue many
     * steps. Those after `until`, or after a collapse, do nothing. */
    dc_block_step *block;
    double time, until;
    int64_t count;
    bool fills_list, fills_tiles; /* what `predict` does */

    /* This rank's bodies: its sources from slot 0, and its massless ones from the next tile on. */
    int64_t sources, massless, first_source;
    dc_hermite_state state;
    dc_motion shown;
    double *potential;
    dc_hermite_tile *tiles; /* for all slots */
    bool one_softening;     /* on all ranks */

    dc_target *targets;
    dc_target_sums *sums;

    double eta, tick, longest_step;
    double mass; /* of all bodies, in the frame's units */
    double inverse_length, inverse_speed, acceleration_unit, jerk_unit, potential_unit;
    dc_external external;
} dc_hermite_job;

/* Finds the block's time: the soonest at which one of this rank's bodies is due. */
DC_DECLARE_KERNEL(hermite_schedule, dc_hermite_job);
/* With a block, it lists those that are due in any order, and counts them. Without, all. */
DC_DECLARE_KERNEL(hermite_predict, dc_hermite_job);
/* Adds what this rank's tiles do to the targets. */
DC_DECLARE_KERNEL(hermite_pull, dc_hermite_job);
/* The targets must be this rank's own. It clears their sums. */
DC_DECLARE_KERNEL(hermite_correct, dc_hermite_job);
