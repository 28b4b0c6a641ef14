#include "particles/direct/band.h"

void dc_census_enter(dc_tile_census *census, int rank, int64_t tiles) {
    census->before[rank + 1] = census->before[rank] + tiles;
    census->most = dc_max(rank ? census->most : 0, tiles);
}

/* `rank` may count on into a second lap. */
static int64_t tiles_before(const dc_tile_census *census, int64_t rank) {
    return rank / census->ranks * census->before[census->ranks] +
           census->before[rank % census->ranks];
}

dc_range dc_band_tiles(const dc_tile_census *census, int rank, dc_range places) {
    const int64_t first = tiles_before(census, rank + places.first);
    return (dc_range){first - census->before[rank],
                      tiles_before(census, rank + dc_range_end(places)) - first};
}

int dc_band_depth(int ranks, dc_precision precision, dc_band_load load, int64_t room) {
    const int64_t sums = dc_sum_bytes((dc_sum_shape){precision, 3}, 1);
    int64_t least = INT64_MAX;
    int best = 1;
    for (int depth = 1, doublings = 0; depth <= ranks; depth++) {
        doublings += depth > 1 << doublings;
        const int64_t mutual = ranks / 2 / depth,
                      visits = load.targets ? (ranks - 1) / depth : mutual;
        const int64_t bytes =
            (depth - 1) * (load.reacting + load.targets) * (DC_TILE_BYTES + sums) +
            visits * load.sources * DC_TILE_BYTES + mutual * load.reacting * sums;
        const int64_t cost = bytes + doublings + visits; /* so the messages break a tie */
        if (cost < least && (depth == 1 || depth * load.most <= room)) {
            least = cost;
            best = depth;
        }
    }
    return best;
}
