#include "host/grids/wave.h"

#include "host/variants.h"

#include <omp.h>

/* The planes of a tile that the stencil spans stay in the cache. Less work than PARALLEL_CELLS does
 * not pay for waking the threads. */
enum { TILE_ROWS = 16, ROW_BYTES_3D = 2048, ROW_BYTES_2D = 16384, PARALLEL_CELLS = 16384 };

DC_SIMD_LOOPS(const dc_wave_loops, wave);

typedef struct {
    dc_brick region;
    int64_t along, up, across;
} tiling;

/* Several tiles for each thread, but long ones. */
static tiling tiling_of(const dc_wave_job *job) {
    const dc_range *axis = job->region.axis;
    const int64_t width =
        (job->three ? ROW_BYTES_3D : ROW_BYTES_2D) / dc_real_bytes(job->precision);
    tiling tiles = {job->region, 1, dc_ceil_div(axis[1].count, TILE_ROWS),
                    dc_max(1, axis[2].count / width)};
    tiles.along = dc_min(dc_ceil_div(axis[0].count, 32),
                         dc_ceil_div(8 * (int64_t)omp_get_max_threads(), tiles.up * tiles.across));
    return tiles;
}

static dc_brick tile_of(const tiling *tiles, int64_t tile) {
    const dc_range *axis = tiles->region.axis;
    return (dc_brick){{dc_split_range(axis[0], tiles->along, tile / (tiles->up * tiles->across)),
                       dc_split_range(axis[1], tiles->up, tile / tiles->across % tiles->up),
                       dc_split_range(axis[2], tiles->across, tile % tiles->across)}};
}

DC_KERNEL(wave_step) {
    const tiling tiles = tiling_of(job);
#pragma omp parallel for schedule(dynamic) if (dc_brick_size(job->region) > PARALLEL_CELLS)
    for (int64_t tile = 0; tile < tiles.along * tiles.up * tiles.across; tile++)
        loops[device->isa][job->precision]->step_tile(job, tile_of(&tiles, tile));
}

DC_KERNEL(wave_edge) {
    const tiling tiles = tiling_of(&job->wave);
#pragma omp parallel for schedule(dynamic) if (dc_brick_size(tiles.region) > PARALLEL_CELLS)
    for (int64_t tile = 0; tile < tiles.along * tiles.up * tiles.across; tile++)
        loops[device->isa][job->wave.precision]->edge_tile(job, tile_of(&tiles, tile));
}
