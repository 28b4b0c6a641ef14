/* The lazy card's kernels: the CPU's, queued after a look at their memory. */
#include "card.h"

#include <unistd.h>

static void run_fill(dc_device *device, const lazy_operation *operation) {
    dc_host_backend.gravity->fill(device, 0, &operation->fill);
}

static void fill(dc_device *device, dc_stream stream, const dc_fill_job *job) {
    lazy_require(device, DC_DEVICE_MEMORY, job->mass, job->bodies.count * (int64_t)sizeof(double));
    lazy_enqueue(device, stream, (lazy_operation){.run = run_fill, .fill = *job});
}

static void run_drift(dc_device *device, const lazy_operation *operation) {
    dc_host_backend.gravity->drift(device, 0, &operation->drift);
}

static void drift(dc_device *device, dc_stream stream, const dc_drift_job *job) {
    lazy_require(device, DC_DEVICE_MEMORY, job->tiles, job->tile_count * DC_TILE_BYTES);
    lazy_enqueue(device, stream, (lazy_operation){.run = run_drift, .drift = *job});
}

/* A tile that has not arrived has a count of -1, which a real kernel would not survive either. */
static void require_tiles(dc_device *device, dc_block block) {
    lazy_require(device, DC_DEVICE_MEMORY, block.tiles, block.count * DC_TILE_BYTES);
    for (int64_t i = 0; i < block.count && !device->error.status; i++)
        if (dc_tile_at(block.tiles, i)->count < 1)
            dc_error_set(&device->error, DC_FAILED, "a kernel met a tile that was never written");
}

static void run_pairs(dc_device *device, const lazy_operation *operation) {
    lazy_count_kernel(device);
    require_tiles(device, operation->pairs.rows);
    require_tiles(device, operation->pairs.columns);
    if (!device->error.status)
        dc_host_backend.gravity->pairs(device, 0, &operation->pairs);
}

static void pairs(dc_device *device, dc_stream stream, const dc_pair_job *job) {
    lazy_enqueue(device, stream, (lazy_operation){.run = run_pairs, .pairs = *job});
}

static void run_merge(dc_device *device, const lazy_operation *operation) {
    dc_host_backend.gravity->merge(device, 0, operation->span.to, operation->span.from,
                                   operation->span.count);
}

static void merge(dc_device *device, dc_stream stream, int64_t *sums, const int64_t *other,
                  int64_t words) {
    lazy_require(device, DC_DEVICE_MEMORY, other, words * (int64_t)sizeof *other);
    lazy_enqueue(device, stream, (lazy_operation){.run = run_merge, .span = {sums, other, words}});
}

static void run_kick(dc_device *device, const lazy_operation *operation) {
    dc_kick_job job = operation->kick;
    job.acceleration_unit *= lazy_scale();
    dc_host_backend.gravity->kick(device, 0, &job);
}

static void kick(dc_device *device, dc_stream stream, const dc_kick_job *job) {
    lazy_enqueue(device, stream, (lazy_operation){.run = run_kick, .kick = *job});
}

const dc_gravity_kernels lazy_gravity = {fill, drift, pairs, merge, kick};

static void run_hermite(dc_device *device, const lazy_operation *operation) {
    dc_hermite_job job = operation->hermite.job;
    job.acceleration_unit *= lazy_scale();
    if (operation->hermite.kernel == dc_host_backend.hermite->pull)
        lazy_count_kernel(device);
    if (!device->error.status)
        operation->hermite.kernel(device, 0, &job);
}

#define HERMITE_KERNEL(name)                                                                       \
    static void hermite_##name(dc_device *device, dc_stream stream, const dc_hermite_job *job) {   \
        lazy_require(device, DC_DEVICE_MEMORY, job->targets,                                       \
                     job->count *(int64_t)sizeof(dc_target));                                      \
        lazy_enqueue(device, stream,                                                               \
                     (lazy_operation){.run = run_hermite,                                          \
                                      .hermite = {dc_host_backend.hermite->name, *job}});          \
    }

HERMITE_KERNEL(schedule)
HERMITE_KERNEL(predict)
HERMITE_KERNEL(pull)
HERMITE_KERNEL(correct)

const dc_hermite_kernels lazy_hermite = {hermite_schedule, hermite_predict, hermite_pull,
                                         hermite_correct};

static void run_array(dc_device *device, const lazy_operation *operation) {
    const dc_array_job *job = &operation->array.job;
    lazy_count_kernel(device);
    dc_real_set((void *)job->a, job->precision, 0,
                dc_real_at(job->a, job->precision, 0) * lazy_scale());
    if (lazy_is_rank("LAZY_SLOW_RANK"))
        usleep(50000);
    if (!device->error.status)
        operation->array.kernel(device, 0, job);
}

#define ARRAY_KERNEL(name)                                                                         \
    static void array_##name(dc_device *device, dc_stream stream, const dc_array_job *job) {       \
        lazy_require(device, DC_DEVICE_MEMORY, job->a, 1);                                         \
        lazy_require(device, DC_DEVICE_MEMORY, job->out, 1);                                       \
        lazy_enqueue(                                                                              \
            device, stream,                                                                        \
            (lazy_operation){.run = run_array, .array = {dc_host_backend.arrays->name, *job}});    \
    }

ARRAY_KERNEL(copy)
ARRAY_KERNEL(add)
ARRAY_KERNEL(transpose)
ARRAY_KERNEL(moments)
ARRAY_KERNEL(multiply)

static void start_blas(dc_device *device, int threads) {
    dc_host_backend.arrays->start_blas(device, threads);
}

const dc_array_kernels lazy_arrays = {array_copy,    array_add,  array_transpose,
                                      array_moments, start_blas, array_multiply};

static void run_columns(dc_device *device, const lazy_operation *operation) {
    dc_columns_job job = operation->columns;
    dc_host_backend.learn->columns(device, 0, &job);
    dc_real_set(job.out, job.to, 0, dc_real_at(job.out, job.to, 0) * lazy_scale());
}

static void columns(dc_device *device, dc_stream stream, const dc_columns_job *job) {
    lazy_require(device, DC_DEVICE_MEMORY, job->in,
                 job->rows * job->columns * dc_real_bytes(job->from));
    lazy_require(device, DC_DEVICE_MEMORY, job->out,
                 job->rows * job->columns * dc_real_bytes(job->to));
    lazy_enqueue(device, stream, (lazy_operation){.run = run_columns, .columns = *job});
}

static void run_slope(dc_device *device, const lazy_operation *operation) {
    dc_host_backend.learn->slope(device, 0, &operation->slope);
}

static void slope(dc_device *device, dc_stream stream, const dc_slope_job *job) {
    lazy_require(device, DC_DEVICE_MEMORY, job->slopes, job->rows * job->columns * 8);
    lazy_enqueue(device, stream, (lazy_operation){.run = run_slope, .slope = *job});
}

static void run_fused(dc_device *device, const lazy_operation *operation) {
    dc_host_backend.learn->fused(device, 0, &operation->fused);
}

static void fused(dc_device *device, dc_stream stream, const dc_fused_job *job) {
    lazy_require(device, DC_DEVICE_MEMORY, job->table, 1);
    lazy_require(device, DC_DEVICE_MEMORY, job->weights, 1);
    lazy_enqueue(device, stream, (lazy_operation){.run = run_fused, .fused = *job});
}

const dc_learn_kernels lazy_learn = {columns, slope, fused};

static void run_move(dc_device *device, const lazy_operation *operation) {
    dc_host_backend.grid->move(device, 0, &operation->move);
}

static void move(dc_device *device, dc_stream stream, const dc_move_job *job) {
    lazy_require(device, DC_DEVICE_MEMORY, job->from, 1);
    lazy_require(device, DC_DEVICE_MEMORY, job->to, 1);
    lazy_require(device, DC_DEVICE_MEMORY, job->pieces, job->count * (int64_t)sizeof *job->pieces);
    lazy_enqueue(device, stream, (lazy_operation){.run = run_move, .move = *job});
}

static void run_stencil(dc_device *device, const lazy_operation *operation) {
    dc_stencil_job job = operation->stencil;
    job.weight[0] *= lazy_scale();
    lazy_count_kernel(device);
    dc_host_backend.grid->stencil(device, 0, &job);
}

static void stencil(dc_device *device, dc_stream stream, const dc_stencil_job *job) {
    lazy_require(device, DC_DEVICE_MEMORY, job->in, 1);
    lazy_require(device, DC_DEVICE_MEMORY, job->out, 1);
    lazy_enqueue(device, stream, (lazy_operation){.run = run_stencil, .stencil = *job});
}

static void run_poke(dc_device *device, const lazy_operation *operation) {
    dc_host_backend.grid->poke(device, 0, &operation->poke);
}

static void poke(dc_device *device, dc_stream stream, const dc_poke_job *job) {
    lazy_enqueue(device, stream, (lazy_operation){.run = run_poke, .poke = *job});
}

const dc_grid_kernels lazy_grid = {move, stencil, poke};

static void run_tree(dc_device *device, const lazy_operation *operation) {
    dc_tree_job job = operation->tree.job;
    job.acceleration_unit *= lazy_scale();
    if (operation->tree.kernel == dc_host_backend.tree->walk)
        lazy_count_kernel(device);
    if (operation->tree.kernel)
        operation->tree.kernel(device, 0, &job);
    else
        dc_host_backend.tree->kick(device, 0, &job, operation->tree.external);
}

#define TREE_KERNEL(name)                                                                          \
    static void tree_##name(dc_device *device, dc_stream stream, const dc_tree_job *job) {         \
        lazy_require(device, DC_DEVICE_MEMORY, job->bodies, 1);                                    \
        lazy_enqueue(                                                                              \
            device, stream,                                                                        \
            (lazy_operation){.run = run_tree, .tree = {dc_host_backend.tree->name, *job}});        \
    }

DC_TREE_STEPS(TREE_KERNEL)
TREE_KERNEL(drift)
TREE_KERNEL(sort)
TREE_KERNEL(walk)

static int64_t sort_scratch(dc_device *device, int64_t count) {
    return dc_host_backend.tree->sort_scratch(device, count);
}

static void tree_kick(dc_device *device, dc_stream stream, const dc_tree_job *job,
                      const dc_external *external) {
    lazy_enqueue(device, stream, (lazy_operation){.run = run_tree, .tree = {NULL, *job, external}});
}

#define TREE_MEMBER(name) tree_##name,
const dc_tree_kernels lazy_tree = {DC_TREE_STEPS(TREE_MEMBER) tree_drift, tree_sort, sort_scratch,
                                   tree_walk, tree_kick};

static void run_multigrid(dc_device *device, const lazy_operation *operation) {
    dc_poisson_job job = operation->poisson;
    job.factor *= job.operation == DC_POISSON_HARMONIC ? lazy_scale() : 1;
    lazy_count_kernel(device);
    dc_host_backend.poisson->multigrid(device, 0, &job);
}

static void multigrid(dc_device *device, dc_stream stream, const dc_poisson_job *job) {
    const void *const given[] = {job->a, job->b, job->out, job->tally};
    for (int i = 0; i < DC_COUNT(given); i++)
        lazy_require(device, DC_DEVICE_MEMORY, given[i], given[i] != NULL);
    lazy_enqueue(device, stream, (lazy_operation){.run = run_multigrid, .poisson = *job});
}

const dc_poisson_kernels lazy_poisson = {multigrid};
