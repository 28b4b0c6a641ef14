#include "host/grids/grid.h"

#include "host/variants.h"

#include <omp.h>
#include <string.h>

/* Less work than this, in cells, does not pay for waking the threads. */
enum { PARALLEL_CELLS = 16384 };

DC_SIMD_LOOPS(const dc_grid_loops, grid);

static void move_row(const dc_piece_move *move, dc_precision precision, int64_t z, int64_t y) {
    const int64_t bytes = dc_real_bytes(precision), *count = move->piece.count;
    const dc_range columns = dc_range_overlap(
        (dc_range){0, count[2]},
        (dc_range){move->cells.first - (z * count[1] + y) * count[2], move->cells.count});
    if (!columns.count)
        return;
    const char *from =
        (const char *)move->from + dc_view_place(&move->piece.from, z, y, columns.first) * bytes;
    char *to = (char *)move->to + dc_view_place(&move->piece.to, z, y, columns.first) * bytes;
    const int64_t in = move->piece.from.stride[2], out = move->piece.to.stride[2];
    if (in == 1 && out == 1) {
        memcpy(to, from, (size_t)(columns.count * bytes));
        return;
    }
    for (int64_t x = 0; x < columns.count; x++)
        dc_real_set(to, precision, x * out, dc_real_at(from, precision, x * in));
}

DC_KERNEL(grid_move) {
#pragma omp parallel if (job->largest > PARALLEL_CELLS)
    for (int64_t index = 0; index < job->count; index++) {
        const dc_piece_move move = dc_move_of(job, index);
#pragma omp for collapse(2) nowait
        for (int64_t z = 0; z < move.piece.count[0]; z++)
            for (int64_t y = 0; y < move.piece.count[1]; y++)
                move_row(&move, job->precision, z, y);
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
