#include "kernels/items.cuh"
#include "kernels/particles/external.h"

template <bool FORMULA> static __device__ void pull(const dc_external_job *job, int64_t body) {
    dc_add_external_pull(job, body, FORMULA);
}

DC_KERNEL(external_pull) {
    if (job->external.force.count)
        dc_launch_items<dc_external_job, pull<true>>(device, stream, job, job->bodies.count);
    else
        dc_launch_items<dc_external_job, pull<false>>(device, stream, job, job->bodies.count);
}
