#include "kernels/particles/sample_view.h"

#include "base/passes.h"

DC_KERNEL(view_pick) {
#pragma omp parallel for if (job->bodies.count > DC_THREADED_ITEMS)
    for (int64_t body = 0; body < job->bodies.count; body++)
        dc_pick_body(job, body);
}
