#include "host/md/loops.h"
#include "host/variants.h"

static void find_forces(const dc_md_pair_job *job, dc_force_loop loop) {
    int64_t overlap = job->alarms->overlap;
#pragma omp parallel for schedule(dynamic) reduction(max : overlap) if (job->count > DC_MD_CHUNK)
    for (int64_t first = 0; first < job->count; first += DC_MD_CHUNK)
        overlap =
            dc_max(overlap, loop(job, (dc_range){first, dc_min(DC_MD_CHUNK, job->count - first)}));
    job->alarms->overlap = overlap;
}

DC_KERNEL(md_lennard_jones) {
    DC_SIMD_DOUBLE_LOOPS(dc_force_loop, lennard_jones);
    find_forces(job, *loops[device->isa]);
}

static const dc_batch_loops *batch_loops(const dc_device *device) {
    DC_SIMD_DOUBLE_LOOPS(const dc_batch_loops, batches);
    return loops[device->isa];
}

DC_KERNEL(md_formula) {
    find_forces(job, batch_loops(device)->formula);
}

DC_KERNEL(md_coulomb) {
    find_forces(job, batch_loops(device)->coulomb);
}
