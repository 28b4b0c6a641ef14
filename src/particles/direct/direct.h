/* Direct gravity: a system whose bodies lie in tiles, and the force among them. */
#pragma once

#include "kernels/particles/due.h"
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
    uint64_t *tag; /* it and the next three are for block steps */
    double *softening2;
    dc_due_job due;
    dc_event *due_counted;

    /* Pinned. */
    double *vectors; /* one for each slot */
    double *scalars; /* two for each slot */
    dc_fault *seen_fault;

    double *spare;
    int64_t (*due_counts)[DC_KINDS]; /* of each rank, for block steps */
} dc_direct;

/* For the rank with the largest share, beside the particles as they were read. If it is `lean`,
 * it keeps no copy of other ranks' shares, and sends more for the same bits. Not collective. */
dc_memory_need dc_direct_need(int64_t bodies, int ranks, dc_precision precision, bool lean);

/* Moves the bodies to the devices. They must have their G and their softening, and at most
 * DC_MOST_SOURCES of them a mass. */
dc_status dc_direct_create(dc_direct *direct, dc_team *team, dc_device *device,
                           dc_particles *particles, dc_precision precision, bool lean);

dc_force dc_direct_force(dc_direct *direct);

static inline int64_t dc_direct_tiles(const dc_direct *direct) {
    return direct->partition.own_tiles[DC_SOURCES] + direct->partition.own_tiles[DC_TARGETS];
}

/* Gives the bodies tags, for block steps. Each must have a softening, if it has mass. */
dc_status dc_direct_allow_steps(dc_direct *direct);
/* What that adds to dc_direct_need. Not collective. */
dc_memory_need dc_direct_steps_need(int64_t bodies, int ranks, dc_precision precision);

/* A part of the force: adds the sources' pull to the due bodies of the state. */
void dc_direct_pull_due(dc_direct *direct, const dc_evaluation *evaluation, dc_pair_job pairs);
