#include "kernels/items.cuh"
#include "kernels/particles/levels.h"

namespace {

constexpr int THREADS = 256, MOST_BLOCKS = 1024;

__global__ void count_levels(const __grid_constant__ dc_level_job job) {
    __shared__ unsigned counts[DC_LEVELS];
    if (threadIdx.x < DC_LEVELS)
        counts[threadIdx.x] = 0;
    __syncthreads();
    for (int64_t body = blockIdx.x * THREADS + threadIdx.x; body < job.bodies.count;
         body += gridDim.x * THREADS)
        atomicAdd(&counts[dc_level_of(job.bodies.tag[dc_tag_offset(&job.bodies, body)])], 1);
    __syncthreads();
    if (threadIdx.x < DC_LEVELS && counts[threadIdx.x])
        atomicAdd(reinterpret_cast<unsigned long long *>(job.counts) + threadIdx.x,
                  counts[threadIdx.x]);
}

} // namespace

DC_ITEM_KERNEL(level_kick, job->bodies.count, dc_level_kick)
DC_ITEM_KERNEL(level_sync, job->bodies.count, dc_level_sync)

DC_KERNEL(level_count) {
    count_levels<<<dc_min(MOST_BLOCKS, dc_ceil_div(job->bodies.count, THREADS)), THREADS, 0,
                   dc_cuda_stream(device, stream)>>>(*job);
}
