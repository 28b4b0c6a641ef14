#include "kernels/items.cuh"
#include "kernels/pairs/pairs.h"

namespace {

/* Enough blocks to fill any card many times over. */
constexpr int64_t WANTED_BLOCKS = 16384;

__device__ void merge_tiles(const dc_pairs_job *job, int64_t row) {
    dc_partial partial = job->partials[row];
#pragma unroll 8
    for (int64_t tile = 0; tile < dc_tiles_for(job->y.own.count); tile++)
        dc_merge_tile(job->reduction, &partial, job->tile_partials[tile * job->x.own.count + row]);
    job->partials[row] = partial;
}

} // namespace

DC_KERNEL(pairs_meet) {
    const int64_t rows = job->x.own.count;
    const int64_t across = dc_ceil_div(rows, DC_PAIR_THREADS * job->rows_at_once);
    const int64_t down = dc_min(dc_tiles_for(job->y.own.count), dc_ceil_div(WANTED_BLOCKS, across));
    dc_launch_compiled(device, stream, job->code.card_kernel, across, job->tile_partials ? down : 1,
                       DC_PAIR_THREADS, job);
    if (job->tile_partials)
        dc_launch_items<dc_pairs_job, merge_tiles>(device, stream, job, rows);
}
