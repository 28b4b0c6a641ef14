/* CUDA IPC. Each rank shares one block of its card's memory, with a mailbox for each other rank of
 * its node. A message goes through that in pieces, and two counters for each direction say how many
 * pieces have been put in and taken out. Streams raise and await the counters, so no host waits.
 *
 * The counters lie in the host's shared memory. So the host of a failed card can still raise them,
 * and its peers never hang. A thread sees to that while the main one may be blocked in MPI.
 *
 * CUDA may put two streams in one queue, and does not see what a counter's wait depends on. That is
 * safe here, since the schedule would also run as a single stream: a rank queues each piece that it
 * sends before any wait for the same round's pieces. */
#include "mpi/transports.h"

#include "device/peers.h"
#include "mpi/communicator.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BLOCK_BYTES (32 * DC_MIB)
#define FOREVER (UINT64_C(1) << 62)
enum { SLOTS = 2, SLOT_ALIGNMENT = 256, CLOSING_SECONDS = 5 };

/* What one rank tells another. Each has a cache line of its own. */
typedef struct {
    _Alignas(64) _Atomic uint64_t filled; /* pieces that it has put into the other's mailbox */
    _Atomic uint64_t emptied;             /* those that it has taken from its own */
    atomic_bool opened;                   /* it has the other's block open */
    atomic_bool sound;
} counters;

typedef struct {
    char *block;                     /* NULL if it is not open */
    _Atomic uint64_t sent, received; /* pieces, as far as they are queued */
    bool reached;
} neighbour;

typedef struct {
    int rank;
    bool ready;
    dc_ipc_handle handle;
} introduction;

struct dc_mailboxes {
    dc_team *team;
    const dc_ipc *ipc;
    dc_range node;
    int *places; /* each rank's on this node; or -1 */
    introduction *members;
    neighbour *neighbours;  /* by place */
    counters *table, *seen; /* [writer][reader], for the host and for streams */
    char *block;
    int64_t slot_bytes;
    dc_signal *signals;
    dc_window *windows;
    dc_copy *copies;
    bool given_up;
    const dc_device *watched; /* NULL without the thread */
    pthread_t watchdog;
    sem_t closing;
};

static int64_t table_bytes(const dc_mailboxes *boxes) {
    return boxes->node.count * boxes->node.count * (int64_t)sizeof(counters);
}

static counters *told_to(const dc_mailboxes *boxes, int64_t place) {
    return &boxes->table[boxes->node.first * boxes->node.count + place];
}

static counters *told_by(const dc_mailboxes *boxes, int64_t place) {
    return &boxes->table[place * boxes->node.count + boxes->node.first];
}

/* The node's first rank makes the memory, whose name goes as soon as all have it. */
static void share_table(dc_mailboxes *boxes, char (*names)[64], dc_error *why) {
    const bool first = !boxes->node.first;
    char name[sizeof *names];
    snprintf(name, sizeof name, "/distcompute-%d-%" PRIx64, (int)getpid(),
             (uint64_t)(dc_now() * 1e9));
    int file = first ? shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600) : -1;
    int problem = !first ? 0 : file < 0 ? errno : posix_fallocate(file, 0, table_bytes(boxes));
    if (problem)
        *name = '\0';
    dc_team_allgather_node(boxes->team, name, names, sizeof name);
    if (!first && *names[0])
        file = shm_open(names[0], O_RDWR, 0);
    if (*names[0]) {
        void *table = file < 0 ? MAP_FAILED
                               : mmap(NULL, (size_t)table_bytes(boxes), PROT_READ | PROT_WRITE,
                                      MAP_SHARED, file, 0);
        problem = table == MAP_FAILED ? errno : 0;
        boxes->table = problem ? NULL : table;
    }
    if (problem)
        dc_error_set(why, DC_REFUSED, "the ranks cannot share memory (%s)", strerror(problem));
    dc_team_allgather_node(boxes->team, name, names, 1);
    if (first && file >= 0)
        shm_unlink(name);
    if (file >= 0)
        close(file);
}

static void release_peers(const dc_mailboxes *boxes) {
    for (int place = 0; place < boxes->node.count; place++)
        told_to(boxes, place)->filled = told_to(boxes, place)->emptied = FOREVER;
}

/* Only then is the card asked. Between a library's calls, that could spoil the caller's own work.
 */
static bool owes_peers(const dc_mailboxes *boxes) {
    for (int place = 0; place < boxes->node.count; place++)
        if (told_to(boxes, place)->filled < boxes->neighbours[place].sent ||
            told_to(boxes, place)->emptied + 1 < boxes->neighbours[place].received)
            return true;
    return false;
}

static void *watch(void *context) {
    dc_mailboxes *boxes = context;
    for (;;) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec++;
        if (!sem_timedwait(&boxes->closing, &until))
            return NULL;
        if (owes_peers(boxes) && boxes->ipc->is_dead(boxes->watched))
            release_peers(boxes);
    }
}

static void start_watchdog(dc_mailboxes *boxes, const dc_device *device, dc_error *why) {
    sem_init(&boxes->closing, 0, 0);
    boxes->watched = device;
    if (!pthread_create(&boxes->watchdog, NULL, watch, boxes))
        return;
    boxes->watched = NULL;
    dc_error_set(why, DC_REFUSED, "no thread can be started");
}

static void open_blocks(dc_mailboxes *boxes, dc_device *device, dc_error *why) {
    introduction own = {.rank = boxes->team->rank};
    if (boxes->table)
        boxes->seen = boxes->ipc->map(device, boxes->table, table_bytes(boxes), why);
    if (boxes->seen)
        start_watchdog(boxes, device, why);
    if (boxes->watched)
        boxes->block = boxes->ipc->create(device, BLOCK_BYTES, &own.handle, why);
    own.ready = boxes->block;
    dc_team_allgather_node(boxes->team, &own, boxes->members, sizeof own);
    for (int place = 0; place < boxes->node.count; place++) {
        const introduction *other = &boxes->members[place];
        neighbour *next = &boxes->neighbours[place];
        boxes->places[other->rank] = place;
        if (!own.ready || !other->ready || place == boxes->node.first)
            continue;
        next->block = boxes->ipc->open(device, &other->handle, why);
        told_to(boxes, place)->opened = next->reached = next->block;
    }
}

dc_mailboxes *dc_mailboxes_open(dc_routes *routes, dc_device *device, dc_error *why) {
    dc_team *team = routes->team;
    const dc_range node = dc_team_node(team);
    dc_arena *arena = &routes->arena;
    dc_error *error = &team->error;
    dc_mailboxes made = {team,
                         device->backend->ipc,
                         node,
                         dc_arena_alloc(arena, team->size, sizeof(int), error),
                         dc_arena_alloc(arena, node.count, sizeof(introduction), error),
                         dc_arena_alloc(arena, node.count, sizeof(neighbour), error),
                         .signals = dc_arena_alloc(arena, 3 * node.count, sizeof(dc_signal), error),
                         .windows = dc_arena_alloc(arena, node.count, sizeof(dc_window), error),
                         .copies = dc_arena_alloc(arena, node.count, sizeof(dc_copy), error)};
    char(*names)[64] = dc_arena_alloc(arena, node.count, sizeof *names, error);
    dc_mailboxes *boxes = dc_arena_alloc(arena, 1, sizeof *boxes, error);
    if (dc_team_agree(team) || node.count == 1)
        return NULL;
    *boxes = made;
    boxes->slot_bytes = BLOCK_BYTES / (SLOTS * (node.count - 1)) / SLOT_ALIGNMENT * SLOT_ALIGNMENT;
    boxes->slot_bytes = dc_min(boxes->slot_bytes, dc_ceil_div(team->comm->message_limit, 8) * 8);
    for (int rank = 0; rank < team->size; rank++)
        boxes->places[rank] = -1;
    share_table(boxes, names, why);
    open_blocks(boxes, device, why);
    dc_mailboxes_keep(boxes, NULL);
    return boxes;
}

static void meet(dc_mailboxes *boxes) {
    dc_team_allgather_node(boxes->team, "", boxes->copies, 1);
}

void dc_mailboxes_keep(dc_mailboxes *boxes, const bool *sound) {
    for (int place = 0; boxes->table && place < boxes->node.count; place++)
        told_to(boxes, place)->sound = boxes->neighbours[place].reached && !boxes->given_up &&
                                       (!sound || sound[boxes->members[place].rank]);
    meet(boxes);
    for (int place = 0; boxes->table && place < boxes->node.count; place++)
        boxes->neighbours[place].reached =
            told_to(boxes, place)->sound && told_by(boxes, place)->sound;
    meet(boxes);
}

bool dc_mailboxes_reach(const dc_mailboxes *boxes, int peer) {
    return boxes && boxes->places[peer] >= 0 && boxes->neighbours[boxes->places[peer]].reached;
}

static bool is_open_elsewhere(const dc_mailboxes *boxes) {
    for (int place = 0; place < boxes->node.count; place++)
        if (told_by(boxes, place)->opened)
            return true;
    return false;
}

/* A block that another rank still has open must not be freed, so it then stays until the exit. */
void dc_mailboxes_close(dc_mailboxes *boxes, dc_device *device) {
    if (!boxes || !boxes->table)
        return;
    if (device->error.status)
        dc_mailboxes_give_up(boxes, device);
    if (boxes->watched) {
        sem_post(&boxes->closing);
        pthread_join(boxes->watchdog, NULL);
    }
    for (int place = 0; place < boxes->node.count; place++) {
        if (boxes->neighbours[place].block)
            boxes->ipc->close(device, boxes->neighbours[place].block);
        told_to(boxes, place)->opened = false;
    }
    for (const double end = dc_now() + CLOSING_SECONDS; is_open_elsewhere(boxes) && dc_now() < end;)
        usleep(100);
    if (boxes->block && !is_open_elsewhere(boxes))
        boxes->ipc->destroy(device, boxes->block);
    if (boxes->seen)
        boxes->ipc->unmap(device, boxes->table);
    munmap(boxes->table, (size_t)table_bytes(boxes));
}

/* The card may still set counters that it was told to raise, so it must be idle first. */
void dc_mailboxes_give_up(dc_mailboxes *boxes, dc_device *device) {
    if (!boxes || !boxes->table || boxes->given_up)
        return;
    boxes->given_up = true;
    for (int place = 0; place < boxes->node.count; place++)
        told_by(boxes, place)->filled = told_by(boxes, place)->emptied = FOREVER;
    device->backend->drain(device);
    release_peers(boxes);
}

static dc_signal signal_of(const dc_mailboxes *boxes, _Atomic uint64_t *counter, uint64_t value,
                           bool waits) {
    return (dc_signal){(uint64_t *)((char *)boxes->seen + ((char *)counter - (char *)boxes->table)),
                       value, waits};
}

/* Where a piece lies in the block of the rank at the place `owner`. */
static int64_t slot_offset(const dc_mailboxes *boxes, int64_t owner, int64_t sender,
                           uint64_t piece) {
    return ((sender - (sender > owner)) * SLOTS + (int64_t)(piece % SLOTS)) * boxes->slot_bytes;
}

/* The work of one round in one direction: counters, and then the pieces. */
typedef struct {
    dc_mailboxes *boxes;
    dc_device *device;
    const dc_transfer *transfer;
    int signals, pieces;
} batch;

static void await(batch *batch, _Atomic uint64_t *counter, uint64_t value) {
    batch->boxes->signals[batch->signals++] = signal_of(batch->boxes, counter, value, true);
}

static void raise_counter(batch *batch, _Atomic uint64_t *counter, uint64_t value) {
    batch->boxes->signals[batch->signals++] = signal_of(batch->boxes, counter, value, false);
}

static void add_piece(batch *batch, const dc_message *message, int64_t done, void *slot) {
    const int64_t bytes = dc_min(batch->boxes->slot_bytes, message->bytes.count - done);
    batch->boxes->windows[batch->pieces++] =
        (dc_window){{message->bytes.first + done, bytes}, slot};
}

static void copy_pieces(const batch *batch, bool sends) {
    const dc_mailboxes *boxes = batch->boxes;
    const dc_transfer *transfer = batch->transfer;
    int64_t bytes = 0;
    for (int i = 0; i < batch->pieces; i++) {
        const dc_window piece = boxes->windows[i];
        char *own = (char *)(sends ? transfer->out : transfer->in).memory + piece.bytes.first;
        boxes->copies[i] =
            (dc_copy){sends ? piece.memory : own, sends ? own : piece.memory, piece.bytes.count};
        bytes += piece.bytes.count;
    }
    dc_timing_begin(batch->device, transfer->stream, sends ? "send" : "receive", bytes);
    boxes->ipc->copy(batch->device, transfer->stream, boxes->copies, batch->pieces,
                     transfer->adds && !sends);
    dc_timing_end(batch->device, transfer->stream);
}

/* Returns whether there were pieces. */
static bool flush(batch *batch, bool sends) {
    const dc_mailboxes *boxes = batch->boxes;
    const dc_transfer *transfer = batch->transfer;
    dc_device *device = batch->device;
    const bool any = batch->pieces;
    if (batch->signals && !device->error.status)
        boxes->ipc->signal(device, transfer->stream, boxes->signals, batch->signals);
    if (any && transfer->packer.queue)
        transfer->packer.queue(transfer->packer.context, transfer->stream, sends, boxes->windows,
                               batch->pieces);
    else if (any && !device->error.status)
        copy_pieces(batch, sends);
    batch->signals = batch->pieces = 0;
    return any;
}

/* The place of a message's peer if it has a piece from `done` on; else -1. */
static int place_of(const batch *batch, const dc_message *message, int64_t done) {
    const dc_mailboxes *boxes = batch->boxes;
    return done < message->bytes.count && dc_mailboxes_reach(boxes, message->peer)
               ? boxes->places[message->peer]
               : -1;
}

static bool send_pieces(batch *batch, int64_t done) {
    dc_mailboxes *boxes = batch->boxes;
    const dc_parts out = batch->transfer->out;
    for (const dc_message *at = out.messages; at < out.messages + out.count; at++) {
        const int place = place_of(batch, at, done);
        if (place < 0)
            continue;
        neighbour *to = &boxes->neighbours[place];
        if (++to->sent > told_by(boxes, place)->emptied + SLOTS)
            await(batch, &told_by(boxes, place)->emptied, to->sent - SLOTS);
        add_piece(batch, at, done,
                  to->block + slot_offset(boxes, place, boxes->node.first, to->sent));
        if (!done)
            dc_count_sent(boxes->team, 1, at->bytes.count);
    }
    const bool any = flush(batch, true);
    for (const dc_message *at = out.messages; at < out.messages + out.count; at++) {
        const int place = place_of(batch, at, done);
        if (place >= 0)
            raise_counter(batch, &told_to(boxes, place)->filled, boxes->neighbours[place].sent);
    }
    return any;
}

/* A piece is reported as taken only when the next is due. That saves a call to the driver, and the
 * sender needs its slot only for the one after. */
static bool receive_pieces(batch *batch, int64_t done) {
    dc_mailboxes *boxes = batch->boxes;
    const dc_parts in = batch->transfer->in;
    for (const dc_message *at = in.messages; at < in.messages + in.count; at++) {
        const int place = place_of(batch, at, done);
        if (place >= 0)
            raise_counter(batch, &told_to(boxes, place)->emptied,
                          boxes->neighbours[place].received);
    }
    for (const dc_message *at = in.messages; at < in.messages + in.count; at++) {
        const int place = place_of(batch, at, done);
        if (place < 0)
            continue;
        const uint64_t piece = ++boxes->neighbours[place].received;
        await(batch, &told_by(boxes, place)->filled, piece);
        add_piece(batch, at, done,
                  boxes->block + slot_offset(boxes, boxes->node.first, place, piece));
    }
    return flush(batch, false);
}

void dc_mailboxes_transfer(dc_mailboxes *boxes, dc_device *device, const dc_transfer *transfer) {
    batch batch = {boxes, device, transfer};
    bool more = true;
    for (int64_t done = 0; more; done += boxes->slot_bytes) {
        more = send_pieces(&batch, done);
        more |= receive_pieces(&batch, done);
    }
    if (device->error.status)
        dc_mailboxes_give_up(boxes, device);
}
