/* The learning kernels that give each value a thread. */
#include "base/sizes.h"
#include "kernels/launch.h"
#include "kernels/learn/learn.h"

namespace {

constexpr int THREADS = 256;

__global__ void __launch_bounds__(THREADS) map_columns(const dc_columns_job job) {
    const int64_t index = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (index >= job.rows * job.columns)
        return;
    const double value = dc_columns_value(&job, index, index % job.columns);
    dc_real_set(job.out, job.to, index, job.with_tanh ? tanh(value) : value);
}

DC_KERNEL(learn_columns) {
    map_columns<<<dc_ceil_div(job->rows * job->columns, THREADS), THREADS, 0,
                  dc_cuda_stream(device, stream)>>>(*job);
}

__global__ void __launch_bounds__(THREADS) take_deltas(const dc_delta_job job) {
    const int64_t index = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (index < job.rows * job.columns)
        dc_delta_step(&job, index);
}

DC_KERNEL(learn_delta) {
    take_deltas<<<dc_ceil_div(job->rows * job->columns, THREADS), THREADS, 0,
                  dc_cuda_stream(device, stream)>>>(*job);
}

} // namespace
