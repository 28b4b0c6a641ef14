/* The schedule of one force evaluation over a ring of ranks.
 *
 * In round k a rank is visited by the sources of the rank k places on, in pieces. Up to half way
 * round, it works out the forces both ways, and the reactions go straight home. Beyond that,
 * visitors come only for the sake of its massless targets. While the kernel of one piece runs, the
 * host returns the reactions of the piece before, and fetches the piece after.
 *
 * Messages go through pinned copies, or, with the device's `direct_mpi`, straight from and to its
 * memory. Then the host waits for what the copy streams would have waited for. */
#pragma once

#include "device/device.h"
#include "kernels/particles/gravity.h"
#include "particles/partition.h"

enum { DC_RING_SLOTS = 2 };

typedef struct {
    dc_team *team;
    dc_device *device;
    const dc_partition *partition;
    int64_t piece_tiles, pieces;

    /* Pinned. */
    dc_body_tile *outgoing, *incoming;
    int64_t *reactions_out, *reactions_in;
    /* On the device. */
    dc_body_tile *visitors[DC_RING_SLOTS];
    int64_t *reactions[DC_RING_SLOTS], *returned;

    dc_event *tiles_ready, *tiles_downloaded, *piece_uploaded, *piece_done[DC_RING_SLOTS];
    dc_event *reactions_downloaded, *reactions_merged;
} dc_ring;

/* For a rank that owns `tiles` source tiles. Not collective. */
dc_memory_need dc_ring_need(int64_t tiles, int ranks, dc_precision precision);

/* `pinned_tiles` has room for this rank's source tiles. Errors go to the device. Not collective. */
void dc_ring_create(dc_ring *ring, dc_team *team, dc_device *device, const dc_partition *partition,
                    dc_precision precision, dc_body_tile *pinned_tiles);

/* Adds all forces on this rank's bodies to their sums. `own` gives the shape, the fault record and
 * the step, and has the rank's sources as its columns and its targets as its rows. It starts and
 * ends in the order of the first compute stream. */
void dc_ring_evaluate(dc_ring *ring, const dc_pair_job *own);
