#include "kernels/particles/shrinking.h"

#include "base/passes.h"

DC_KERNEL(shrinking_soften) {
#pragma omp parallel for if (job->count > DC_THREADED_ITEMS)
    for (int64_t body = 0; body < job->count; body++)
        dc_soften_body(job, body);
}

DC_KERNEL(shrinking_weigh) {
#pragma omp parallel for if (job->count > DC_THREADED_ITEMS)
    for (int64_t body = 0; body < job->count; body++)
        dc_weigh_potential(job, body);
}
