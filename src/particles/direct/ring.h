/* The schedule of one force evaluation over a ring of ranks.
 *
 * A rank first gathers its band (see band.h), which doubles in each stage. Then the sources of the
 * ranks depth, 2 depth, ... places back visit it, in pieces. Up to half way round, it works out the
 * forces both ways, and sends the reactions straight back. Beyond that, it needs the pieces only
 * for the band's massless targets. At last the band's sums go home, a half in each stage. While the
 * kernels of one stage run, the host returns the sums of the stage before, and fetches the tiles of
 * the stage after.
 *
 * The upload stream orders the tiles' departures and arrivals. The download stream orders those of
 * the sums, and their merges. */
#pragma once

#include "mpi/exchange.h"
#include "particles/direct/band.h"
#include "particles/partition.h"

enum { DC_RING_SLOTS = 2 };

typedef struct {
    dc_team *team;
    dc_device *device;
    int64_t pieces; /* of a rank's sources; 0 if none travel */
    int64_t room;   /* for the tiles of the bands */
    dc_tile_census census[DC_KINDS];
    dc_tile_census due; /* which the caller fills in for an evaluation of targets only */

    dc_exchange tiles_exchange, reactions_exchange;

    /* On the device. */
    dc_block bands;
    dc_body_tile *remote_tiles[DC_RING_SLOTS], *landed;
    int64_t *reactions[DC_RING_SLOTS], *returned;

    dc_event *tiles_filled, *piece_arrived, *piece_done[DC_RING_SLOTS], *slot_free,
        *reactions_merged;
} dc_ring;

/* For a rank that owns `tiles` tiles, or one more if it has both kinds. A `lean` ring has no bands,
 * and smaller pieces. Not collective. */
dc_memory_need dc_ring_need(int64_t tiles, int ranks, dc_precision precision, bool lean);

/* Errors go to the device. Not collective. */
void dc_ring_create(dc_ring *ring, dc_team *team, dc_device *device, const dc_partition *partition,
                    dc_precision precision, bool lean);

/* What an evaluation would work on. Not collective. */
dc_band_load dc_ring_load(const dc_ring *ring, bool targets_only);

/* Adds all forces on this rank's bodies to their sums. `own` gives the shape, the fault record and
 * the step, and has the rank's sources as its columns and its targets as its rows. It starts and
 * ends in the order of the first compute stream. With `targets_only` the sources feel nothing, and
 * the rows are those that `due` counts. */
void dc_ring_evaluate(dc_ring *ring, const dc_pair_job *own, bool targets_only);
