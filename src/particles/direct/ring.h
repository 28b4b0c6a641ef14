/* The schedule of one force evaluation over a ring of ranks.
 *
 * In round k a rank receives the sources of the rank k places on, in pieces. Up to half way
 * round, it works out the forces both ways, and sends the reactions straight back. Beyond that, it
 * needs the pieces only for its massless targets. While the kernel of one piece runs, the host
 * returns the reactions of the piece before, and fetches the piece after.
 *
 * The upload stream orders the pieces' arrivals. The download stream orders the reactions: their
 * departure, the arrival of this rank's own, and the merge of those into its sums. */
#pragma once

#include "kernels/particles/gravity.h"
#include "mpi/exchange.h"
#include "particles/partition.h"

enum { DC_RING_SLOTS = 2 };

typedef struct {
    dc_team *team;
    dc_device *device;
    const dc_partition *partition;
    int64_t piece_tiles, pieces;
    bool targets_only; /* in the latest evaluation */

    dc_exchange tiles_exchange, reactions_exchange;

    /* On the device. */
    dc_body_tile *remote_tiles[DC_RING_SLOTS];
    int64_t *reactions[DC_RING_SLOTS], *returned;

    dc_event *piece_arrived, *piece_done[DC_RING_SLOTS], *slot_free, *reactions_merged;
} dc_ring;

/* For a rank that owns `tiles` source tiles. Not collective. */
dc_memory_need dc_ring_need(int64_t tiles, int ranks, dc_precision precision);

/* Errors go to the device. Not collective. */
void dc_ring_create(dc_ring *ring, dc_team *team, dc_device *device, const dc_partition *partition,
                    dc_precision precision);

/* Adds all forces on this rank's bodies to their sums. `own` gives the shape, the fault record and
 * the step, and has the rank's sources as its columns and its targets as its rows. It starts and
 * ends in the order of the first compute stream. With `targets_only` the sources feel nothing, and
 * any rank may have targets. */
void dc_ring_evaluate(dc_ring *ring, const dc_pair_job *own, bool targets_only);
