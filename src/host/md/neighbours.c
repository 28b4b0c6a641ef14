#include "base/passes.h"
#include "host/md/loops.h"
#include "host/variants.h"

DC_SIMD_DOUBLE_LOOPS(dc_list_loop, neighbours);

/* The first half of a counting sort. Placing each item with place_of then leaves each cell's start
 * in `cell_starts`. */
static void count_cells(const dc_md_list_job *job, int64_t items) {
    const int64_t cells = dc_md_cell_count(&job->cells);
    memset(job->cell_starts, 0, (size_t)(cells + 2) * sizeof *job->cell_starts);
    for (int64_t item = 0; item < items; item++)
        job->cell_starts[job->cell_of[item] + 2]++;
    for (int64_t cell = 2; cell < cells + 2; cell++)
        job->cell_starts[cell] += job->cell_starts[cell - 1];
}

static int64_t place_of(const dc_md_list_job *job, int64_t item) {
    return job->cell_starts[job->cell_of[item] + 1]++;
}

DC_KERNEL(md_sort) {
#pragma omp parallel for if (job->count > DC_THREADED_ITEMS)
    for (int64_t i = 0; i < job->count; i++)
        job->cell_of[i] = (int32_t)dc_md_cell_of(&job->cells, job->unsorted[i].position);
    count_cells(job, job->count);
    for (int64_t i = 0; i < job->count; i++)
        job->cell_of[i] = (int32_t)place_of(job, i);
#pragma omp parallel for if (job->count > DC_THREADED_ITEMS)
    for (int64_t i = 0; i < job->count; i++)
        dc_place_atom(job, i, job->cell_of[i]);
}

DC_KERNEL(md_bin) {
    const int64_t sites = job->count + job->ghosts;
    job->sites[sites] = (dc_site){{DC_FAR_SITE, DC_FAR_SITE, DC_FAR_SITE}};
#pragma omp parallel for if (sites > DC_THREADED_ITEMS)
    for (int64_t i = 0; i < sites; i++)
        job->cell_of[i] = (int32_t)dc_md_cell_of(&job->cells, job->sites[i].position);
    count_cells(job, sites);
    for (int64_t i = 0; i < sites; i++) {
        const int64_t place = place_of(job, i);
        dc_binned_members(job)[place] = (uint32_t)(i * DC_SITE_WORDS);
        for (int axis = 0; axis < 3; axis++)
            dc_binned_along(job, axis)[place] =
                (float)(job->sites[i].position[axis] - job->cells.low[axis]);
    }
}

DC_KERNEL(md_list) {
    const int *inner = job->cells.inner;
    int64_t most = job->alarms->most_listed;
#pragma omp parallel for collapse(2) schedule(dynamic) reduction(max : most) if (job->count > 512)
    for (int64_t x = 1; x <= inner[0]; x++)
        for (int64_t y = 1; y <= inner[1]; y++)
            for (int64_t z = 1; z <= inner[2]; z++)
                most = dc_max(most, (*loops[device->isa])(
                                        job, (x * (inner[1] + 2) + y) * (inner[2] + 2) + z));
    job->alarms->most_listed = most;
}
