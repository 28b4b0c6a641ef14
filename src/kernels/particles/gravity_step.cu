/* The parts of a leapfrog step that are linear in N: one block for each component of a tile, and
 * one thread for a body.
 */
#include "kernels/items.cuh"
#include "kernels/particles/gravity.h"
#include "kernels/particles/gravity_math.h"

namespace {

__global__ void fill(const dc_fill_job job) {
    const dc_unlike own = dc_fill_lane(&job, blockIdx.x, threadIdx.x);
    const dc_unlike any = {__syncthreads_or(own.mass) != 0, __syncthreads_or(own.softening) != 0};
    if (threadIdx.x == 0)
        dc_fill_header(&job, blockIdx.x, any);
}

__global__ void drift(const __grid_constant__ dc_tile_drift_job job) {
    if (threadIdx.x < dc_tile_at(job.tiles, blockIdx.x)->count)
        dc_drift_lane(&job, blockIdx.x, threadIdx.x, blockIdx.y);
}

__global__ void kick(const dc_tile_kick_job job) {
    if (threadIdx.x < dc_tile_at(job.block.tiles, blockIdx.x)->count)
        dc_kick_lane(&job, blockIdx.x, threadIdx.x, blockIdx.y);
}

/* Atomic, because a pair kernel may be depositing into the same sums. Most limbs are zero. */
__device__ void merge(const dc_merge_job *job, int64_t word) {
    if (job->other[word])
        atomicAdd(reinterpret_cast<unsigned long long *>(job->sums) + word, job->other[word]);
}

} // namespace

DC_KERNEL(gravity_fill) {
    if (!job->bodies.count)
        return;
    fill<<<dc_fill_tiles(job), dc_tile_size(job->precision), 0, dc_cuda_stream(device, stream)>>>(
        *job);
}

DC_KERNEL(gravity_drift) {
    if (!job->tile_count)
        return;
    drift<<<dim3(job->tile_count, 3), dc_tile_size(job->precision), 0,
            dc_cuda_stream(device, stream)>>>(*job);
}

DC_KERNEL(gravity_kick) {
    if (!job->block.count)
        return;
    kick<<<dim3(job->block.count, job->shape.components), dc_tile_size(job->shape.precision), 0,
           dc_cuda_stream(device, stream)>>>(*job);
}

DC_ITEM_KERNEL(gravity_merge, job->words, merge)
DC_ITEM_KERNEL(gravity_admit, job->count, dc_admit_tile)
