#include "kernels/particles/leapfrog.h"

/* Fewer bodies do not pay for waking the threads. */
enum { THREADED = 2048 };

DC_KERNEL(leapfrog_drift) {
#pragma omp parallel for if (job->bodies.count > THREADED)
    for (int64_t body = 0; body < job->bodies.count; body++)
        for (int axis = 0; axis < 3; axis++)
            dc_drift(job, dc_body_offset(&job->bodies, body), axis);
}

DC_KERNEL(leapfrog_kick) {
#pragma omp parallel for if (job->bodies.count > THREADED)
    for (int64_t body = 0; body < job->bodies.count; body++)
        for (int axis = 0; axis < 3; axis++)
            dc_kick(job, dc_body_offset(&job->bodies, body), axis);
}
