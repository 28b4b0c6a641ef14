#include "kernels/particles/external.h"

/* Fewer bodies do not pay for waking the threads. */
enum { THREADED = 2048 };

DC_KERNEL(external_pull) {
#pragma omp parallel for if (job->bodies.count > THREADED)
    for (int64_t body = 0; body < job->bodies.count; body++)
        dc_add_external_pull(job, body, true);
}
