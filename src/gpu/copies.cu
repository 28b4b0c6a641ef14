/* Many copies in one launch, since a halo has up to 26 neighbours and a launch costs more than a
 * small copy. */
#include "base/sizes.h"
#include "gpu/ipc.h"
#include "kernels/launch.h"

namespace {

constexpr int BATCH = 32, THREADS = 256, BLOCK_BYTES = 16384, MOST_BLOCKS = 256;

struct batch {
    dc_copy copies[BATCH];
};

__device__ int64_t first_item() {
    return (int64_t)blockIdx.x * THREADS + threadIdx.x;
}

/* Another card writes what is read here, so the loads pass the caches by. */
template <class word> __device__ void copy_words(const dc_copy &copy) {
    const int64_t words = copy.bytes / (int64_t)sizeof(word);
#pragma unroll 4
    for (int64_t i = first_item(); i < words; i += (int64_t)gridDim.x * THREADS)
        ((word *)copy.to)[i] = __ldcv((const word *)copy.from + i);
    const int64_t rest = words * (int64_t)sizeof(word) + first_item();
    if (rest < copy.bytes)
        ((char *)copy.to)[rest] = __ldcv((const char *)copy.from + rest);
}

__global__ void copy_all(const batch all) {
    const dc_copy copy = all.copies[blockIdx.y];
    const uintptr_t addresses = (uintptr_t)copy.to | (uintptr_t)copy.from;
    if (addresses % 16 == 0)
        copy_words<uint4>(copy);
    else if (addresses % 8 == 0)
        copy_words<uint2>(copy);
    else if (addresses % 4 == 0)
        copy_words<unsigned>(copy);
    else
        copy_words<char>(copy);
}

__global__ void add_all(const batch all) {
    const dc_copy copy = all.copies[blockIdx.y];
    for (int64_t i = first_item(); i < copy.bytes / 8; i += (int64_t)gridDim.x * THREADS)
        if (const unsigned long long term = __ldcv((const unsigned long long *)copy.from + i))
            atomicAdd((unsigned long long *)copy.to + i, term);
}

} // namespace

void dc_gpu_copy_many(dc_device *device, dc_stream stream, const dc_copy *copies, int count,
                      bool adds) {
    for (int first = 0; first < count; first += BATCH) {
        const int size = (int)dc_min(BATCH, count - first);
        batch all = {};
        int64_t longest = 1;
        for (int i = 0; i < size; i++) {
            all.copies[i] = copies[first + i];
            longest = dc_max(longest, all.copies[i].bytes);
        }
        const dim3 blocks((unsigned)dc_min(MOST_BLOCKS, dc_ceil_div(longest, BLOCK_BYTES)), size);
        (adds ? add_all : copy_all)<<<blocks, THREADS, 0, dc_cuda_stream(device, stream)>>>(all);
        dc_cuda_ok(device, cudaGetLastError(), "copying to or from another rank");
    }
}
