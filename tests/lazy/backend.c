/* A GPU module for machines without one, made to expose a wrong schedule.
 *
 * It runs the CPU's kernels, but late (see queue.h). Fresh memory is full of NaN, and device memory
 * cannot be touched by the host. The environment steers it:
 *
 *   LAZY_SEED=N             a random legal order in place of the latest one
 *   LAZY_SKIP=EVENT>WAITER  ignores such waits; a waiter is host or a stream's number
 *   LAZY_FAIL_AT=N          the Nth pair, array or grid kernel fails, on LAZY_FAIL_RANK
 *   LAZY_SCALE=X            multiplies accelerations, conductances, or an array kernel's first
 * value LAZY_SCALE_RANK=R       on that rank only LAZY_SLOW_RANK=R        each array kernel takes
 * 0.05 s longer there LAZY_BAD_COPY_RANK=R    each upload loses a bit there LAZY_RANGES=FILE gets
 * rank 0's profiler ranges, indented by their depth LAZY_CARDS=N            the number of cards, on
 * each rank but LAZY_BLIND_RANK LAZY_BUSY_RANK=R        that rank's card does not open
 */
#include "base/sizes.h"
#include "lend.h"
#include "queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CARD_MEMORY (2 * DC_GIB)

typedef struct {
    char *base;
    int64_t used;
} pool;

typedef struct {
    lazy_queue queue;
    pool pools[2]; /* by dc_memory */
    int64_t kernels;
} lazy_state;

typedef struct {
    const char *name;
    lazy_mark mark;
    bool timed;
    double time;
} lazy_event;

/* What the calls without a device need. */
static dc_device *open_card;
static int range_depth;

static double setting(const char *name, double otherwise) {
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : otherwise;
}

static bool is_rank(const char *name) {
    return setting(name, -1) == setting("OMPI_COMM_WORLD_RANK", 0);
}

static double scale(void) {
    return !getenv("LAZY_SCALE_RANK") || is_rank("LAZY_SCALE_RANK") ? setting("LAZY_SCALE", 1) : 1;
}

static lazy_state *state_of(dc_device *device) {
    return device->state;
}

static int list_cards(dc_card *cards, int capacity, dc_error *why) {
    int count = is_rank("LAZY_BLIND_RANK") ? 0 : (int)setting("LAZY_CARDS", 1);
    for (int i = 0; i < count; i++) {
        cards[i] = (dc_card){.index = i, .name = "Lazy", .memory = CARD_MEMORY};
        snprintf(cards[i].uuid, sizeof cards[i].uuid, "LAZY-%d", i);
    }
    if (!count)
        dc_error_set(why, DC_REFUSED, "no card is visible");
    return count;
}

static void open_device(dc_device *device) {
    lazy_state *state = device->state = calloc(1, sizeof *state);
    if (!state)
        abort();
    open_card = device;
    if (is_rank("LAZY_BUSY_RANK"))
        dc_error_set(&device->error, DC_FAILED, "the lazy card is busy");
    unsigned seed = (unsigned)setting("LAZY_SEED", 0);
    state->queue = (lazy_queue){
        .device = device, .seed = seed * (1 + (unsigned)setting("OMPI_COMM_WORLD_RANK", 0) * 1000)};
    for (int kind = 0; kind < 2; kind++) {
        state->pools[kind].base =
            mmap(NULL, CARD_MEMORY, kind == DC_PINNED_MEMORY ? PROT_READ | PROT_WRITE : PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (state->pools[kind].base == MAP_FAILED)
            abort();
    }
}

static void close_device(dc_device *device) {
    for (int kind = 0; kind < 2; kind++)
        munmap(state_of(device)->pools[kind].base, CARD_MEMORY);
    free(device->state);
    open_card = NULL;
    if (range_depth)
        abort();
}

static void unlock(dc_device *device, bool open) {
    const pool *card = &state_of(device)->pools[DC_DEVICE_MEMORY];
    mprotect(card->base, (size_t)card->used, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

static int64_t free_memory(dc_device *device) {
    return CARD_MEMORY - state_of(device)->pools[DC_DEVICE_MEMORY].used;
}

static void *alloc(dc_device *device, dc_memory kind, int64_t bytes) {
    pool *from = &state_of(device)->pools[kind];
    bytes = dc_ceil_div(bytes, 256) * 256;
    if (bytes > CARD_MEMORY - from->used) {
        dc_error_set(&device->error, DC_FAILED, "the lazy card is out of memory");
        return NULL;
    }
    from->used += bytes;
    unlock(device, true);
    void *memory = memset(from->base + from->used - bytes, 0xff, (size_t)bytes);
    unlock(device, false);
    return memory;
}

static void keep_memory(dc_device *device, dc_memory kind, void *memory) {
}

static bool holds(dc_device *device, dc_memory kind, const void *memory, int64_t bytes) {
    const pool *within = &state_of(device)->pools[kind];
    uintptr_t offset = (uintptr_t)memory - (uintptr_t)within->base;
    return offset <= (uintptr_t)within->used && bytes <= within->used - (int64_t)offset;
}

void lazy_lend(const void *memory, int64_t bytes, bool open) {
    if (!open_card || !bytes || !holds(open_card, DC_DEVICE_MEMORY, memory, bytes))
        return;
    if (open_card->error.status)
        abort(); /* as MPI does when its copy fails */
    unlock(open_card, open);
}

static void require(dc_device *device, dc_memory kind, const void *memory, int64_t bytes) {
    if (bytes && !holds(device, kind, memory, bytes))
        dc_error_set(&device->error, DC_FAILED, "the lazy card was given the wrong kind of memory");
}

static void push(dc_device *device, dc_stream stream, lazy_operation operation) {
    lazy_queue *queue = &state_of(device)->queue;
    lazy_push(queue, stream, operation);
    if (!queue->seed)
        return;
    unlock(device, true);
    lazy_stir(queue);
    unlock(device, false);
}

static void reach(dc_device *device, lazy_mark mark) {
    unlock(device, true);
    lazy_reach(&state_of(device)->queue, mark);
    unlock(device, false);
}

static void run_copy(dc_device *device, const lazy_operation *operation) {
    if (operation->span.from)
        memcpy(operation->span.to, operation->span.from, (size_t)operation->span.count);
    else
        memset(operation->span.to, 0, (size_t)operation->span.count);
}

static void run_bad_copy(dc_device *device, const lazy_operation *operation) {
    run_copy(device, operation);
    ((unsigned char *)operation->span.to)[operation->span.count - 1] ^= 1;
}

static void copy(dc_device *device, dc_stream stream, dc_direction direction, void *to,
                 const void *from, int64_t bytes) {
    require(device, DC_DEVICE_MEMORY, direction == DC_UPLOAD ? to : from, bytes);
    require(device, DC_PINNED_MEMORY, direction == DC_UPLOAD ? from : to, bytes);
    bool bad = direction == DC_UPLOAD && is_rank("LAZY_BAD_COPY_RANK");
    push(device, stream,
         (lazy_operation){.run = bad ? run_bad_copy : run_copy, .span = {to, from, bytes}});
}

static void clear(dc_device *device, dc_stream stream, void *memory, int64_t bytes) {
    require(device, DC_DEVICE_MEMORY, memory, bytes);
    push(device, stream, (lazy_operation){.run = run_copy, .span = {memory, NULL, bytes}});
}

static void *create_event(dc_device *device, const char *name, bool timed) {
    lazy_event *event = dc_arena_alloc(&device->arena, 1, sizeof *event, &device->error);
    if (event)
        *event = (lazy_event){.name = name, .timed = timed};
    return event;
}

static void keep_event(dc_device *device, void *event) {
}

static void run_stamp(dc_device *device, const lazy_operation *operation) {
    ((lazy_event *)operation->span.to)->time = dc_now();
}

static void record(dc_device *device, dc_stream stream, void *event) {
    if (((lazy_event *)event)->timed)
        push(device, stream, (lazy_operation){.run = run_stamp, .span = {event}});
    ((lazy_event *)event)->mark = lazy_end_of(&state_of(device)->queue, stream);
}

static bool skipped(const lazy_event *event, const char *waiter) {
    const char *skip = getenv("LAZY_SKIP");
    char wait[128];
    snprintf(wait, sizeof wait, "%s>%s", event->name, waiter);
    return skip && !strcmp(skip, wait);
}

static void stream_wait(dc_device *device, dc_stream stream, void *event) {
    if (!skipped(event, (char[]){(char)('0' + stream), '\0'}))
        push(device, stream, (lazy_operation){.awaited = ((lazy_event *)event)->mark});
}

static void host_wait(dc_device *device, void *event) {
    if (!skipped(event, "host"))
        reach(device, ((lazy_event *)event)->mark);
}

static bool has_fired(dc_device *device, void *event) {
    return lazy_reached(&state_of(device)->queue, ((lazy_event *)event)->mark);
}

/* With a wait dropped on purpose, it is the data that must go wrong, not the clock. */
static double seconds_between(dc_device *device, void *earlier, void *later) {
    const lazy_event *first = earlier, *second = later;
    if (first->timed && second->timed && has_fired(device, earlier) && has_fired(device, later))
        return second->time - first->time;
    if (!getenv("LAZY_SKIP"))
        dc_error_set(&device->error, DC_FAILED, "the lazy card was asked for a time too early");
    return 0;
}

static void push_range(const char *name) {
    const char *path = getenv("LAZY_RANGES");
    FILE *log = path && setting("OMPI_COMM_WORLD_RANK", 0) == 0 ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%*s%s\n", range_depth, "", name);
        fclose(log);
    }
    range_depth++;
}

static void pop_range(void) {
    if (--range_depth < 0)
        abort();
}

static const dc_ranges ranges = {push_range, pop_range};

static void drain(dc_device *device) {
    for (dc_stream stream = 0; stream < DC_STREAMS; stream++)
        reach(device, lazy_end_of(&state_of(device)->queue, stream));
}

static void run_drift(dc_device *device, const lazy_operation *operation) {
    dc_host_backend.gravity->drift(device, 0, &operation->drift);
}

static void drift(dc_device *device, dc_stream stream, const dc_drift_job *job) {
    require(device, DC_DEVICE_MEMORY, job->tiles, job->tile_count * DC_TILE_BYTES);
    push(device, stream, (lazy_operation){.run = run_drift, .drift = *job});
}

/* A tile that has not arrived has a count of -1, which a real kernel would not survive either. */
static void require_tiles(dc_device *device, dc_block block) {
    require(device, DC_DEVICE_MEMORY, block.tiles, block.count * DC_TILE_BYTES);
    for (int64_t i = 0; i < block.count && !device->error.status; i++)
        if (dc_tile_at(block.tiles, i)->count < 1)
            dc_error_set(&device->error, DC_FAILED, "a kernel met a tile that was never written");
}

static void count_kernel(dc_device *device) {
    if (++state_of(device)->kernels == (int64_t)setting("LAZY_FAIL_AT", 0) &&
        is_rank("LAZY_FAIL_RANK"))
        dc_error_set(&device->error, DC_FAILED, "the lazy card fell off the bus");
}

static void run_pairs(dc_device *device, const lazy_operation *operation) {
    count_kernel(device);
    require_tiles(device, operation->pairs.rows);
    require_tiles(device, operation->pairs.columns);
    if (!device->error.status)
        dc_host_backend.gravity->pairs(device, 0, &operation->pairs);
}

static void pairs(dc_device *device, dc_stream stream, const dc_pair_job *job) {
    push(device, stream, (lazy_operation){.run = run_pairs, .pairs = *job});
}

static void run_merge(dc_device *device, const lazy_operation *operation) {
    dc_host_backend.gravity->merge(device, 0, operation->span.to, operation->span.from,
                                   operation->span.count);
}

static void merge(dc_device *device, dc_stream stream, int64_t *sums, const int64_t *other,
                  int64_t words) {
    require(device, DC_DEVICE_MEMORY, other, words * (int64_t)sizeof *other);
    push(device, stream, (lazy_operation){.run = run_merge, .span = {sums, other, words}});
}

static void run_kick(dc_device *device, const lazy_operation *operation) {
    dc_kick_job job = operation->kick;
    job.acceleration_unit *= scale();
    dc_host_backend.gravity->kick(device, 0, &job);
}

static void kick(dc_device *device, dc_stream stream, const dc_kick_job *job) {
    push(device, stream, (lazy_operation){.run = run_kick, .kick = *job});
}

static const dc_gravity_kernels gravity = {drift, pairs, merge, kick};

static void run_hermite(dc_device *device, const lazy_operation *operation) {
    dc_hermite_job job = operation->hermite.job;
    job.acceleration_unit *= scale();
    if (operation->hermite.kernel == dc_host_backend.hermite->pull)
        count_kernel(device);
    if (!device->error.status)
        operation->hermite.kernel(device, 0, &job);
}

#define HERMITE_KERNEL(name)                                                                       \
    static void hermite_##name(dc_device *device, dc_stream stream, const dc_hermite_job *job) {   \
        require(device, DC_DEVICE_MEMORY, job->targets, job->count *(int64_t)sizeof(dc_target));   \
        push(device, stream,                                                                       \
             (lazy_operation){.run = run_hermite,                                                  \
                              .hermite = {dc_host_backend.hermite->name, *job}});                  \
    }

HERMITE_KERNEL(schedule)
HERMITE_KERNEL(predict)
HERMITE_KERNEL(pull)
HERMITE_KERNEL(correct)

static const dc_hermite_kernels hermite = {hermite_schedule, hermite_predict, hermite_pull,
                                           hermite_correct};

static void run_array(dc_device *device, const lazy_operation *operation) {
    const dc_array_job *job = &operation->array.job;
    count_kernel(device);
    dc_real_set((void *)job->a, job->precision, 0, dc_real_at(job->a, job->precision, 0) * scale());
    if (is_rank("LAZY_SLOW_RANK"))
        usleep(50000);
    if (!device->error.status)
        operation->array.kernel(device, 0, job);
}

#define ARRAY_KERNEL(name)                                                                         \
    static void array_##name(dc_device *device, dc_stream stream, const dc_array_job *job) {       \
        require(device, DC_DEVICE_MEMORY, job->a, 1);                                              \
        require(device, DC_DEVICE_MEMORY, job->out, 1);                                            \
        push(device, stream,                                                                       \
             (lazy_operation){.run = run_array, .array = {dc_host_backend.arrays->name, *job}});   \
    }

ARRAY_KERNEL(copy)
ARRAY_KERNEL(add)
ARRAY_KERNEL(transpose)
ARRAY_KERNEL(moments)
ARRAY_KERNEL(multiply)

static void start_blas(dc_device *device, int threads) {
    dc_host_backend.arrays->start_blas(device, threads);
}

static const dc_array_kernels arrays = {array_copy,    array_add,  array_transpose,
                                        array_moments, start_blas, array_multiply};

static void run_columns(dc_device *device, const lazy_operation *operation) {
    dc_columns_job job = operation->columns;
    dc_host_backend.learn->columns(device, 0, &job);
    dc_real_set(job.out, job.to, 0, dc_real_at(job.out, job.to, 0) * scale());
}

static void columns(dc_device *device, dc_stream stream, const dc_columns_job *job) {
    require(device, DC_DEVICE_MEMORY, job->in, job->rows * job->columns * dc_real_bytes(job->from));
    require(device, DC_DEVICE_MEMORY, job->out, job->rows * job->columns * dc_real_bytes(job->to));
    push(device, stream, (lazy_operation){.run = run_columns, .columns = *job});
}

static void run_slope(dc_device *device, const lazy_operation *operation) {
    dc_host_backend.learn->slope(device, 0, &operation->slope);
}

static void slope(dc_device *device, dc_stream stream, const dc_slope_job *job) {
    require(device, DC_DEVICE_MEMORY, job->slopes, job->rows * job->columns * 8);
    push(device, stream, (lazy_operation){.run = run_slope, .slope = *job});
}

static void run_fused(dc_device *device, const lazy_operation *operation) {
    dc_host_backend.learn->fused(device, 0, &operation->fused);
}

static void fused(dc_device *device, dc_stream stream, const dc_fused_job *job) {
    require(device, DC_DEVICE_MEMORY, job->table, 1);
    require(device, DC_DEVICE_MEMORY, job->weights, 1);
    push(device, stream, (lazy_operation){.run = run_fused, .fused = *job});
}

static const dc_learn_kernels learn = {columns, slope, fused};

static void run_move(dc_device *device, const lazy_operation *operation) {
    dc_host_backend.grid->move(device, 0, &operation->move);
}

static void move(dc_device *device, dc_stream stream, const dc_move_job *job) {
    require(device, DC_DEVICE_MEMORY, job->from, 1);
    require(device, DC_DEVICE_MEMORY, job->to, 1);
    require(device, DC_DEVICE_MEMORY, job->pieces, job->count * (int64_t)sizeof *job->pieces);
    push(device, stream, (lazy_operation){.run = run_move, .move = *job});
}

static void run_stencil(dc_device *device, const lazy_operation *operation) {
    dc_stencil_job job = operation->stencil;
    job.weight[0] *= scale();
    count_kernel(device);
    dc_host_backend.grid->stencil(device, 0, &job);
}

static void stencil(dc_device *device, dc_stream stream, const dc_stencil_job *job) {
    require(device, DC_DEVICE_MEMORY, job->in, 1);
    require(device, DC_DEVICE_MEMORY, job->out, 1);
    push(device, stream, (lazy_operation){.run = run_stencil, .stencil = *job});
}

static void run_poke(dc_device *device, const lazy_operation *operation) {
    dc_host_backend.grid->poke(device, 0, &operation->poke);
}

static void poke(dc_device *device, dc_stream stream, const dc_poke_job *job) {
    push(device, stream, (lazy_operation){.run = run_poke, .poke = *job});
}

static const dc_grid_kernels grid = {move, stencil, poke};

static void run_tree(dc_device *device, const lazy_operation *operation) {
    dc_tree_job job = operation->tree.job;
    job.acceleration_unit *= scale();
    if (operation->tree.kernel == dc_host_backend.tree->walk)
        count_kernel(device);
    if (operation->tree.kernel)
        operation->tree.kernel(device, 0, &job);
    else
        dc_host_backend.tree->kick(device, 0, &job, operation->tree.external);
}

#define TREE_KERNEL(name)                                                                          \
    static void tree_##name(dc_device *device, dc_stream stream, const dc_tree_job *job) {         \
        require(device, DC_DEVICE_MEMORY, job->bodies, 1);                                         \
        push(device, stream,                                                                       \
             (lazy_operation){.run = run_tree, .tree = {dc_host_backend.tree->name, *job}});       \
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
    push(device, stream, (lazy_operation){.run = run_tree, .tree = {NULL, *job, external}});
}

#define TREE_MEMBER(name) tree_##name,
static const dc_tree_kernels tree = {DC_TREE_STEPS(TREE_MEMBER) tree_drift, tree_sort, sort_scratch,
                                     tree_walk, tree_kick};

static void run_multigrid(dc_device *device, const lazy_operation *operation) {
    dc_poisson_job job = operation->poisson;
    job.factor *= job.operation == DC_POISSON_HARMONIC ? scale() : 1;
    count_kernel(device);
    dc_host_backend.poisson->multigrid(device, 0, &job);
}

static void multigrid(dc_device *device, dc_stream stream, const dc_poisson_job *job) {
    const void *const given[] = {job->a, job->b, job->out, job->tally};
    for (int i = 0; i < DC_COUNT(given); i++)
        require(device, DC_DEVICE_MEMORY, given[i], given[i] != NULL);
    push(device, stream, (lazy_operation){.run = run_multigrid, .poisson = *job});
}

static const dc_poisson_kernels poisson = {multigrid};

const dc_backend dc_module_backend = {
    .version = DC_BACKEND_VERSION,
    .list_cards = list_cards,
    .open = open_device,
    .close = close_device,
    .free_memory = free_memory,
    .alloc = alloc,
    .free = keep_memory,
    .copy = copy,
    .clear = clear,
    .create_event = create_event,
    .destroy_event = keep_event,
    .record = record,
    .stream_wait = stream_wait,
    .host_wait = host_wait,
    .has_fired = has_fired,
    .seconds_between = seconds_between,
    .drain = drain,
    .ranges = &ranges,
    .gravity = &gravity,
    .hermite = &hermite,
    .arrays = &arrays,
    .grid = &grid,
    .tree = &tree,
    .poisson = &poisson,
    .learn = &learn,
};
