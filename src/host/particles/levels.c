#include "kernels/particles/levels.h"

/* Fewer bodies do not pay for waking the threads. */
enum { THREADED = 2048 };

DC_KERNEL(level_kick) {
#pragma omp parallel for if (job->bodies.count > THREADED)
    for (int64_t body = 0; body < job->bodies.count; body++)
        dc_level_kick(job, body);
}

DC_KERNEL(level_sync) {
#pragma omp parallel for if (job->bodies.count > THREADED)
    for (int64_t body = 0; body < job->bodies.count; body++)
        dc_level_sync(job, body);
}

DC_KERNEL(level_count) {
    int64_t *counts = job->counts;
    // clang-format off
#pragma omp parallel for reduction(+ : counts[:DC_LEVELS]) if (job->bodies.count > THREADED)
    // clang-format on
    for (int64_t body = 0; body < job->bodies.count; body++)
        counts[dc_level_of(job->bodies.tag[dc_tag_offset(&job->bodies, body)])]++;
}
