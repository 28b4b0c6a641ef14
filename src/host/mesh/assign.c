#include "host/mesh/stencil.h"
#include "host/variants.h"

#include <omp.h>

DC_SIMD_LOOPS(const dc_stencil_loops, mesh_stencil);

/* Fewer points do not pay for waking the threads. */
enum { THREADED = 512 };

DC_KERNEL(mesh_route) {
#pragma omp parallel for if (job->points.count > THREADED)
    for (int64_t point = 0; point < job->points.count; point++)
        job->slots[point] = (uint32_t)dc_holder_of(job, dc_record_place(job, point, 0));
    for (int64_t point = 0; point < job->points.count; point++)
        job->slots[point] = (uint32_t)job->counts[job->slots[point]]++;
}

DC_KERNEL(mesh_pack) {
#pragma omp parallel for if (job->points.count > THREADED)
    for (int64_t point = 0; point < job->points.count; point++)
        dc_pack_point(job, point);
}

/* Each thread has planes of its own. */
DC_KERNEL(mesh_deposit) {
    const int64_t planes = job->layout.x.count + (job->layout.holders > 1 ? job->order - 1 : 0);
#pragma omp parallel if (job->held.count > THREADED)
    loops[device->isa][job->layout.precision]->deposit(
        job, dc_split(planes, omp_get_num_threads(), omp_get_thread_num()));
}

DC_KERNEL(mesh_fold) {
    for (int64_t cell = 0; cell < dc_margin_cells(job); cell++)
        dc_fold_cell(job, cell);
}

DC_KERNEL(mesh_interpolate) {
#pragma omp parallel if (job->held.count > THREADED)
    loops[device->isa][job->layout.precision]->interpolate(
        job, dc_split_range(job->held, omp_get_num_threads(), omp_get_thread_num()));
}

DC_KERNEL(mesh_unpack) {
#pragma omp parallel for if (job->points.count > THREADED)
    for (int tally = 0; tally < DC_MESH_TALLIES; tally++) {
        const dc_range points = dc_split(job->points.count, DC_MESH_TALLIES, tally);
        for (int64_t point = points.first; point < dc_range_end(points); point++)
            dc_unpack_point(job, point, tally);
    }
}
