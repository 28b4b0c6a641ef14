/* A thread takes one component of one body, so that a warp's accesses lie close in any layout. */
#include "kernels/items.cuh"
#include "kernels/particles/leapfrog.h"

static __device__ void drift(const dc_drift_job *job, int64_t item) {
    dc_drift(job, dc_body_offset(&job->bodies, item / 3), item % 3);
}

static __device__ void kick(const dc_kick_job *job, int64_t item) {
    dc_kick(job, dc_body_offset(&job->bodies, item / 3), item % 3);
}

DC_ITEM_KERNEL(leapfrog_drift, 3 * job->bodies.count, drift)
DC_ITEM_KERNEL(leapfrog_kick, 3 * job->bodies.count, kick)
