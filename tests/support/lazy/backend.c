/* A GPU module for machines without one, made to expose a wrong schedule.
 *
 * It runs the CPU's kernels, but late (see queue.h). Fresh memory is full of NaN, and device memory
 * cannot be touched by the host. The environment steers it:
 *
 *   LAZY_SEED=N             a random legal order in place of the latest one
 *   LAZY_SKIP=EVENT>WAITER  ignores such waits; a waiter is host or a stream's number
 *   LAZY_SKIP_AFTER=N       but for the first N of them
 *   LAZY_FAIL_AT=N          the Nth counted kernel (see kernels.c) fails, on LAZY_FAIL_RANK
 *   LAZY_POISON=1           after that failure, the card never opens again
 *   LAZY_SCALE=X            multiplies forces, conductances, or an array kernel's first value
 *   LAZY_SCALE_RANK=R       on that rank only
 *   LAZY_SLOW_RANK=R        each array kernel takes 0.05 s longer there
 *   LAZY_BAD_COPY_RANK=R    each upload loses a bit there
 *   LAZY_RANGES=FILE        gets rank 0's profiler ranges, indented by their depth
 *   LAZY_COMPILER=MODULE    a real module that must compile each source, though nothing runs it
 *   LAZY_KINDS=1            every other rank has another kind of card
 *   LAZY_CARDS=N            the number of cards, on each rank but LAZY_BLIND_RANK
 *   LAZY_FIRST_CARD=N       the number of cards before those, which the scheduler hides
 *   LAZY_PCI_ADDRESS=A      the first card's; otherwise card i is at ffff:i:00.0
 *   LAZY_BUSY_RANK=R        that rank's card does not open
 *   LAZY_BUSY_CARD=I        the card of that index does not open
 *
 * ipc.c lists those of its route between cards.
 */
#include "host/backend.h"
#include "base/sizes.h"
#include "card.h"
#include "lend.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CARD_MEMORY (2 * DC_GIB)

/* Locking the card takes time for each of its pages, so it asks for large ones. */
#define HUGE_PAGE (2 * DC_MIB)

typedef struct {
    const char *name;
    lazy_mark mark;
    bool timed;
    double time;
} lazy_event;

/* What the calls without a device need. */
static dc_device *open_card;
static int range_depth;

double lazy_setting(const char *name, double otherwise) {
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : otherwise;
}

bool lazy_is_rank(const char *name) {
    return lazy_setting(name, -1) == lazy_setting("OMPI_COMM_WORLD_RANK", 0);
}

double lazy_scale(void) {
    return !getenv("LAZY_SCALE_RANK") || lazy_is_rank("LAZY_SCALE_RANK")
               ? lazy_setting("LAZY_SCALE", 1)
               : 1;
}

/* As on a card, these outlast a device. */
static lazy_pool pinned;
static int64_t pinned_blocks;
static bool poisoned;

static int list_cards(dc_card *cards, int capacity, dc_error *why) {
    int count = lazy_is_rank("LAZY_BLIND_RANK") ? 0 : (int)lazy_setting("LAZY_CARDS", 1);
    for (int i = 0; i < count; i++) {
        cards[i] = (dc_card){.index = i, .name = "Lazy", .memory = CARD_MEMORY};
        const unsigned char card = (unsigned char)(i + lazy_setting("LAZY_FIRST_CARD", 0));
        const char *address = i ? NULL : getenv("LAZY_PCI_ADDRESS");
        snprintf(cards[i].uuid, sizeof cards[i].uuid, "LAZY-%d", card);
        snprintf(cards[i].pci_address, sizeof cards[i].pci_address, "ffff:%02x:00.0", card);
        if (address)
            snprintf(cards[i].pci_address, sizeof cards[i].pci_address, "%s", address);
    }
    if (!count)
        dc_error_set(why, DC_REFUSED, "no card is visible");
    return count;
}

static void open_device(dc_device *device) {
    lazy_state *state = device->state = calloc(1, sizeof *state);
    if (!state)
        abort();
    state->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    open_card = device;
    if (lazy_is_rank("LAZY_BUSY_RANK") || lazy_setting("LAZY_BUSY_CARD", -1) == device->card)
        dc_error_set(&device->error, DC_FAILED, "the lazy card is busy");
    unsigned seed = (unsigned)lazy_setting("LAZY_SEED", 0);
    state->queue =
        (lazy_queue){.device = device,
                     .seed = seed * (1 + (unsigned)lazy_setting("OMPI_COMM_WORLD_RANK", 0) * 1000)};
    if (poisoned)
        dc_error_set(&device->error, DC_FAILED, "the lazy card is poisoned");
    state->pools[DC_PINNED_MEMORY] = pinned;
    for (int kind = 0; kind < 2; kind++) {
        if (state->pools[kind].base)
            continue;
        state->pools[kind].base =
            mmap(NULL, CARD_MEMORY, kind == DC_PINNED_MEMORY ? PROT_READ | PROT_WRITE : PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (state->pools[kind].base == MAP_FAILED)
            abort();
    }
    madvise(state->pools[DC_DEVICE_MEMORY].base, CARD_MEMORY, MADV_HUGEPAGE);
}

static void choose_device(dc_device *device) {
    open_card = device;
}

static void close_device(dc_device *device) {
    pinned = pinned_blocks ? lazy_state_of(device)->pools[DC_PINNED_MEMORY] : (lazy_pool){0};
    for (int kind = 0; kind < 2; kind++)
        if (kind != DC_PINNED_MEMORY || !pinned_blocks)
            munmap(lazy_state_of(device)->pools[kind].base, CARD_MEMORY);
    free(device->state);
    open_card = NULL;
    if (range_depth)
        abort();
}

static void unlock(dc_device *device, bool open) {
    lazy_state *state = lazy_state_of(device);
    const lazy_pool *card = &state->pools[DC_DEVICE_MEMORY];
    mprotect(card->base, (size_t)(dc_ceil_div(card->used, HUGE_PAGE) * HUGE_PAGE),
             open || state->lent ? PROT_READ | PROT_WRITE : PROT_NONE);
}

/* Lets this thread alone use the queue and the card's memory. */
static lazy_queue *enter(dc_device *device) {
    pthread_mutex_lock(&lazy_state_of(device)->lock);
    return &lazy_state_of(device)->queue;
}

static void leave(dc_device *device) {
    pthread_mutex_unlock(&lazy_state_of(device)->lock);
}

static int64_t free_memory(dc_device *device) {
    return CARD_MEMORY - lazy_state_of(device)->pools[DC_DEVICE_MEMORY].used;
}

static void *alloc(dc_device *device, dc_memory kind, int64_t bytes) {
    lazy_pool *from = &lazy_state_of(device)->pools[kind];
    bytes = dc_ceil_div(bytes, 256) * 256;
    if (bytes > CARD_MEMORY - from->used) {
        dc_error_set(&device->error, DC_FAILED, "the lazy card is out of memory");
        return NULL;
    }
    enter(device);
    lazy_state *state = lazy_state_of(device);
    if (kind == DC_DEVICE_MEMORY && state->blocks++ < DC_COUNT(state->starts))
        state->starts[state->blocks - 1] = from->used;
    from->used += bytes;
    pinned_blocks += kind == DC_PINNED_MEMORY;
    unlock(device, true);
    void *memory = memset(from->base + from->used - bytes, 0xff, (size_t)bytes);
    unlock(device, false);
    leave(device);
    return memory;
}

/* Only the newest block comes back. Locking the card takes longer for each page that it has. */
static void release(dc_device *device, dc_memory kind, void *memory) {
    lazy_state *state = lazy_state_of(device);
    lazy_pool *card = &state->pools[DC_DEVICE_MEMORY];
    pinned_blocks -= kind == DC_PINNED_MEMORY;
    enter(device);
    if (state->blocks && state->blocks <= DC_COUNT(state->starts) &&
        memory == card->base + state->starts[state->blocks - 1])
        card->used = state->starts[--state->blocks];
    leave(device);
}

static bool holds(dc_device *device, dc_memory kind, const void *memory, int64_t bytes) {
    const lazy_pool *within = &lazy_state_of(device)->pools[kind];
    uintptr_t offset = (uintptr_t)memory - (uintptr_t)within->base;
    return offset <= (uintptr_t)within->used && bytes <= within->used - (int64_t)offset;
}

static int card_of(const void *memory) {
    return open_card && holds(open_card, DC_DEVICE_MEMORY, memory, 1) ? open_card->card : -1;
}

static void await_caller(dc_device *device, uintptr_t stream) {
}

void lazy_lend(const void *memory, int64_t bytes, bool open) {
    if (!open_card || !bytes || !holds(open_card, DC_DEVICE_MEMORY, memory, bytes))
        return;
    if (open_card->error.status)
        abort(); /* as MPI does when its copy fails */
    enter(open_card);
    lazy_state_of(open_card)->lent = open;
    unlock(open_card, open);
    leave(open_card);
}

void lazy_require(dc_device *device, dc_memory kind, const void *memory, int64_t bytes) {
    if (bytes && !holds(device, kind, memory, bytes))
        dc_error_set(&device->error, DC_FAILED, "the lazy card was given the wrong kind of memory");
}

void lazy_enqueue(dc_device *device, dc_stream stream, lazy_operation operation) {
    if (lazy_state_of(device)->recording)
        dc_error_set(&device->error, DC_FAILED, "a graph was given other work than kernels");
    lazy_queue *queue = enter(device);
    lazy_push(queue, stream, operation);
    if (queue->seed) {
        unlock(device, true);
        lazy_stir(queue);
        unlock(device, false);
    }
    leave(device);
}

bool lazy_advance(dc_device *device, lazy_mark mark) {
    lazy_queue *queue = enter(device);
    unlock(device, true);
    const dc_signal *wait = lazy_reach(queue, mark);
    unlock(device, false);
    if (wait)
        lazy_demand(device, *wait);
    leave(device);
    return !wait;
}

static void reach(dc_device *device, lazy_mark mark) {
    if (!lazy_advance(device, mark))
        lazy_await(device, mark);
}

void lazy_run_copy(dc_device *device, const lazy_operation *operation) {
    if (operation->span.from)
        memcpy(operation->span.to, operation->span.from, (size_t)operation->span.count);
    else
        memset(operation->span.to, 0, (size_t)operation->span.count);
}

void lazy_run_bad_copy(dc_device *device, const lazy_operation *operation) {
    lazy_run_copy(device, operation);
    ((unsigned char *)operation->span.to)[operation->span.count - 1] ^= 1;
}

static void copy(dc_device *device, dc_stream stream, dc_direction direction, void *to,
                 const void *from, int64_t bytes) {
    lazy_require(device, DC_DEVICE_MEMORY, direction == DC_UPLOAD ? to : from, bytes);
    lazy_require(device, direction == DC_WITHIN_DEVICE ? DC_DEVICE_MEMORY : DC_PINNED_MEMORY,
                 direction == DC_UPLOAD ? from : to, bytes);
    bool bad = direction == DC_UPLOAD && lazy_is_rank("LAZY_BAD_COPY_RANK");
    lazy_enqueue(device, stream,
                 (lazy_operation){.run = bad ? lazy_run_bad_copy : lazy_run_copy,
                                  .span = {to, from, bytes}});
}

static void clear(dc_device *device, dc_stream stream, void *memory, int64_t bytes) {
    lazy_require(device, DC_DEVICE_MEMORY, memory, bytes);
    lazy_enqueue(device, stream,
                 (lazy_operation){.run = lazy_run_copy, .span = {memory, NULL, bytes}});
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
        lazy_enqueue(device, stream, (lazy_operation){.run = run_stamp, .span = {event}});
    ((lazy_event *)event)->mark = lazy_end_of(&lazy_state_of(device)->queue, stream);
}

bool lazy_skips(const char *event, const char *waiter) {
    const char *skip = getenv("LAZY_SKIP");
    char wait[128];
    snprintf(wait, sizeof wait, "%s>%s", event, waiter);
    static int seen;
    return skip && !strcmp(skip, wait) && ++seen > lazy_setting("LAZY_SKIP_AFTER", 0);
}

static void stream_wait(dc_device *device, dc_stream stream, void *event) {
    if (!lazy_skips(((lazy_event *)event)->name, (char[]){(char)('0' + stream), '\0'}))
        lazy_enqueue(device, stream, (lazy_operation){.awaited = ((lazy_event *)event)->mark});
}

static void host_wait(dc_device *device, void *event) {
    if (!lazy_skips(((lazy_event *)event)->name, "host"))
        reach(device, ((lazy_event *)event)->mark);
}

/* A host that asks after a timer only looks, but one that asks after another event is waiting. */
static bool has_fired(dc_device *device, void *event) {
    const lazy_event *asked = event;
    if (!asked->timed)
        return lazy_advance(device, asked->mark);
    const bool fired = lazy_reached(enter(device), asked->mark);
    leave(device);
    return fired;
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
    FILE *log = path && lazy_setting("OMPI_COMM_WORLD_RANK", 0) == 0 ? fopen(path, "a") : NULL;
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
        reach(device, lazy_end_of(&lazy_state_of(device)->queue, stream));
}

void lazy_count_kernel(dc_device *device) {
    if (++lazy_state_of(device)->kernels == (int64_t)lazy_setting("LAZY_FAIL_AT", 0) &&
        lazy_is_rank("LAZY_FAIL_RANK")) {
        dc_error_set(&device->error, DC_FAILED, "the lazy card fell off the bus");
        poisoned = getenv("LAZY_POISON");
    }
}

static void start_blas(dc_device *device, int threads) {
    dc_host_backend.start_blas(device, threads);
}

static int kind_of(dc_device *device) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    return rank && getenv("LAZY_KINDS") && strtol(rank, NULL, 10) % 2 ? 80 : 90;
}

/* The CPU's kernels need no code, so it holds only its kind. */
static void *compile(int kind, const char *source, bool approximate, int64_t *bytes,
                     dc_arena *arena, dc_error *error) {
    const char *path = getenv("LAZY_COMPILER");
    void *module = path ? dlopen(path, RTLD_NOW) : NULL;
    const dc_backend *real = module ? dlsym(module, DC_MODULE_SYMBOL) : NULL;
    if (path && !real)
        dc_error_set(error, DC_FAILED, "the lazy card has no compiler");
    else if (real)
        real->compiler->compile(kind, source, approximate, bytes, arena, error);
    int *code = dc_arena_alloc(arena, 1, *bytes = sizeof *code, error);
    if (code)
        *code = kind;
    return code;
}

static void *load(dc_device *device, const void *code, dc_error *error) {
    if (*(const int *)code != kind_of(device))
        dc_error_set(error, DC_FAILED, "the code is for another kind of card");
    return device;
}

static void unload(dc_device *device, void *kernel) {
}

static const dc_compiler compiler = {kind_of, compile, load, unload};

const dc_backend dc_module_backend = {
    .version = DC_BACKEND_VERSION,
    .list_cards = list_cards,
    .open = open_device,
    .close = close_device,
    .choose = choose_device,
    .card_of = card_of,
    .await_caller = await_caller,
    .free_memory = free_memory,
    .alloc = alloc,
    .free = release,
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
    .find = dc_registered_kernel,
    .launch = lazy_launch,
    .compiler = &compiler,
    .graphs = &lazy_graphs,
    .ipc = &lazy_ipc_table,
    .start_blas = start_blas,
};
