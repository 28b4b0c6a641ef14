/* The parts of a leapfrog step that are linear in N: one block for a tile, one thread for a body.
 */
#include "base/sizes.h"
#include "kernels/launch.h"
#include "kernels/particles/gravity.h"
#include "kernels/particles/gravity_math.h"

namespace {

__global__ void fill(const dc_fill_job job) {
    const dc_unlike own = dc_fill_lane(&job, blockIdx.x, threadIdx.x);
    const dc_unlike any = {__syncthreads_or(own.mass) != 0, __syncthreads_or(own.softening) != 0};
    if (threadIdx.x == 0)
        dc_fill_header(&job, blockIdx.x, any);
}

__global__ void drift(const dc_tile_drift_job job) {
    if (threadIdx.x < dc_tile_at(job.tiles, blockIdx.x)->count)
        dc_drift_body(&job, blockIdx.x, threadIdx.x);
}

__global__ void kick(const dc_tile_kick_job job) {
    if (threadIdx.x < dc_tile_at(job.block.tiles, blockIdx.x)->count)
        dc_kick_body(&job, blockIdx.x, threadIdx.x);
}

/* Atomic, because a pair kernel may be depositing into the same sums. Most limbs are zero. */
__global__ void merge(unsigned long long *sums, const int64_t *other, int64_t words) {
    int64_t word = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (word < words && other[word])
        atomicAdd(sums + word, other[word]);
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
    drift<<<job->tile_count, dc_tile_size(job->precision), 0, dc_cuda_stream(device, stream)>>>(
        *job);
}

DC_KERNEL(gravity_kick) {
    if (!job->block.count)
        return;
    kick<<<job->block.count, dc_tile_size(job->shape.precision), 0,
           dc_cuda_stream(device, stream)>>>(*job);
}

DC_KERNEL(gravity_merge) {
    constexpr int THREADS = 256;
    merge<<<dc_ceil_div(job->words, THREADS), THREADS, 0, dc_cuda_stream(device, stream)>>>(
        reinterpret_cast<unsigned long long *>(job->sums), job->other, job->words);
}
