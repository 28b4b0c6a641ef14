#include "host/learn/maps.h"

#include "host/variants.h"

DC_SIMD_DOUBLE_LOOPS(const dc_map_loops, maps);

/* Fewer pairs do not pay for waking the threads. */
enum { THREADED = 1 << 16 };

DC_KERNEL(stress_sums) {
#pragma omp parallel for if (job->tile.count * job->points > THREADED)
    for (int64_t point = 0; point < job->tile.count; point++)
        loops[device->isa]->stress(job, point);
}

DC_KERNEL(repulsion_sums) {
#pragma omp parallel for if (job->own.count * job->nodes > THREADED)
    for (int64_t first = 0; first < job->own.count; first += DC_REPELLED_AT_ONCE)
        loops[device->isa]->repulsion(job, first);
}
