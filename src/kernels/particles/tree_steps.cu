/* The tree's kernels but the walk: one thread for each item, and CUB for the sort. */
#include "kernels/items.cuh"
#include "kernels/particles/tree.h"
#include "kernels/particles/tree_let.h"
#include "kernels/particles/tree_transfer.h"

#include <cub/device/device_radix_sort.cuh>

namespace {

constexpr int THREADS = 128, MOST_BLOCKS = 2048, SPREAD_THREADS = 65536;

#define EACH(name) DC_ITEM_KERNEL(tree_##name, job->count, dc_tree_##name)
DC_TREE_STEPS(EACH)

/* A node's loads wait for each other, and those of a warp's lanes lie far apart. So the few nodes
 * of a level near the root are spread over more warps, down to one for each. Only the card knows
 * how many a level has; the job's count is a bound. */
template <void (*Item)(const dc_tree_job *, int64_t)>
__global__ void __launch_bounds__(THREADS, 4)
    each_node(const __grid_constant__ dc_tree_job job, int64_t spread) {
    const int64_t nodes = dc_min(job.count, job.tally->nodes[job.level]);
    const int64_t thread = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    int shift = 5;
    while (shift && nodes << shift > spread)
        shift--;
    if (thread >> shift < nodes && thread >> shift << shift == thread)
        Item(&job, thread >> shift);
}

#define EACH_NODE(name)                                                                            \
    DC_KERNEL(tree_##name) {                                                                       \
        const int64_t spread = dc_min(32 * job->count, SPREAD_THREADS);                            \
        each_node<dc_tree_##name><<<dc_ceil_div(dc_max(job->count, spread), THREADS), THREADS, 0,  \
                                    dc_cuda_stream(device, stream)>>>(*job, spread);               \
    }
DC_TREE_LEVEL_STEPS(EACH_NODE)

__device__ __forceinline__ void widen(uint64_t *bound, unsigned long long key) {
    for (int shift = 16; shift; shift /= 2)
        key = max(key, __shfl_xor_sync(~0U, key, shift));
    if (threadIdx.x % 32 == 0)
        dc_widen(bound, key);
}

__global__ void __launch_bounds__(THREADS) tree_extent(const __grid_constant__ dc_tree_job job) {
    uint64_t highest[3] = {}, inverted_lowest[3] = {};
    for (int64_t i = int64_t(blockIdx.x) * THREADS + threadIdx.x; i < job.count;
         i += int64_t(gridDim.x) * THREADS)
        for (int axis = 0; axis < 3; axis++) {
            const uint64_t key = dc_key_of(job.bodies[i].position[axis]);
            highest[axis] = max(highest[axis], key);
            inverted_lowest[axis] = max(inverted_lowest[axis], ~key);
        }
    for (int axis = 0; axis < 3; axis++) {
        widen(&job.tally->highest[axis], highest[axis]);
        widen(&job.tally->inverted_lowest[axis], inverted_lowest[axis]);
    }
}

DC_KERNEL(tree_extent) {
    tree_extent<<<dc_min(MOST_BLOCKS, dc_ceil_div(job->count, THREADS)), THREADS, 0,
                  dc_cuda_stream(device, stream)>>>(*job);
}

DC_KERNEL(tree_sort_scratch) {
    cub::DoubleBuffer<uint64_t> keys(nullptr, nullptr);
    cub::DoubleBuffer<uint32_t> order(nullptr, nullptr);
    size_t bytes = 0;
    dc_cuda_ok(device,
               cub::DeviceRadixSort::SortPairs(nullptr, bytes, keys, order, int(job->count)),
               "planning a sort");
    *job->bytes = int64_t(bytes);
}

DC_KERNEL(tree_sort) {
    const cudaStream_t queue = dc_cuda_stream(device, stream);
    cub::DoubleBuffer<uint64_t> keys(job->keys[0], job->keys[1]);
    cub::DoubleBuffer<uint32_t> order(job->order[0], job->order[1]);
    size_t bytes = job->scratch_bytes;
    const int count = int(job->count);
    cudaError_t result =
        cub::DeviceRadixSort::SortPairs(job->scratch, bytes, keys, order, count, 0, 64, queue);
    if (result == cudaSuccess && keys.selector)
        result = cudaMemcpyAsync(job->keys[0], job->keys[1], count * sizeof(uint64_t),
                                 cudaMemcpyDeviceToDevice, queue);
    if (result == cudaSuccess && order.selector)
        result = cudaMemcpyAsync(job->order[0], job->order[1], count * sizeof(uint32_t),
                                 cudaMemcpyDeviceToDevice, queue);
    dc_cuda_ok(device, result, "sorting");
}

} // namespace
