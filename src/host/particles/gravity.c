/* Shares the tiles of a gravity kernel among OpenMP's threads. */
#include "host/particles/gravity.h"

#include "host/subnormals.h"
#include "host/variants.h"
#include "kernels/particles/gravity_math.h"

#include <sched.h>
#include <stdatomic.h>

/* Below these, waking the threads costs more than they save. */
enum { THREADED_TILES = 8, THREADED_WORDS = 1 << 16 };

enum { LOCKS = 256 };

DC_SIMD_LOOPS(const dc_tile_kernels, gravity);

DC_KERNEL(gravity_fill) {
    const int64_t tiles = dc_fill_tiles(job);
#pragma omp parallel for if (tiles > THREADED_TILES)
    for (int64_t tile = 0; tile < tiles; tile++) {
        dc_unlike any = {0};
        for (int lane = 0; lane < dc_tile_size(job->precision); lane++) {
            const dc_unlike own = dc_fill_lane(job, tile, lane);
            any.mass |= own.mass;
            any.softening |= own.softening;
        }
        dc_fill_header(job, tile, any);
    }
}

DC_KERNEL(gravity_drift) {
#pragma omp parallel for if (job->tile_count > THREADED_TILES)
    for (int64_t tile = 0; tile < job->tile_count; tile++)
        for (int lane = 0; lane < dc_tile_at(job->tiles, tile)->count; lane++)
            for (int axis = 0; axis < 3; axis++)
                dc_drift_lane(job, tile, lane, axis);
}

DC_KERNEL(gravity_kick) {
#pragma omp parallel for if (job->block.count > THREADED_TILES)
    for (int64_t tile = 0; tile < job->block.count; tile++)
        for (int lane = 0; lane < dc_tile_at(job->block.tiles, tile)->count; lane++)
            for (int component = 0; component < job->shape.components; component++)
                dc_kick_lane(job, tile, lane, component);
}

DC_KERNEL(gravity_merge) {
#pragma omp parallel for if (job->words > THREADED_WORDS)
    for (int64_t word = 0; word < job->words; word++)
        job->sums[word] += job->other[word];
}

DC_KERNEL(gravity_admit) {
    for (int64_t tile = 0; tile < job->count; tile++)
        dc_admit_tile(job, tile);
}

static void report_fault(const dc_pair_job *job, const dc_body_tile *tile, int lane,
                         const dc_body_tile *sources) {
    uint64_t pair = dc_blame_pair(tile, lane, sources, job->shape.precision);
#pragma omp critical(dc_gravity_fault)
    if ((uint64_t)job->step <= job->fault->step && pair < job->fault->pair)
        *job->fault = (dc_fault){(uint64_t)job->step, pair};
}

typedef struct {
    const dc_pair_job *job;
    const dc_tile_kernels *kernels;
    atomic_bool locked[LOCKS]; /* a tile's sums take the lock of its global index */
} pair_work;

static void deposit(pair_work *work, dc_block block, int64_t index, const dc_partial_sums *partial,
                    const dc_body_tile *sources) {
    dc_sum_shape shape = work->job->shape;
    const dc_body_tile *tile = dc_tile_at(block.tiles, index);
    atomic_bool *lock = &work->locked[tile->first / dc_tile_size(shape.precision) % LOCKS];
    while (atomic_exchange_explicit(lock, true, memory_order_acquire))
        sched_yield();
    int unfit = work->kernels->deposit(block.sums + index * dc_tile_words(shape), partial,
                                       shape.components, (int)tile->count);
    atomic_store_explicit(lock, false, memory_order_release);
    if (unfit >= 0)
        report_fault(work->job, tile, unfit, sources);
}

static void interact(pair_work *work, int64_t row, int64_t column) {
    const dc_pair_job *job = work->job;
    const dc_body_tile *rows = dc_tile_at(job->rows.tiles, row);
    const dc_body_tile *columns = dc_tile_at(job->columns.tiles, column);
    bool mutual = rows != columns && job->pairing != DC_PAIRS_ONE_SIDED;
    dc_partial_sums action, reaction;
    dc_interaction *meet = job->spline ? work->kernels->spline : work->kernels->plummer;
    meet(rows, columns, job->shape.components, &action, mutual ? &reaction : NULL);
    deposit(work, job->rows, row, &action, columns);
    if (mutual)
        deposit(work, job->columns, column, &reaction, rows);
}

DC_KERNEL(gravity_pairs) {
    pair_work work = {.job = job, .kernels = loops[device->isa][job->shape.precision]};
    int64_t height = job->rows.count, cells = height * dc_pair_grid_width(job);
#pragma omp parallel if (cells > 1)
    {
        unsigned mode = flush_subnormals();
#pragma omp for schedule(dynamic) nowait
        for (int64_t cell = 0; cell < cells; cell++) {
            int64_t row, column;
            if (dc_pair_at(job, cell % height, cell / height, &row, &column))
                interact(&work, row, column);
        }
        restore_subnormals(mode);
    }
}
