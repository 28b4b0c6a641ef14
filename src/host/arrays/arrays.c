#include "host/arrays/arrays.h"

#include "base/block.h"
#include "base/passes.h"
#include "host/blas.h"
#include "host/variants.h"

#include <omp.h>

DC_SIMD_LOOPS(const dc_array_loops, arrays);

DC_KERNEL(array_copy) {
    memcpy(job->out, job->a, (size_t)(job->rows * job->columns * dc_real_bytes(job->precision)));
}

void dc_host_add(dc_isa isa, const dc_array_job *job) {
    loops[isa][job->precision]->add(job);
}

DC_KERNEL(array_add) {
    dc_host_add(device->isa, job);
}

DC_KERNEL(array_transpose) {
    dc_rows_transpose((dc_rows){job->out, job->rows, job->precision},
                      (dc_rows){(void *)job->a, job->columns, job->precision}, job->rows,
                      job->columns);
}

void dc_host_tile_moments(dc_isa isa, const dc_array_job *job) {
    memset(job->out, 0, sizeof(dc_moments));
    loops[isa][job->precision]->moments(job->a, job->rows * job->columns, job->out);
}

DC_KERNEL(array_moments) {
    dc_host_tile_moments(device->isa, job);
}

dc_moments dc_host_moments(dc_isa isa, int64_t count, const double *values) {
    const int64_t piece = dc_min(1 << 18, dc_ceil_div(count, omp_get_max_threads()));
    dc_moments total = {0};
#pragma omp parallel for if (count > DC_THREADED_ITEMS)
    for (int64_t first = 0; first < count; first += dc_max(1, piece)) {
        dc_moments own = {0};
        loops[isa][DC_DOUBLE]->moments(values + first, dc_min(piece, count - first), &own);
#pragma omp critical(dc_moments)
        dc_moments_merge(&total, &own);
    }
    return total;
}

DC_KERNEL(array_multiply) {
    enum { SMALLEST_SIDE = 48, SHARED_WORK = 1 << 20, TILES_PER_THREAD = 2 };
    const dc_blas *blas = device->blas;
    const int threads =
        device->tiles_products && job->rows * job->columns >= SHARED_WORK / dc_max(1, job->depth)
            ? omp_get_max_threads()
            : 1;
    int64_t down = 1, across = 1;
    while (threads > 1 && down * across < TILES_PER_THREAD * threads << job->upper) {
        const int64_t rows = job->rows / (down + 1), columns = job->columns / (across + 1);
        if (dc_max(rows, columns) < SMALLEST_SIDE)
            break;
        down += rows >= columns;
        across += rows < columns || job->upper;
    }
#pragma omp parallel for schedule(dynamic) if (down * across > 1)
    for (int64_t tile = 0; tile < down * across; tile++)
        if (!job->upper || tile / across <= tile % across)
            blas->multiply(job, dc_split(job->rows, down, tile / across),
                           dc_split(job->columns, across, tile % across));
}
