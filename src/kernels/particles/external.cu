#include "kernels/launch.h"
#include "kernels/particles/external.h"

constexpr int THREADS = 128;

static __global__ void pull(const __grid_constant__ dc_external_job job) {
    if (const int64_t body = int64_t(blockIdx.x) * THREADS + threadIdx.x; body < job.bodies.count)
        dc_add_external_pull(&job, body);
}

DC_KERNEL(external_pull) {
    pull<<<dc_ceil_div(job->bodies.count, THREADS), THREADS, 0, dc_cuda_stream(device, stream)>>>(
        *job);
}
