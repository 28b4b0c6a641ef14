/* The list of a block's bodies in their order, which is then the same on every rank. A block of
 * threads takes one group of bodies. */
#include "kernels/launch.h"
#include "kernels/particles/hermite.h"
#include "kernels/particles/hermite_math.h"

namespace {

constexpr int THREADS = DC_HERMITE_TILE, WARPS = THREADS / 32;

using Key = unsigned long long;

__device__ int64_t own_body() {
    return int64_t(blockIdx.x) * THREADS + threadIdx.x;
}

/* Beyond the last body it is 0, which is later than any time. */
__device__ Key own_key(const dc_hermite_job &job) {
    return own_body() < dc_hermite_bodies(&job) ? dc_due_key(&job, own_body()) : 0;
}

__global__ void __launch_bounds__(THREADS) survey(const __grid_constant__ dc_hermite_job job) {
    __shared__ Key of_warp[WARPS];
    dc_due_group group = job.groups[blockIdx.x];
    if (!group.holds) {
        const Key key = own_key(job);
        Key soonest = key;
        for (int shift = 16; shift; shift /= 2)
            soonest = max(soonest, __shfl_xor_sync(~0U, soonest, shift));
        if (threadIdx.x % 32 == 0)
            of_warp[threadIdx.x / 32] = soonest;
        __syncthreads();
        for (Key other : of_warp)
            soonest = max(soonest, other);
        group = {soonest, __syncthreads_count(key == soonest), 1};
        if (!threadIdx.x)
            job.groups[blockIdx.x] = group;
    }
    if (!threadIdx.x)
        atomicMax(reinterpret_cast<Key *>(&job.block->soonest), Key(group.soonest));
}

__global__ void __launch_bounds__(THREADS) list(const __grid_constant__ dc_hermite_job job) {
    __shared__ int before, due, in_warp[WARPS];
    const bool any = dc_due_in_group(&job, blockIdx.x);
    if (blockIdx.x && !any)
        return;
    if (!threadIdx.x)
        before = due = 0;
    const bool joins = any && own_key(job) == job.block->soonest;
    const unsigned joining = __ballot_sync(~0U, joins);
    if (threadIdx.x % 32 == 0)
        in_warp[threadIdx.x / 32] = __popc(joining);
    __syncthreads();
    for (unsigned group = threadIdx.x; group < gridDim.x; group += THREADS)
        if (const int count = dc_due_in_group(&job, group)) {
            atomicAdd(&due, count);
            if (group < blockIdx.x)
                atomicAdd(&before, count);
        }
    __syncthreads();
    const bool fits = dc_block_fits(&job, due);
    if (!blockIdx.x && !threadIdx.x) {
        job.block->due = due;
        job.block->count = fits ? due : 0;
    }
    if (!fits || !joins)
        return;
    int place = before + __popc(joining & ((1U << threadIdx.x % 32) - 1));
    for (unsigned warp = 0; warp < threadIdx.x / 32; warp++)
        place += in_warp[warp];
    dc_predict_body(&job, own_body(), place);
    job.groups[blockIdx.x].holds = 0;
}

} // namespace

DC_KERNEL(hermite_survey) {
    survey<<<dc_due_groups(job), THREADS, 0, dc_cuda_stream(device, stream)>>>(*job);
}

DC_KERNEL(hermite_list) {
    list<<<dc_due_groups(job), THREADS, 0, dc_cuda_stream(device, stream)>>>(*job);
}
