/* Exact sums at the speed of memory. Each warp keeps a window (kernels/arrays/window.h) over the
 * values that it meets, and its slice sums in registers. When the window is full or must move, they
 * go into the block's long accumulator in shared memory, and that goes into the result at the
 * end. */
#include "base/sizes.h"
#include "kernels/arrays/arrays.h"
#include "kernels/arrays/window.h"
#include "kernels/launch.h"
#include "kernels/pack.cuh"
#include "kernels/warp.cuh"

#include <climits>

namespace {

constexpr int THREADS = 256, WARPS = THREADS / 32, BLOCKS_PER_SM = 2, PACKS = 4, MOST_BLOCKS = 1584;

/* A window is set this far above the largest value, and moves down when they fall this far. */
constexpr int HEADROOM = 2, SLACK = 8;

using Word = unsigned long long;

/* Each lane's sums may be full, so the warp adds them up as integers. */
__device__ __forceinline__ void flush(double (&sums)[DC_SLICES], int top, dc_moments *moments) {
    const int lane = threadIdx.x % 32;
    long long own = 0;
#pragma unroll
    for (int slice = 0; slice < DC_SLICES; slice++) {
        auto units =
            static_cast<long long>(sums[slice] * dc_power_of_two(-dc_slice_exponent(top, slice)));
        for (int shift = 16; shift; shift /= 2)
            units += __shfl_xor_sync(~0U, units, shift);
        own = lane == slice ? units : own;
        sums[slice] = 0;
    }
    if (own)
        dc_deposit_slice(moments, top, lane, own);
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

/* Bounds from the top 32 bits of the values. For most batches they show that the window and the
 * extremes need no update. */
struct Bounds {
    unsigned largest = 0,
             inverted_smallest = 0;            /* of the magnitudes; zeros do not count as small */
    unsigned highest = 0, inverted_lowest = 0; /* of the keys */

    __device__ __forceinline__ void take(double value) {
        const int high = __double2hiint(value);
        const unsigned size = high & 0x7fffffff, key = high ^ (high >> 31 | 0x80000000U);
        largest = max(largest, size);
        inverted_smallest = max(inverted_smallest, size | __double2loint(value) ? ~size : 0);
        highest = max(highest, key);
        inverted_lowest = max(inverted_lowest, ~key);
    }
};

template <int COUNT> __device__ __forceinline__ Bounds bounds_of(const double (&values)[COUNT]) {
    Bounds bounds;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        bounds.take(values[i]);
    return bounds;
}

/* For floats it is enough to look at three values: the highest, the lowest, and the smallest that
 * is not zero. Compared as signed integers, the bits of negative floats come first, and in reverse
 * order. */
template <int COUNT> __device__ __forceinline__ Bounds bounds_of(const float (&values)[COUNT]) {
    int most = INT_MIN, least = INT_MAX;
    unsigned most_unsigned = 0, below_twice_smallest = UINT_MAX;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const int bits = __float_as_int(values[i]);
        most = max(most, bits);
        least = min(least, bits);
        most_unsigned = max(most_unsigned, unsigned(bits));
        below_twice_smallest = min(below_twice_smallest, 2U * bits - 1);
    }
    const double ends[] = {__int_as_float(most < 0 ? least : most),
                           __int_as_float(least < 0 ? int(most_unsigned) : least)};
    Bounds bounds = bounds_of(ends), size;
    size.take(__uint_as_float((below_twice_smallest + 1) / 2)); /* it has lost its sign */
    bounds.inverted_smallest = size.inverted_smallest;
    return bounds;
}

template <class T>
__device__ __forceinline__ void load_batch(const Pack<T> *packs, int64_t batch,
                                           Pack<T> (&to)[PACKS]) {
#pragma unroll
    for (int p = 0; p < PACKS; p++)
        to[p] = packs[(batch * PACKS + p) * 32 + threadIdx.x % 32];
}

template <class T>
__device__ __forceinline__ void sum_batches(const Pack<T> *__restrict__ packs, int64_t batches,
                                            Extremes &extremes, dc_moments *moments) {
    constexpr int OWN = PACKS * Pack<T>::SIZE;
    const int64_t first = int64_t(blockIdx.x) * WARPS + threadIdx.x / 32,
                  stride = int64_t(gridDim.x) * WARPS;
    double sums[DC_SLICES] = {};
    int top = DC_LOWEST_TOP, held = 0;
    unsigned highest = 0, inverted_lowest = 0;
    dc_window window = dc_window_under(top);
    Pack<T> next[PACKS] = {};
    if (first < batches)
        load_batch(packs, first, next);
    for (int64_t batch = first; batch < batches; batch += stride) {
        T values[OWN];
#pragma unroll
        for (int i = 0; i < OWN; i++)
            values[i] = next[i / Pack<T>::SIZE].value[i % Pack<T>::SIZE];
        const Bounds bounds = bounds_of(values);
        if (batch + stride < batches)
            load_batch(packs, batch + stride, next);

        if (warp_max(bounds.highest >= highest || bounds.inverted_lowest >= inverted_lowest)) {
            highest = max(highest, warp_max(bounds.highest));
            inverted_lowest = max(inverted_lowest, warp_max(bounds.inverted_lowest));
#pragma unroll
            for (int i = 0; i < OWN; i++)
                extremes.widen(values[i]);
        }
        const int needed = dc_top_above(warp_max(bounds.largest));
        if (needed > top || needed < top - SLACK || held == DC_WINDOW_VALUES) {
            if (held)
                flush(sums, top, moments);
            top = min(needed + HEADROOM, int(DC_HIGHEST_TOP));
            window = dc_window_under(top);
            held = 0;
        }
        held += OWN;
        if (bounds.largest >= unsigned(__double2hiint(window.high)) ||
            ~bounds.inverted_smallest < unsigned(__double2hiint(window.low))) {
#pragma unroll
            for (int i = 0; i < OWN; i++)
                if (!dc_window_takes(&window, values[i])) {
                    deposit_slowly(moments, values[i]);
                    values[i] = 0;
                }
        }
#pragma unroll
        for (int i = 0; i < OWN; i++) {
            const dc_slices slices = dc_window_cut(&window, values[i], sizeof(T) == 4);
#pragma unroll
            for (int slice = 0; slice < (sizeof(T) == 4 ? DC_FLOAT_SLICES : DC_SLICES); slice++)
                sums[slice] += slices.part[slice];
        }
    }
    flush(sums, top, moments);
}

template <class T>
__global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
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

DC_KERNEL(array_moments) {
    cudaStream_t queue = dc_cuda_stream(device, stream);
    dc_cuda_ok(device, cudaMemsetAsync(job->out, 0, sizeof(dc_moments), queue), "clearing memory");
    (job->precision == DC_SINGLE ? launch<float> : launch<double>)(queue, *job);
}
