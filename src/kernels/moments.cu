/* Exact sums at the speed of memory. Each warp keeps a window (backend/window.h) over the values
 * that it meets, and its slice sums in registers. When the window is full or must move, they go
 * into the block's long accumulator in shared memory, and that goes into the result at the end. */
#include "backend/window.h"
#include "base/sizes.h"
#include "kernels/arrays.h"
#include "kernels/launch.h"
#include "kernels/pack.cuh"

namespace {

constexpr int THREADS = 256, WARPS = THREADS / 32, PACKS = 4, MOST_BLOCKS = 4096;

/* A window is set this far above the largest value, and moves down when they fall this far. */
constexpr int HEADROOM = 2, SLACK = 8;

using Word = unsigned long long;

__device__ __forceinline__ unsigned warp_max(unsigned value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(~0U, value);
#else
    for (int shift = 16; shift; shift /= 2)
        value = max(value, __shfl_xor_sync(~0U, value, shift));
    return value;
#endif
}

__device__ __forceinline__ void flush(double (&sums)[DC_SLICES], dc_moments *moments) {
    const int lane = threadIdx.x % 32;
    double own = 0;
#pragma unroll
    for (int slice = 0; slice < DC_SLICES; slice++) {
        for (int shift = 16; shift; shift /= 2)
            sums[slice] += __shfl_xor_sync(~0U, sums[slice], shift);
        own = lane == slice ? sums[slice] : own;
        sums[slice] = 0;
    }
    if (own != 0)
        dc_deposit_slice(moments, lane, own);
}

__device__ __noinline__ void deposit_slowly(dc_moments *moments, double value) {
    dc_moments_deposit(moments, value);
}

struct Extremes {
    Word highest = 0, inverted_lowest = 0;

    __device__ __forceinline__ void widen(double value) {
        const Word key = dc_key_of(value);
        highest = max(highest, key);
        inverted_lowest = max(inverted_lowest, ~key);
    }

    __device__ void merge_into(dc_moments *moments) const {
        atomicMax(reinterpret_cast<Word *>(&moments->highest), highest);
        atomicMax(reinterpret_cast<Word *>(&moments->inverted_lowest), inverted_lowest);
    }
};

template <class T>
__device__ __forceinline__ void sum_batches(const Pack<T> *__restrict__ packs, int64_t batches,
                                            Extremes &extremes, dc_moments *moments) {
    constexpr int OWN = PACKS * Pack<T>::SIZE;
    double sums[DC_SLICES] = {};
    int top = DC_LOWEST_TOP, held = 0;
    dc_window window = dc_window_under(top);
    for (int64_t batch = int64_t(blockIdx.x) * WARPS + threadIdx.x / 32; batch < batches;
         batch += int64_t(gridDim.x) * WARPS) {
        Pack<T> loaded[PACKS];
#pragma unroll
        for (int p = 0; p < PACKS; p++)
            loaded[p] = packs[(batch * PACKS + p) * 32 + threadIdx.x % 32];
        double values[OWN];
        unsigned largest = 0;
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            values[i] = loaded[i / Pack<T>::SIZE].value[i % Pack<T>::SIZE];
            largest = max(largest, unsigned(__double2hiint(values[i])) & 0x7fffffffU);
            extremes.widen(values[i]);
        }
        const int needed = dc_top_above(warp_max(largest));
        if (needed > top || needed < top - SLACK || held == DC_WINDOW_VALUES) {
            flush(sums, moments);
            top = min(needed + HEADROOM, int(DC_HIGHEST_TOP));
            window = dc_window_under(top);
            held = 0;
        }
        held += 32 * OWN;
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            const double taken = dc_window_takes(&window, values[i]) ? values[i] : 0;
            const dc_slices slices = dc_window_cut(&window, taken, sizeof(T) == 4);
#pragma unroll
            for (int slice = 0; slice < DC_SLICES; slice++)
                sums[slice] += slices.part[slice];
            if (taken != values[i])
                deposit_slowly(moments, values[i]);
        }
    }
    flush(sums, moments);
}

template <class T>
__global__ void __launch_bounds__(THREADS)
    moments(const T *values, int64_t count, dc_moments *out) {
    constexpr int BATCH = 32 * PACKS * Pack<T>::SIZE;
    constexpr int ADDED_WORDS = offsetof(dc_moments, highest) / sizeof(int64_t);
    static_assert(DC_WINDOW_VALUES % BATCH == 0);
    __shared__ dc_moments own;
    auto *words = reinterpret_cast<int64_t *>(&own);
    for (int word = threadIdx.x; word < sizeof own / sizeof *words; word += THREADS)
        words[word] = 0;
    __syncthreads();

    Extremes extremes;
    sum_batches(reinterpret_cast<const Pack<T> *>(values), count / BATCH, extremes, &own);
    for (int64_t i = count - count % BATCH + threadIdx.x; !blockIdx.x && i < count; i += THREADS) {
        extremes.widen(values[i]);
        deposit_slowly(&own, values[i]);
    }
    for (int shift = 16; shift; shift /= 2) {
        extremes.highest = max(extremes.highest, __shfl_xor_sync(~0U, extremes.highest, shift));
        extremes.inverted_lowest =
            max(extremes.inverted_lowest, __shfl_xor_sync(~0U, extremes.inverted_lowest, shift));
    }
    if (threadIdx.x % 32 == 0)
        extremes.merge_into(&own);
    if (!blockIdx.x && !threadIdx.x)
        own.count = count;
    __syncthreads();

    for (int word = threadIdx.x; word < ADDED_WORDS; word += THREADS)
        dc_word_add(reinterpret_cast<int64_t *>(out) + word, words[word]);
    if (!threadIdx.x)
        Extremes{own.highest, own.inverted_lowest}.merge_into(out);
}

template <class T> void launch(cudaStream_t stream, const dc_array_job &job) {
    const int64_t count = job.rows * job.columns;
    const int64_t blocks = dc_min(dc_ceil_div(count, WARPS * DC_WINDOW_VALUES), MOST_BLOCKS);
    moments<T><<<blocks, THREADS, 0, stream>>>(static_cast<const T *>(job.a), count,
                                               static_cast<dc_moments *>(job.out));
}

} // namespace

void dc_gpu_moments(dc_device *device, dc_stream stream, const dc_array_job *job) {
    cudaStream_t queue = dc_cuda_stream(device, stream);
    dc_cuda_ok(device, cudaMemsetAsync(job->out, 0, sizeof(dc_moments), queue), "clearing memory");
    (job->precision == DC_SINGLE ? launch<float> : launch<double>)(queue, *job);
    dc_cuda_ok(device, cudaGetLastError(), "launching the exact sum");
}
