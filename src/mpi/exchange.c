/* Orders the transports' work among the caller's, and gives each its messages. */
#include "mpi/transports.h"

#include "mpi/communicator.h"

#include <string.h>

/* Whether any rank's pair uses that transport. */
static bool in_use(const dc_device *device, dc_transport transport) {
    return dc_route_figures_of(device, transport).pairs > 0;
}

/* MPI moves some of the card's data. Even a CUDA-aware one needs the buffers, for a failed card. */
static bool needs_buffers(const dc_exchange *exchange) {
    const dc_routes *routes = exchange->device->routes;
    return !dc_is_cpu(exchange->device) && exchange->far != DC_NCCL &&
           !(routes && routes->all_near);
}

dc_exchange dc_exchange_create(dc_team *team, dc_device *device, dc_exchange_spec spec) {
    /* Unless IPC joins all ranks, MPI works a collective out, and it does that on the host. */
    const dc_transport far =
        device->routes && !spec.for_collectives ? device->routes->far : DC_THROUGH_HOST;
    dc_exchange exchange = {team, device, spec, far, {DC_PINNED_MEMORY}, {DC_PINNED_MEMORY}};
    exchange.ready = dc_event_create(device, spec.names[0]);
    exchange.downloaded = dc_event_create(device, spec.names[1]);
    exchange.vacated = dc_event_create(device, spec.names[2]);
    exchange.moved = dc_event_create(device, spec.names[3]);
    exchange.requests =
        dc_arena_alloc(&device->arena, team->size, sizeof(MPI_Request[2]), &device->error);
    exchange.messages =
        dc_arena_alloc(&device->arena, team->size, sizeof(dc_message[2]), &device->error);
    if (!needs_buffers(&exchange))
        return exchange;
    exchange.stages_offers =
        far == DC_THROUGH_HOST && (spec.for_collectives || !in_use(device, DC_CUDA_IPC));
    if (!spec.for_alltoallv) {
        dc_buffer_grow(device, &exchange.outbox, spec.sent_bytes, 0);
        dc_buffer_grow(device, &exchange.inbox, spec.received_bytes, 0);
    }
    return exchange;
}

void dc_exchange_offer(dc_exchange *exchange, dc_stream after, const void *sent, int64_t bytes) {
    dc_device *device = exchange->device;
    exchange->offered = sent;
    exchange->after = after;
    exchange->awaited = exchange->has_received = false;
    if (exchange->spec.for_alltoallv && needs_buffers(exchange) && exchange->far == DC_THROUGH_HOST)
        dc_buffer_fit(device, &exchange->outbox, bytes);
    dc_event_record(device, after, exchange->ready);
    if (!exchange->stages_offers)
        return;
    /* A collective is small and has nothing to overlap, so a change of streams would only cost. */
    const dc_stream stream = exchange->spec.for_collectives ? after : DC_STREAM_DOWNLOAD;
    if (stream != after)
        dc_stream_wait(device, stream, exchange->ready);
    dc_exchange_stage(exchange, stream, (dc_range){0, bytes});
    dc_event_record(device, stream, exchange->downloaded);
}

void dc_exchange_await(dc_exchange *exchange) {
    if (!exchange->awaited)
        dc_host_wait(exchange->device,
                     exchange->stages_offers ? exchange->downloaded : exchange->ready);
    exchange->awaited = true;
}

static const dc_message *own_message(const dc_team *team, dc_parts parts) {
    for (const dc_message *at = parts.messages; at < parts.messages + parts.count; at++)
        if (at->peer == team->rank && at->bytes.count)
            return at;
    return NULL;
}

/* Whether a stream moves any of these messages. */
static bool on_stream(const dc_exchange *exchange, dc_parts parts) {
    for (const dc_message *at = parts.messages; at < parts.messages + parts.count; at++)
        if (dc_takes_route(exchange->team, exchange->device, at, DC_CUDA_IPC) ||
            dc_takes_route(exchange->team, exchange->device, at, DC_NCCL))
            return true;
    return own_message(exchange->team, parts);
}

static void follow_stream(dc_exchange *exchange, dc_stream stream) {
    if (stream == DC_TRANSFER_STREAM)
        return;
    dc_event_record(exchange->device, stream, exchange->moved);
    dc_stream_wait(exchange->device, DC_TRANSFER_STREAM, exchange->moved);
}

/* Another stream first waits for the transfers before, and later ones wait for it. A series of
 * transfers on the stream of their kernels is thus not held up by a change of streams. */
static void transfer_by_ipc(dc_exchange *exchange, const dc_transfer *transfer) {
    dc_device *device = exchange->device;
    dc_routes *routes = device->routes;
    if (transfer->stream != DC_TRANSFER_STREAM && transfer->stream != routes->latest) {
        dc_event_record(device, DC_TRANSFER_STREAM, exchange->moved);
        dc_stream_wait(device, transfer->stream, exchange->moved);
    }
    routes->latest = transfer->stream;
    dc_mailboxes_transfer(routes->mailboxes, device, transfer);
    follow_stream(exchange, transfer->stream);
}

/* The stream of the offer waits too, since its next work may overwrite what is sent. */
static void queue_transfer(dc_exchange *exchange, dc_stream before, dc_parts out, dc_parts in) {
    dc_device *device = exchange->device;
    const dc_routes *routes = device->routes;
    const dc_message *from = own_message(exchange->team, out),
                     *to = own_message(exchange->team, in);
    if (from && to && !device->error.status)
        dc_copy_on_device(device, DC_TRANSFER_STREAM, (char *)in.memory + to->bytes.first,
                          (char *)out.memory + from->bytes.first, to->bytes.count);
    if (routes && routes->mailboxes)
        transfer_by_ipc(exchange, &(dc_transfer){DC_TRANSFER_STREAM, out, in});
    if (routes && routes->nccl)
        dc_nccl_transfer(routes->nccl, device, out, in);
    dc_event_record(device, DC_TRANSFER_STREAM, exchange->moved);
    if (before != DC_TRANSFER_STREAM)
        dc_stream_wait(device, before, exchange->moved);
    if (exchange->after != DC_TRANSFER_STREAM && exchange->after != before)
        dc_stream_wait(device, exchange->after, exchange->moved);
}

/* The streams' share is queued first, so that no peer's waits for this rank's MPI. */
static void transfer(dc_exchange *exchange, dc_stream before, dc_parts out, dc_parts in,
                     dc_trace_span label) {
    if (on_stream(exchange, out) || on_stream(exchange, in)) {
        dc_stream_wait(exchange->device, DC_TRANSFER_STREAM, exchange->ready);
        queue_transfer(exchange, before, out, in);
    }
    dc_mpi_transfer(exchange, before, out, in, label);
}

void dc_exchange_start(dc_exchange *exchange, dc_stream after, dc_parts out, dc_parts in) {
    int64_t bytes = 0;
    for (int i = 0; i < out.count; i++)
        bytes = dc_max(bytes, dc_range_end(out.messages[i].bytes));
    dc_exchange_offer(exchange, after, out.memory, bytes);
    exchange->out = out;
    exchange->in = in;
    if (dc_is_cpu(exchange->device))
        dc_mpi_post(exchange, out, in);
}

void dc_exchange_finish(dc_exchange *exchange, dc_stream before) {
    transfer(exchange, before, exchange->out, exchange->in,
             (dc_trace_span){"wait for neighbours", DC_ROW_MPI});
}

static bool all_by_ipc(const dc_device *device, dc_parts parts) {
    for (const dc_message *at = parts.messages; at < parts.messages + parts.count; at++)
        if (dc_route_to(device, at->peer) != DC_CUDA_IPC)
            return false;
    return true;
}

bool dc_exchange_can_pack(const dc_device *device, dc_parts out, dc_parts in) {
    return (out.count || in.count) && all_by_ipc(device, out) && all_by_ipc(device, in);
}

void dc_exchange_packed(dc_exchange *exchange, dc_stream stream, dc_parts out, dc_parts in,
                        dc_packer packer) {
    transfer_by_ipc(exchange, &(dc_transfer){stream, out, in, .packer = packer});
}

void dc_exchange_sendrecv(dc_exchange *exchange, dc_stream before, dc_message out, dc_message in,
                          void *received) {
    const dc_parts arriving = {received, &in, 1};
    if (on_stream(exchange, arriving))
        follow_stream(exchange, before);
    transfer(exchange, before, (dc_parts){(void *)exchange->offered, &out, 1}, arriving,
             (dc_trace_span){"send and receive", DC_ROW_MPI, out.peer, in.peer,
                             .sent = out.bytes.count, .received = in.bytes.count});
    exchange->has_received |= in.bytes.count > 0;
}

/* Lists one kind's messages, which lie from `first` on, and returns where they end. */
static int64_t list_kind(const dc_team *team, int64_t first, int64_t item_bytes,
                         const int64_t *counts, dc_message *messages) {
    for (int rank = 0; rank < team->size; first += counts[rank++] * item_bytes)
        messages[(rank - team->rank + team->size) % team->size] =
            (dc_message){rank, {first, counts[rank] * item_bytes}};
    return first;
}

dc_status dc_exchange_alltoallv(dc_exchange *exchange, dc_stream before, dc_alltoallv_counts counts,
                                void *received) {
    dc_team *team = exchange->team;
    const int ranks = team->size;
    int64_t bytes = 0;
    for (int i = 0; i < counts.kinds * ranks; i++)
        bytes += counts.received_counts[i] * counts.item_bytes[i / ranks];
    if (needs_buffers(exchange) && exchange->far == DC_THROUGH_HOST)
        dc_buffer_fit(exchange->device, &exchange->inbox, bytes);
    dc_exchange_await(exchange);
    dc_error_adopt(&team->error, &exchange->device->error);
    DC_TRY(dc_team_agree(team));
    dc_message *out = exchange->messages, *in = out + ranks;
    for (int64_t kind = 0, sent = 0, arrived = 0; kind < counts.kinds; kind++) {
        const int64_t size = counts.item_bytes[kind];
        sent = list_kind(team, sent, size, counts.sent_counts + kind * ranks, out);
        arrived = list_kind(team, arrived, size, counts.received_counts + kind * ranks, in);
        transfer(exchange, before, (dc_parts){(void *)exchange->offered, out, ranks},
                 (dc_parts){received, in, ranks}, (dc_trace_span){"alltoallv", DC_ROW_MPI});
    }
    return DC_OK;
}

static bool sums_on_cards(const dc_exchange *exchange) {
    return exchange->device->routes && exchange->device->routes->all_near;
}

/* Beyond this, the time of the bytes outweighs that of a second round. */
#define SHORT_SUM_BYTES (256 * DC_KIB)

static dc_range share_of(int64_t bytes, const dc_team *team, int rank) {
    const dc_range words = dc_split(bytes / 8, team->size, rank);
    return (dc_range){8 * words.first, 8 * words.count};
}

/* Each rank sends a short vector to every other, and adds theirs. Of a long one it adds up only a
 * share, and then sends that. */
static void sum_on_cards(dc_exchange *exchange, dc_stream stream, void *values, int64_t bytes) {
    const dc_team *team = exchange->team;
    const bool whole = bytes <= dc_min(SHORT_SUM_BYTES, team->comm->message_limit);
    dc_message *theirs = exchange->messages, *own = theirs + team->size;
    for (int i = 0; i < team->size - 1; i++) {
        const int peer = (team->rank + 1 + i) % team->size;
        theirs[i] = (dc_message){peer, whole ? (dc_range){0, bytes} : share_of(bytes, team, peer)};
        own[i] = (dc_message){peer, whole ? theirs[i].bytes : share_of(bytes, team, team->rank)};
    }
    const dc_parts their_parts = {values, theirs, team->size - 1},
                   own_parts = {values, own, team->size - 1};
    transfer_by_ipc(exchange, &(dc_transfer){stream, their_parts, own_parts, true});
    if (!whole)
        transfer_by_ipc(exchange, &(dc_transfer){stream, own_parts, their_parts});
}

void dc_exchange_allgatherv(dc_exchange *exchange, dc_stream before, dc_range own, void *all,
                            int64_t bytes) {
    dc_device *device = exchange->device;
    const bool cpu = dc_is_cpu(device);
    if (sums_on_cards(exchange)) {
        dc_stream_wait(device, before, exchange->ready);
        dc_clear(device, before, all, bytes);
        if (own.count)
            dc_copy_on_device(device, before, (char *)all + own.first, exchange->offered,
                              own.count);
        sum_on_cards(exchange, before, all, bytes);
        return;
    }
    dc_exchange_await(exchange);
    char *gathered = memset(cpu ? all : exchange->inbox.memory, 0, (size_t)bytes);
    if (own.count)
        memcpy(gathered + own.first, cpu ? exchange->offered : exchange->outbox.memory,
               (size_t)own.count);
    dc_team_allgather_in_place(exchange->team, gathered, bytes);
    if (!cpu)
        dc_exchange_deliver(exchange, before, all, (dc_range){0, bytes});
}

void dc_exchange_allreduce(dc_exchange *exchange, dc_stream stream, int64_t *values, int64_t count,
                           dc_range wanted) {
    dc_device *device = exchange->device;
    const bool cpu = dc_is_cpu(device);
    const int64_t width = sizeof *values;
    if (sums_on_cards(exchange)) {
        sum_on_cards(exchange, stream, values, count * width);
        return;
    }
    void *sums = cpu ? values : exchange->inbox.memory;
    if (!cpu) {
        dc_download(device, stream, sums, values, count * width);
        dc_event_record(device, stream, exchange->downloaded);
        dc_host_wait(device, exchange->downloaded);
    }
    if (device->error.status)
        memset(sums, 0, (size_t)(count * width));
    dc_team_allreduce_integers(exchange->team, DC_SUM, sums, count);
    if (!cpu)
        dc_exchange_deliver(exchange, stream, values,
                            (dc_range){wanted.first * width, wanted.count * width});
}
