/* The second dimension in the decomposition of direct gravity's pairs.
 *
 * A rank's band is the tiles of `depth` ranks in a row, from itself on round the ring. Sources
 * that visit the rank meet the whole band, so only those of every depth-th rank need to come. With
 * a depth near the root of half the ranks, a rank's traffic falls as that root grows. */
#pragma once

#include "kernels/particles/gravity.h"

/* The tiles of one kind, on all ranks. */
typedef struct {
    int ranks;
    int64_t *before; /* for each rank and the end, the tiles of all lower ranks */
    int64_t most;    /* on one rank */
} dc_tile_census;

/* Sets a rank's count. Call it for each rank in turn. */
void dc_census_enter(dc_tile_census *census, int rank, int64_t tiles);

/* Where the tiles of the ranks so many `places` on from `rank` lie in that rank's band. */
dc_range dc_band_tiles(const dc_tile_census *census, int rank, dc_range places);

/* The tiles that take part in an evaluation: of all ranks, and the most that one adds to a band. */
typedef struct {
    int64_t sources, reacting; /* all of the first react, or none */
    int64_t targets, most;
} dc_band_load;

/* The depth that moves the fewest bytes, among those whose bands have at most `room` tiles. A depth
 * of 1 is the plain ring, and needs no room. */
int dc_band_depth(int ranks, dc_precision precision, dc_band_load load, int64_t room);
