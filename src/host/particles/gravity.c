/* Deals the tiles of a gravity kernel out to OpenMP threads. */
#include "host/particles/gravity.h"

#include "host/subnormals.h"
#include "kernels/particles/gravity_math.h"

#include <sched.h>
#include <stdatomic.h>

/* Below these, waking the threads costs more than they save. */
enum { THREADED_TILES = 8, THREADED_WORDS = 1 << 16 };

enum { LOCKS = 256 };

static const dc_tile_kernels *const tile_kernels[DC_ISAS][2] = {
    [DC_ISA_PORTABLE] = {&dc_gravity_portable_single, &dc_gravity_portable_double},
#ifdef __x86_64__
    [DC_ISA_AVX2] = {&dc_gravity_avx2_single, &dc_gravity_avx2_double},
    [DC_ISA_AVX512] = {&dc_gravity_avx512_single, &dc_gravity_avx512_double},
#endif
};

static void fill(dc_device *device, dc_stream stream, const dc_fill_job *job) {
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

static void drift(dc_device *device, dc_stream stream, const dc_drift_job *job) {
#pragma omp parallel for if (job->tile_count > THREADED_TILES)
    for (int64_t tile = 0; tile < job->tile_count; tile++)
        for (int lane = 0; lane < dc_tile_at(job->tiles, tile)->count; lane++)
            dc_drift_body(job, tile, lane);
}

static void kick(dc_device *device, dc_stream stream, const dc_kick_job *job) {
#pragma omp parallel for if (job->block.count > THREADED_TILES)
    for (int64_t tile = 0; tile < job->block.count; tile++)
        for (int lane = 0; lane < dc_tile_at(job->block.tiles, tile)->count; lane++)
            dc_kick_body(job, tile, lane);
}

static void merge(dc_device *device, dc_stream stream, int64_t *sums, const int64_t *other,
                  int64_t words) {
#pragma omp parallel for if (words > THREADED_WORDS)
    for (int64_t word = 0; word < words; word++)
        sums[word] += other[word];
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
    work->kernels->interact(rows, columns, job->shape.components, &action,
                            mutual ? &reaction : NULL);
    deposit(work, job->rows, row, &action, columns);
    if (mutual)
        deposit(work, job->columns, column, &reaction, rows);
}

static void pairs(dc_device *device, dc_stream stream, const dc_pair_job *job) {
    pair_work work = {.job = job, .kernels = tile_kernels[device->isa][job->shape.precision]};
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

const dc_gravity_kernels dc_host_gravity = {
    .fill = fill, .drift = drift, .pairs = pairs, .merge = merge, .kick = kick};
