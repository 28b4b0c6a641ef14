/* The pass of the default network, 10,K,10, on a table of few columns. With all widths known when
 * it is compiled, a thread keeps its row's values and its sums of all derivatives in registers. */
#include "kernels/launch.h"
#include "kernels/learn/learn_default.cuh"

namespace {

constexpr int WARPS = 4, THREADS = 32 * WARPS, HIDDEN = 10;

/* The sums may take this much of a thread's 1020 bytes of registers. */
constexpr int MOST_SUM_BYTES = 672;

/* Its parameters begin at FIRST. */
template <class T, int FIRST, int INPUTS, int OUTPUTS, bool TANH> struct Layer {
    static constexpr int BIASES = FIRST + INPUTS * OUTPUTS, END = BIASES + OUTPUTS;
    T values[OUTPUTS], deltas[OUTPUTS];

    __device__ __forceinline__ void forward(const T *weights, const T (&in)[INPUTS]) {
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++) {
            T sum = weights[BIASES + o];
#pragma unroll
            for (int i = 0; i < INPUTS; i++)
                sum = fma(weights[FIRST + o * INPUTS + i], in[i], sum);
            values[o] = TANH ? tanh(sum) : sum;
        }
    }

    __device__ __forceinline__ void backward(const T *weights, const T (&in)[INPUTS],
                                             T (&in_deltas)[INPUTS], T *sums) const {
#pragma unroll
        for (int o = 0; o < OUTPUTS; o++) {
            const T delta = TANH ? deltas[o] * fma(-values[o], values[o], T(1)) : deltas[o];
            sums[BIASES + o] += delta;
#pragma unroll
            for (int i = 0; i < INPUTS; i++) {
                const int at = FIRST + o * INPUTS + i;
                sums[at] = fma(delta, in[i], sums[at]);
                in_deltas[i] = o ? fma(weights[at], delta, in_deltas[i]) : weights[at] * delta;
            }
        }
    }
};

template <class T, int COLUMNS, int SCORES> struct Network {
    using First = Layer<T, 0, COLUMNS, HIDDEN, true>;
    using Second = Layer<T, First::END, HIDDEN, SCORES, false>;
    using Third = Layer<T, Second::END, SCORES, HIDDEN, true>;
    using Last = Layer<T, Third::END, HIDDEN, COLUMNS, false>;
    static constexpr int PARAMETERS = Last::END;

    /* The error is the first sum. The columns' weights are stored after the network's. */
    static __device__ __forceinline__ void add_row(const T *weights, const T (&row)[COLUMNS],
                                                   T *sums) {
        First first;
        Second second;
        Third third;
        Last last;
        first.forward(weights, row);
        second.forward(weights, first.values);
        third.forward(weights, second.values);
        last.forward(weights, third.values);
#pragma unroll
        for (int c = 0; c < COLUMNS; c++) {
            const T residual = last.values[c] - row[c],
                    weighted = weights[PARAMETERS + c] * residual;
            last.deltas[c] = 2 * weighted;
            sums[0] = fma(weighted, residual, sums[0]);
        }
        T unused[COLUMNS];
        last.backward(weights, third.values, third.deltas, sums + 1);
        third.backward(weights, second.values, second.deltas, sums + 1);
        second.backward(weights, first.values, first.deltas, sums + 1);
        first.backward(weights, row, unused, sums + 1);
    }
};

template <class T, int COLUMNS>
__device__ __forceinline__ void load_row(const dc_fused_job &job, int64_t index,
                                         T (&row)[COLUMNS]) {
#pragma unroll
    for (int c = 0; c < COLUMNS; c++)
        row[c] =
            index < job.rows ? __ldg(static_cast<const T *>(job.table) + index * COLUMNS + c) : 0;
}

template <class T, int COLUMNS, int SCORES>
__global__ void __launch_bounds__(THREADS) default_pass(const __grid_constant__ dc_fused_job job) {
    using Net = Network<T, COLUMNS, SCORES>;
    constexpr int SUMS = Net::PARAMETERS + 1;
    __shared__ alignas(16) T weights[Net::PARAMETERS + COLUMNS];
    __shared__ T warp_sums[WARPS][SUMS];
    for (int i = threadIdx.x; i < Net::PARAMETERS + COLUMNS; i += THREADS)
        weights[i] =
            T(i < Net::PARAMETERS ? job.weights[i] : job.column_weights[i - Net::PARAMETERS]);
    __syncthreads();

    const int64_t first = int64_t(blockIdx.x) * THREADS + threadIdx.x,
                  stride = int64_t(gridDim.x) * THREADS;
    T sums[SUMS] = {}, next[COLUMNS];
    load_row(job, first, next);
#pragma unroll 1
    for (int64_t index = first; index < job.rows; index += stride) {
        T row[COLUMNS];
        memcpy(row, next, sizeof row);
        load_row(job, index + stride, next);
        asm volatile("" ::: "memory"); /* keeps the weights out of the registers */
        Net::add_row(weights, row, sums);
    }
#pragma unroll
    for (int i = 0; i < SUMS; i++) {
        for (int shift = 16; shift; shift /= 2)
            sums[i] += __shfl_xor_sync(~0U, sums[i], shift);
        if (threadIdx.x % 32 == 0)
            warp_sums[threadIdx.x / 32][i] = sums[i];
    }
    __syncthreads();
    for (int i = threadIdx.x; i < SUMS; i += THREADS) {
        double sum = 0;
        for (int warp = 0; warp < WARPS; warp++)
            sum += warp_sums[warp][i];
        job.partial[int64_t(blockIdx.x) * SUMS + i] = sum;
    }
}

template <class T, int COLUMNS, int SCORES>
bool launch_if(cudaStream_t stream, const dc_fused_job &job) {
    if constexpr (Network<T, COLUMNS, SCORES>::PARAMETERS * sizeof(T) <= MOST_SUM_BYTES) {
        const int wanted[] = {COLUMNS, HIDDEN, SCORES, HIDDEN};
        if (job.network.layers == 4 && job.network.bottleneck == 2 &&
            !memcmp(job.network.width, wanted, sizeof wanted)) {
            default_pass<T, COLUMNS, SCORES><<<dc_fused_parts(job.rows), THREADS, 0, stream>>>(job);
            return true;
        }
    }
    return false;
}

template <class T> bool launch_any(cudaStream_t stream, const dc_fused_job &job) {
    return launch_if<T, 2, 1>(stream, job) || launch_if<T, 3, 1>(stream, job) ||
           launch_if<T, 4, 1>(stream, job) || launch_if<T, 3, 2>(stream, job) ||
           launch_if<T, 4, 2>(stream, job);
}

} // namespace

bool dc_gpu_default_pass(dc_device *device, dc_stream stream, const dc_fused_job *job) {
    return (job->precision == DC_SINGLE ? launch_any<float>
                                        : launch_any<double>)(dc_cuda_stream(device, stream), *job);
}
