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
    DC_LANE_RESIDUAL = 6,
    DC_LANE_MASS = 9,
    DC_LANE_SOFTENING2,
    DC_LANE_FIELDS
};

typedef struct {
    double field[DC_LANE_FIELDS][DC_HERMITE_TILE];
} dc_hermite_tile;

/* A predicted body, in the frame's units. It travels between ranks as bytes. */
typedef struct {
    double position[3], velocity[3], residual[3], softening2;
    int32_t source;     /* its index among all sources, or -1 */
    int32_t slot;       /* on its own rank */
    float radius, step; /* for collisions; the second is the time since its last step */
} dc_target;

/* The last is that of (3 ṙ / r)⁴, which the quickest encounter dominates. */
enum {
    DC_SUM_ACCELERATION = 0,
    DC_SUM_JERK = 3,
    DC_SUM_DEPTH = 6,
    DC_SUM_CLOSING,
    DC_HERMITE_SUMS
};

/* It brings the last sum into the range of the limbs. */
#define DC_CLOSING_SCALE 0x1p64

/* That sum only limits a step, so it may be cut off where the others would not fit. */
DC_INLINE double dc_closing_deposit(double sum) {
    return sum * DC_CLOSING_SCALE < 0x1p98 ? sum * DC_CLOSING_SCALE : 0x1p98;
}

typedef struct {
    int64_t limb[DC_LIMBS_DOUBLE][DC_HERMITE_SUMS];
    int64_t unfit; /* the deposits that were out of range; and DC_CONTACT from each rank that found
                      one */
} dc_target_sums;

#define DC_CONTACT (INT64_C(1) << 32)

/* Without a cap, the step of a body that feels no force: longer than any run. */
#define DC_ENDLESS_STEP 0x1p200

/* One block step, as the device finds it. It starts zeroed. */
typedef struct {
    uint64_t soonest; /* the bits of its time, inverted: the largest is the earliest */
    int64_t count;    /* of the targets */
    int64_t due;      /* from hermite_list: the bodies that are due, even if it has listed none */
} dc_block_step;

/* When the next of DC_HERMITE_TILE bodies in a row are due, and how many. It starts zeroed. */
typedef struct {
    uint64_t soonest;
    int32_t count;
    int32_t holds; /* since none of them has been listed */
} dc_due_group;

/* The step that the criterion wanted in the middle of a body's last one, or 0, and when that was.
 */
enum { DC_CRITERION_STEP, DC_CRITERION_TIME, DC_CRITERION_REALS };

/* By slot. Each body is at its own time, with triples in the user's units. Times and steps count in
 * ticks. A step is a power of two that divides the body's time, or 0 once it has collapsed. After a
 * contact, it is the last one's negative. */
typedef struct {
    double *position, *velocity, *acceleration, *jerk, *time, *step;
    double *snap, *crackle;              /* a″ and a‴, from the last step */
    double *own_acceleration, *own_jerk; /* without the external potentials */
    double *criterion;
    double *residual; /* what rounding took from the position: a tight pair far out needs it */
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
    int64_t room;                 /* this and the next are for `survey` and `list` */
    dc_due_group *groups;

    /* This rank's bodies: its sources from slot 0, and its massless ones from the next tile on. */
    int64_t sources, massless, first_source;
    dc_hermite_state state;
    dc_motion shown;
    double *potential;
    dc_hermite_tile *tiles; /* for all slots */
    double *radius; /* for all slots, in the frame's units, and negative for a body that is gone; or
                       NULL */
    bool one_softening; /* on all ranks */
    bool spline;        /* the softening's kernel; else Plummer's */

    dc_target *targets;
    dc_target_sums *sums;

    double eta, tick, longest_step;
    double start; /* the time of tick 0 */
    double mass;  /* of all bodies, in the frame's units */
    double inverse_length, inverse_speed, acceleration_unit, jerk_unit, potential_unit;
    dc_external external;
} dc_hermite_job;

/* Finds the block's time: the soonest at which one of this rank's bodies is due. */
DC_DECLARE_KERNEL(hermite_schedule, dc_hermite_job);
/* With a block, it lists those that are due in any order, and counts them. Without, all. */
DC_DECLARE_KERNEL(hermite_predict, dc_hermite_job);
/* As hermite_schedule, but it looks only at the groups that have changed, and renews them. */
DC_DECLARE_KERNEL(hermite_survey, dc_hermite_job);
/* Lists the bodies that are due in their order; or none, if they are more than there is room for.
 */
DC_DECLARE_KERNEL(hermite_list, dc_hermite_job);
/* Adds what this rank's tiles do to the targets. */
DC_DECLARE_KERNEL(hermite_pull, dc_hermite_job);
/* Marks the targets that have touched one of this rank's sources. */
DC_DECLARE_KERNEL(hermite_touch, dc_hermite_job);
/* The targets must be among the job's bodies. It clears their sums. */
DC_DECLARE_KERNEL(hermite_correct, dc_hermite_job);
