/* IPC between lazy cards. A card that waits for a counter says so beside its shared block, and a
 * thread of the card that is to raise it then runs just what that needs. So work stays as late as
 * it can be, and still gets done while its own host sits in MPI.
 *
 *   LAZY_NO_IPC_RANK=R      that rank cannot open another's memory; all ranks if it is -2
 *   LAZY_BAD_IPC_RANK=R     what that rank sends loses a bit
 *   LAZY_MUTE_RANK=R        that rank raises no counter
 *   LAZY_SKIP=counter>ipc   ignores the waits for counters, but for LAZY_SKIP_AFTER */
#include "card.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HEADER_BYTES = 4096, MOST_PEERS = 64 };

typedef struct {
    atomic_int bells[2]; /* for the thread, and for the host while that waits */
    atomic_bool host_waits;
    _Atomic int64_t counter; /* its offset */
    _Atomic uint64_t value;
    int64_t bytes;
} header;

typedef struct lazy_ipc {
    header *own, *peers[MOST_PEERS];
    char *counters;
    int file, threads;
    pthread_t server;
    atomic_bool serves;
} lazy_ipc;

static void *memory_of(header *block) {
    return (char *)block + HEADER_BYTES;
}

static void ring(header *block, bool for_host) {
    block->bells[for_host]++;
    syscall(SYS_futex, &block->bells[for_host], FUTEX_WAKE, INT_MAX);
}

/* A host that waits runs all that it can by itself. */
static void ring_peers(const lazy_ipc *ipc) {
    for (int i = 0; i < MOST_PEERS; i++)
        if (ipc->peers[i] && !ipc->peers[i]->host_waits)
            ring(ipc->peers[i], false);
}

/* A host that gives up raises counters without a ring. */
static void sleep_until_rung(header *own, bool as_host, int bell) {
    syscall(SYS_futex, &own->bells[as_host], FUTEX_WAIT, bell,
            &(struct timespec){.tv_nsec = 20000000});
}

static bool is_unmet(const lazy_ipc *ipc, const header *block) {
    return block &&
           atomic_load((_Atomic uint64_t *)(ipc->counters + block->counter)) < block->value;
}

static void serve_if_asked(const lazy_ipc *ipc) {
    for (int i = 0; i < MOST_PEERS; i++)
        if (is_unmet(ipc, ipc->peers[i])) {
            ring(ipc->own, false);
            return;
        }
}

void lazy_await(dc_device *device, lazy_mark mark) {
    const lazy_ipc *ipc = lazy_state_of(device)->ipc;
    header *own = ipc->own;
    if (!own)
        abort();
    own->host_waits = true;
    while (!lazy_advance(device, mark))
        for (int bell = own->bells[true]; is_unmet(ipc, own) && !device->error.status;
             bell = own->bells[true])
            sleep_until_rung(own, true, bell);
    own->host_waits = false;
    serve_if_asked(ipc);
}

void lazy_demand(dc_device *device, dc_signal wait) {
    lazy_ipc *ipc = lazy_state_of(device)->ipc;
    const int64_t counter = (char *)wait.counter - ipc->counters;
    if (ipc->own->counter == counter && ipc->own->value == wait.value)
        return;
    ipc->own->value = 0;
    ipc->own->counter = counter;
    ipc->own->value = wait.value;
    ring_peers(ipc);
}

static void run_raise(dc_device *device, const lazy_operation *operation) {
    const lazy_ipc *ipc = lazy_state_of(device)->ipc;
    if (lazy_is_rank("LAZY_MUTE_RANK"))
        return;
    atomic_store((_Atomic uint64_t *)operation->signal.counter, operation->signal.value);
    for (int i = 0; i < MOST_PEERS; i++)
        if (ipc->peers[i] &&
            ipc->counters + ipc->peers[i]->counter == (char *)operation->signal.counter)
            ring(ipc->peers[i], ipc->peers[i]->host_waits);
}

static void meet_demand(dc_device *device, const header *peer) {
    const lazy_state *state = lazy_state_of(device);
    const char *counter = state->ipc->counters + peer->counter;
    for (dc_stream stream = 0; stream < DC_STREAMS; stream++) {
        const lazy_stream *line = &state->queue.streams[stream];
        lazy_mark mark = {stream, line->done + 1};
        for (const lazy_operation *at = line->first; at; at = at->next, mark.count++)
            if (at->run == run_raise && (char *)at->signal.counter == counter &&
                at->signal.value == peer->value) {
                lazy_advance(device, mark);
                return;
            }
    }
}

static void *serve(void *context) {
    dc_device *device = context;
    lazy_state *state = lazy_state_of(device);
    lazy_ipc *ipc = state->ipc;
    omp_set_num_threads(ipc->threads);
    while (ipc->serves) {
        const int bell = ipc->own->bells[false];
        pthread_mutex_lock(&state->lock);
        for (int i = 0; i < MOST_PEERS; i++)
            if (is_unmet(ipc, ipc->peers[i]))
                meet_demand(device, ipc->peers[i]);
        pthread_mutex_unlock(&state->lock);
        sleep_until_rung(ipc->own, false, bell);
    }
    return NULL;
}

static header *map_block(int file, int64_t bytes) {
    header *block = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (block == MAP_FAILED)
        abort();
    return block;
}

typedef struct {
    int process, file;
    int64_t bytes;
} address;

static void *create(dc_device *device, int64_t bytes, dc_ipc_handle *handle, dc_error *why) {
    lazy_ipc *ipc = lazy_state_of(device)->ipc;
    const address own = {getpid(), ipc->file = memfd_create("lazy", MFD_CLOEXEC),
                         HEADER_BYTES + bytes};
    if (ftruncate(own.file, own.bytes))
        abort();
    ipc->own = map_block(own.file, own.bytes);
    ipc->own->bytes = own.bytes;
    memcpy(handle, &own, sizeof own);
    ipc->threads = omp_get_max_threads();
    ipc->serves = true;
    if (pthread_create(&ipc->server, NULL, serve, device))
        abort();
    return memory_of(ipc->own);
}

static void stop_serving(lazy_ipc *ipc) {
    if (!atomic_exchange(&ipc->serves, false))
        return;
    ring(ipc->own, false);
    pthread_join(ipc->server, NULL);
}

static void destroy(dc_device *device, void *memory) {
    lazy_ipc *ipc = lazy_state_of(device)->ipc;
    stop_serving(ipc);
    munmap(ipc->own, (size_t)ipc->own->bytes);
    close(ipc->file);
}

static void replace_peer(dc_device *device, const header *old, header *new) {
    lazy_state *state = lazy_state_of(device);
    pthread_mutex_lock(&state->lock);
    int i = 0;
    while (i < MOST_PEERS - 1 && state->ipc->peers[i] != old)
        i++;
    state->ipc->peers[i] = new;
    pthread_mutex_unlock(&state->lock);
}

static void *open_block(dc_device *device, const dc_ipc_handle *handle, dc_error *why) {
    address theirs;
    char path[64];
    memcpy(&theirs, handle, sizeof theirs);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", theirs.process, theirs.file);
    const bool barred =
        lazy_is_rank("LAZY_NO_IPC_RANK") || lazy_setting("LAZY_NO_IPC_RANK", 0) < -1;
    const int file = barred ? -1 : open(path, O_RDWR);
    if (file < 0) {
        dc_error_set(why, DC_REFUSED, "the lazy card cannot reach another");
        return NULL;
    }
    header *block = map_block(file, theirs.bytes);
    close(file);
    replace_peer(device, NULL, block);
    return memory_of(block);
}

static void close_block(dc_device *device, void *memory) {
    header *block = (header *)((char *)memory - HEADER_BYTES);
    replace_peer(device, block, NULL);
    munmap(block, (size_t)block->bytes);
}

static void *map(dc_device *device, void *counters, int64_t bytes, dc_error *why) {
    lazy_ipc *ipc = lazy_state_of(device)->ipc = calloc(1, sizeof *ipc);
    if (!ipc)
        abort();
    return ipc->counters = counters;
}

static void unmap(dc_device *device, void *counters) {
    lazy_state *state = lazy_state_of(device);
    stop_serving(state->ipc);
    free(state->ipc);
    state->ipc = NULL;
}

static void queue_signals(dc_device *device, dc_stream stream, const dc_signal *signals,
                          int count) {
    for (const dc_signal *at = signals; at < signals + count; at++)
        if (!at->waits || !lazy_skips("counter", "ipc"))
            lazy_enqueue(device, stream,
                         (lazy_operation){.run = at->waits ? NULL : run_raise, .signal = *at});
    serve_if_asked(lazy_state_of(device)->ipc);
}

static void run_add(dc_device *device, const lazy_operation *operation) {
    for (int64_t i = 0; i < operation->span.count / 8; i++)
        ((uint64_t *)operation->span.to)[i] += ((const uint64_t *)operation->span.from)[i];
}

static void queue_copies(dc_device *device, dc_stream stream, const dc_copy *copies, int count,
                         bool adds) {
    const header *own = lazy_state_of(device)->ipc->own;
    for (const dc_copy *at = copies; at < copies + count; at++) {
        const bool receives = (uintptr_t)at->from - (uintptr_t)own < (uintptr_t)own->bytes;
        const bool bad = !receives && lazy_is_rank("LAZY_BAD_IPC_RANK");
        lazy_require(device, DC_DEVICE_MEMORY, receives ? at->to : at->from, at->bytes);
        lazy_enqueue(device, stream,
                     (lazy_operation){.run = adds  ? run_add
                                             : bad ? lazy_run_bad_copy
                                                   : lazy_run_copy,
                                      .span = {at->to, at->from, at->bytes}});
    }
}

/* A lazy card with an error drops all its work, as a dead one does. */
static bool is_dead(const dc_device *device) {
    return device->error.status;
}

const dc_ipc lazy_ipc_table = {create, destroy,       open_block,   close_block, map,
                               unmap,  queue_signals, queue_copies, is_dead};
