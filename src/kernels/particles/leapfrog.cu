/* A thread takes one component of one body, so that a warp's accesses lie close in any layout. */
#include "kernels/launch.h"
#include "kernels/particles/leapfrog.h"

namespace {

constexpr int BODIES = 128;

__global__ void drift(const dc_drift_job job) {
    if (const int64_t body = int64_t(blockIdx.x) * BODIES + threadIdx.y; body < job.bodies.count)
        dc_drift(&job, dc_body_offset(&job.bodies, body), threadIdx.x);
}

__global__ void kick(const dc_kick_job job) {
    if (const int64_t body = int64_t(blockIdx.x) * BODIES + threadIdx.y; body < job.bodies.count)
        dc_kick(&job, dc_body_offset(&job.bodies, body), threadIdx.x);
}

} // namespace

DC_KERNEL(leapfrog_drift) {
    drift<<<dc_ceil_div(job->bodies.count, BODIES), dim3(3, BODIES), 0,
            dc_cuda_stream(device, stream)>>>(*job);
}

DC_KERNEL(leapfrog_kick) {
    kick<<<dc_ceil_div(job->bodies.count, BODIES), dim3(3, BODIES), 0,
           dc_cuda_stream(device, stream)>>>(*job);
}
