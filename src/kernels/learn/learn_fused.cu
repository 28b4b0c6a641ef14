/* A small network's forward and backward pass in one kernel, all in shared memory.
 *
 * Each thread takes one row through the network and back. Then each takes some of the weights, and
 * sums their derivatives over the block's rows, so no sum needs an atomic or depends on timing. */
#include "kernels/launch.h"
#include "kernels/learn/learn_default.cuh"

namespace {

template <class T> struct Block {
    static constexpr int ROWS = 512 / sizeof(T);
    /* The spare column puts one row's units into different banks. */
    T values[DC_FUSED_UNITS][ROWS + 1], deltas[DC_FUSED_UNITS][ROWS + 1];
    T weights[DC_FUSED_PARAMETERS];
};

template <class T> __device__ void forward(Block<T> &block, const dc_network &network, int r) {
    const T *weights = block.weights;
    for (int layer = 0, in = 0; layer < network.layers; layer++) {
        const int inputs = network.width[layer], outputs = network.width[layer + 1];
        for (int o = 0; o < outputs; o++) {
            T sum = weights[inputs * outputs + o];
            for (int i = 0; i < inputs; i++)
                sum = fma(weights[o * inputs + i], block.values[in + i][r], sum);
            block.values[in + inputs + o][r] = dc_layer_has_tanh(&network, layer) ? tanh(sum) : sum;
        }
        weights += (inputs + 1) * outputs;
        in += inputs;
    }
}

template <class T>
__device__ void backward(Block<T> &block, const dc_network &network, int r, int out,
                         int parameters) {
    const T *weights = block.weights + parameters;
    for (int layer = network.layers - 1; layer > 0; layer--) {
        const int inputs = network.width[layer], outputs = network.width[layer + 1];
        weights -= (inputs + 1) * outputs;
        for (int i = 0; i < inputs; i++) {
            T sum = 0;
            for (int o = 0; o < outputs; o++)
                sum = fma(weights[o * inputs + i], block.deltas[out + o][r], sum);
            const T value = block.values[out - inputs + i][r];
            block.deltas[out - inputs + i][r] =
                dc_layer_has_tanh(&network, layer - 1) ? sum * (1 - value * value) : sum;
        }
        out -= inputs;
    }
}

/* Sum `index` adds up one unit's deltas times another's values, or times 1 where `value` is -1.
 * Unit 0 is an input and has no delta, so that slot holds each row's error. */
struct Term {
    int delta, value;
};

__device__ Term term_of(const dc_network &network, int index) {
    for (int layer = 0, in = 0, rest = index - 1; rest >= 0 && layer < network.layers; layer++) {
        const int inputs = network.width[layer], outputs = network.width[layer + 1];
        if (rest < inputs * outputs)
            return {in + inputs + rest / inputs, in + rest % inputs};
        if (rest < (inputs + 1) * outputs)
            return {in + inputs + rest - inputs * outputs, -1};
        rest -= (inputs + 1) * outputs;
        in += inputs;
    }
    return {0, -1};
}

template <class T>
__global__ void __launch_bounds__(Block<T>::ROWS) pass(const dc_fused_job job, int parameters) {
    constexpr int ROWS = Block<T>::ROWS, EACH = DC_FUSED_PARAMETERS / ROWS + 1;
    __shared__ Block<T> block;
    const dc_network &network = job.network;
    const int r = threadIdx.x, width = network.width[0],
              out = int(dc_units_before(&network, network.layers));
    for (int i = r; i < parameters; i += ROWS)
        block.weights[i] = T(job.weights[i]);
    Term terms[EACH];
    double sums[EACH] = {};
#pragma unroll
    for (int k = 0; k < EACH; k++)
        terms[k] = term_of(network, k * ROWS + r);
    for (int64_t top = int64_t(blockIdx.x) * ROWS; top < job.rows;
         top += int64_t(gridDim.x) * ROWS) {
        const bool is_row = top + r < job.rows;
        __syncthreads();
        for (int c = 0; c < width; c++)
            block.values[c][r] =
                is_row ? static_cast<const T *>(job.table)[(top + r) * width + c] : 0;
        forward(block, network, r);
        T error = 0;
        for (int c = 0; c < width; c++) {
            const T residual = is_row ? block.values[out + c][r] - block.values[c][r] : 0;
            const T weighted = T(job.column_weights[c]) * residual;
            block.deltas[out + c][r] = 2 * weighted;
            error += weighted * residual;
        }
        block.deltas[0][r] = error;
        backward(block, network, r, out, parameters);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < EACH; k++) {
            if (k * ROWS + r > parameters)
                continue;
            T sum = 0;
            for (int row = 0; row < ROWS; row++)
                sum = fma(block.deltas[terms[k].delta][row],
                          terms[k].value < 0 ? T(1) : block.values[terms[k].value][row], sum);
            sums[k] += sum;
        }
    }
#pragma unroll
    for (int k = 0; k < EACH; k++)
        if (k * ROWS + r <= parameters)
            job.partial[int64_t(blockIdx.x) * (parameters + 1) + k * ROWS + r] = sums[k];
}

/* A warp for each sum. */
__global__ void total(const dc_fused_job job) {
    double sum = 0;
#pragma unroll 8
    for (int64_t part = threadIdx.x; part < dc_fused_parts(job.rows); part += 32)
        sum += job.partial[part * gridDim.x + blockIdx.x];
    for (int shift = 16; shift; shift /= 2)
        sum += __shfl_xor_sync(~0U, sum, shift);
    if (!threadIdx.x)
        job.sums[blockIdx.x] = sum;
}

template <class T> void launch(cudaStream_t stream, const dc_fused_job &job, int parameters) {
    pass<T><<<dc_fused_parts(job.rows), Block<T>::ROWS, 0, stream>>>(job, parameters);
}

} // namespace

DC_KERNEL(learn_fused) {
    const cudaStream_t queue = dc_cuda_stream(device, stream);
    const int parameters = int(dc_parameters_before(&job->network, job->network.layers));
    if (!dc_gpu_default_pass(device, stream, job))
        (job->precision == DC_SINGLE ? launch<float> : launch<double>)(queue, *job, parameters);
    total<<<parameters + 1, 32, 0, queue>>>(*job);
}
