#include "kernels/md/domain.h"

#include "base/passes.h"

DC_KERNEL(md_route) {
    const dc_md_route_job copy = *job; /* which no store can change */
    for (int64_t atom = 0; atom < copy.count; atom++)
        dc_route_atom(&copy, atom);
}

DC_KERNEL(md_find_ghosts) {
    const dc_md_route_job copy = *job;
    for (int64_t atom = 0; atom < copy.count; atom++)
        dc_find_images(&copy, atom);
}

DC_KERNEL(md_pack_ghosts) {
#pragma omp parallel for if (job->count > DC_THREADED_ITEMS)
    for (int64_t item = 0; item < job->count; item++)
        dc_pack_ghost(job, item);
}
