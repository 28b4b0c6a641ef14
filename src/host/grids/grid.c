#include "host/grids/grid.h"

#include "host/variants.h"

#include <omp.h>
#include <string.h>

/* Less work than this, in cells, does not pay for waking the threads. */
enum { PARALLEL_CELLS = 16384 };

DC_SIMD_LOOPS(const dc_grid_loops, grid);

static void move_row(const dc_move_job *job, const dc_piece *piece, int64_t z, int64_t y) {
    const int64_t bytes = dc_real_bytes(job->precision);
    const dc_strided_view *in = &piece->from, *out = &piece->to;
    const char *from =
        (const char *)job->from + (in->first + z * in->stride[0] + y * in->stride[1]) * bytes;
    char *to = (char *)job->to + (out->first + z * out->stride[0] + y * out->stride[1]) * bytes;
    if (in->stride[2] == 1 && out->stride[2] == 1) {
        memcpy(to, from, (size_t)(piece->count[2] * bytes));
        return;
    }
    for (int64_t x = 0; x < piece->count[2]; x++)
        dc_real_set(to, job->precision, x * out->stride[2],
                    dc_real_at(from, job->precision, x * in->stride[2]));
}

DC_KERNEL(grid_move) {
#pragma omp parallel if (job->largest > PARALLEL_CELLS)
    for (const dc_piece *piece = job->pieces; piece < job->pieces + job->count; piece++) {
#pragma omp for collapse(2) nowait
        for (int64_t z = 0; z < piece->count[0]; z++)
            for (int64_t y = 0; y < piece->count[1]; y++)
                move_row(job, piece, z, y);
    }
}

DC_KERNEL(grid_stencil) {
    const dc_range *axis = job->region.axis;
    /* A single step keeps no planes of its own, and memory streams best in long rows. */
    const int64_t width = (job->form & DC_FORM_3D ? DC_TILE_WIDTH_3D : DC_TILE_WIDTH_2D) *
                          (job->steps > 1 ? INT64_C(1) : 4);
    const int64_t across = dc_ceil_div(axis[2].count, width),
                  up = dc_ceil_div(axis[1].count, DC_TILE_ROWS_3D);
    /* Several tiles for each thread, but long ones: a fused tile repeats work at both its ends. */
    const int64_t along =
        dc_min(dc_ceil_div(axis[0].count, 16 * (int64_t)job->steps),
               dc_ceil_div(8 * (int64_t)omp_get_max_threads(), dc_max(1, across * up)));
    const bool worth_threads = dc_brick_size(job->region) * job->steps > PARALLEL_CELLS;
#pragma omp parallel for schedule(dynamic) if (worth_threads)
    for (int64_t tile = 0; tile < along * up * across; tile++)
        loops[device->isa][job->precision]->step_tile(
            job, (dc_brick){{dc_split_range(axis[0], along, tile / (up * across)),
                             dc_split_range(axis[1], up, tile / across % up),
                             dc_split_range(axis[2], across, tile % across)}});
}
