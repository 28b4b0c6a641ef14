/* Bodies on the devices, under direct gravity and kick-drift-kick leapfrog. */
#pragma once

#include "workloads/nbody/frame.h"
#include "workloads/nbody/ring.h"

#define DC_MOST_SOURCES (INT64_C(1) << DC_SOURCE_BITS)

/* Its memory belongs to the device, and to the particles' arena. It must not be moved. */
typedef struct {
    dc_team *team;
    dc_device *device;
    dc_particles *particles;
    dc_precision precision;
    dc_partition partition;
    dc_frame frame;
    dc_ring ring;
    double interactions; /* so far: sources times bodies, for each evaluation */
    double dt;

    /* On the device. */
    dc_tile *tiles;
    int64_t *sums;
    dc_motion state, aside;
    const dc_motion *latest; /* the one that the last evaluation was for */
    double *potential;
    dc_fault *fault;

    double *staging; /* pinned: a vector for each slot */
    dc_fault *seen_fault;
    double *spare;
} dc_direct;

/* For the rank with the largest share, beside the particles as they were read. Not collective. */
dc_memory_need dc_direct_need(int64_t bodies, int ranks, dc_precision precision);

/* Moves the bodies to the devices. They must have their G and their softening, and at most
 * DC_MOST_SOURCES of them a mass. */
dc_status dc_direct_create(dc_direct *direct, dc_team *team, dc_device *device,
                           dc_particles *particles, dc_precision precision, double dt);

/* Moves the particles' positions and velocities to the devices again, as after a checkpoint. */
dc_status dc_direct_restore(dc_direct *direct);

/* The next three only queue their work, and keep the message schedule after an error. */

/* Accelerations and potentials where the bodies stand, after `step`. It must come first. */
void dc_direct_start(dc_direct *direct, int64_t step);
void dc_direct_step(dc_direct *direct, int64_t step, bool with_potential);
/* A copy of the state after `step`, taken `offset` further, with potentials. */
void dc_direct_look_ahead(dc_direct *direct, int64_t step, double offset);

/* Waits for the device, and agrees on its errors and on pairs whose force was out of range. */
dc_status dc_direct_settle(dc_direct *direct);

/* Brings the latest positions, velocities and potentials into the particles, and the accelerations
 * if they are wanted. The latest evaluation must have had potentials. */
dc_status dc_direct_fetch(dc_direct *direct, bool with_acceleration);

/* Brings the positions and velocities after the last whole step into the particles. */
dc_status dc_direct_fetch_state(dc_direct *direct);
