/* Direct gravity: a system whose bodies lie in tiles, and the force among them. */
#pragma once

#include "particles/direct/ring.h"
#include "particles/force.h"
#include "particles/frame.h"

#define DC_MOST_SOURCES (INT64_C(1) << DC_SOURCE_BITS)

/* Its memory belongs to the device, and to the particles' arena. It must not be moved. */
typedef struct {
    dc_system system; /* it counts sources times bodies for each evaluation */
    dc_device *device;
    dc_precision precision;
    dc_partition partition;
    dc_frame frame;
    dc_ring ring;

    /* On the device. */
    dc_body_tile *tiles;
    int64_t *sums;
    dc_motion state, aside;
    double *potential;
    dc_fault *fault;

    /* Pinned. */
    double *vectors; /* one for each slot */
    double *scalars; /* two for each slot */
    dc_fault *seen_fault;

    double *spare;
} dc_direct;

/* For the rank with the largest share, beside the particles as they were read. Not collective. */
dc_memory_need dc_direct_need(int64_t bodies, int ranks, dc_precision precision);

/* Moves the bodies to the devices. They must have their G and their softening, and at most
 * DC_MOST_SOURCES of them a mass. */
dc_status dc_direct_create(dc_direct *direct, dc_team *team, dc_device *device,
                           dc_particles *particles, dc_precision precision);

dc_force dc_direct_force(dc_direct *direct);
