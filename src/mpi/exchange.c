#include "mpi/exchange.h"

#include "mpi/communicator.h"

#include <string.h>

dc_exchange dc_exchange_create(dc_team *team, dc_device *device, dc_exchange_spec spec) {
    dc_exchange exchange = {
        team, device, spec, DC_ROUTE_CPU, {DC_PINNED_MEMORY}, {DC_PINNED_MEMORY}};
    exchange.ready = dc_event_create(device, spec.names[0]);
    exchange.downloaded = dc_event_create(device, spec.names[1]);
    exchange.vacated = dc_event_create(device, spec.names[2]);
    exchange.requests =
        dc_arena_alloc(&device->arena, team->size, sizeof(MPI_Request[2]), &device->error);
    if (dc_is_cpu(device))
        return exchange;
    /* MPI reduces on the host in any case. The direct route has the buffers for a failed card. */
    exchange.route =
        device->direct_mpi && !spec.for_collectives ? DC_ROUTE_DIRECT : DC_ROUTE_PINNED;
    if (!spec.for_alltoallv) {
        dc_buffer_grow(device, &exchange.outbox, spec.sent_bytes, 0);
        dc_buffer_grow(device, &exchange.inbox, spec.received_bytes, 0);
    }
    return exchange;
}

bool dc_exchange_is_direct(const dc_exchange *exchange) {
    return exchange->route == DC_ROUTE_DIRECT && !exchange->device->error.status;
}

/* What MPI gets in the place of device memory. It would abort on that of a card that has failed. */
static char *for_mpi(const dc_exchange *exchange, const void *memory, const dc_buffer *pinned) {
    const bool as_it_is = exchange->route == DC_ROUTE_CPU || dc_exchange_is_direct(exchange);
    return as_it_is ? (void *)memory : pinned->memory;
}

/* Queues what is left to do once MPI has filled these bytes of what for_mpi gave it. */
static void deliver(dc_exchange *exchange, dc_stream before, void *memory, dc_range bytes) {
    if (exchange->route == DC_ROUTE_PINNED && bytes.count)
        dc_upload(exchange->device, before, (char *)memory + bytes.first,
                  (char *)exchange->inbox.memory + bytes.first, bytes.count);
}

void dc_exchange_offer(dc_exchange *exchange, dc_stream after, const void *sent, int64_t bytes) {
    dc_device *device = exchange->device;
    exchange->offered = sent;
    exchange->awaited = exchange->has_received = false;
    if (exchange->route != DC_ROUTE_PINNED) {
        dc_event_record(device, after, exchange->ready);
        return;
    }
    if (exchange->spec.for_alltoallv)
        dc_buffer_fit(device, &exchange->outbox, bytes);
    /* A collective is small and has nothing to overlap, so a change of streams would only cost. */
    const dc_stream stream = exchange->spec.for_collectives ? after : DC_STREAM_DOWNLOAD;
    if (stream != after) {
        dc_event_record(device, after, exchange->ready);
        dc_stream_wait(device, stream, exchange->ready);
    }
    dc_download(device, stream, exchange->outbox.memory, sent, bytes);
    dc_event_record(device, stream, exchange->downloaded);
}

/* MPI knows nothing of streams, so the host must wait in their place. The earlier uploads came
 * before the offer too, so this wait also frees the inbox. */
void dc_exchange_await(dc_exchange *exchange) {
    if (!exchange->awaited)
        dc_host_wait(exchange->device,
                     exchange->route == DC_ROUTE_PINNED ? exchange->downloaded : exchange->ready);
    exchange->awaited = true;
}

static int64_t extent(dc_parts parts) {
    int64_t end = 0;
    for (int i = 0; i < parts.count; i++)
        end = dc_max(end, dc_range_end(parts.messages[i].bytes));
    return end;
}

void dc_exchange_start(dc_exchange *exchange, dc_stream after, dc_parts out, dc_parts in) {
    dc_exchange_offer(exchange, after, out.memory, extent(out));
    exchange->out = out;
    exchange->in = in;
    if (exchange->route == DC_ROUTE_CPU)
        exchange->pending = dc_messages_post(exchange->team, out, in, exchange->requests);
}

void dc_exchange_finish(dc_exchange *exchange, dc_stream before) {
    dc_parts out = exchange->out, in = exchange->in;
    dc_exchange_await(exchange);
    out.memory = for_mpi(exchange, out.memory, &exchange->outbox);
    in.memory = for_mpi(exchange, in.memory, &exchange->inbox);
    dc_messages_complete(exchange->team, out, in, exchange->requests, exchange->pending,
                         (dc_trace_span){"wait for neighbours", DC_ROW_MPI});
    deliver(exchange, before, exchange->in.memory, (dc_range){0, extent(in)});
}

/* `vacated` fires once MPI may write again: after the last upload from the inbox, or on the direct
 * route after the stream's work so far, which may still read `received`. */
void dc_exchange_sendrecv(dc_exchange *exchange, dc_stream before, dc_message out, dc_message in,
                          void *received) {
    dc_device *device = exchange->device;
    if (!out.bytes.count && !in.bytes.count)
        return;
    dc_exchange_await(exchange);
    if (in.bytes.count && exchange->has_received) {
        if (exchange->route == DC_ROUTE_DIRECT)
            dc_event_record(device, before, exchange->vacated);
        dc_host_wait(device, exchange->vacated);
    }
    dc_team_sendrecv(
        exchange->team, out.peer,
        for_mpi(exchange, exchange->offered, &exchange->outbox) + out.bytes.first, out.bytes.count,
        in.peer, for_mpi(exchange, received, &exchange->inbox) + in.bytes.first, in.bytes.count);
    deliver(exchange, before, received, in.bytes);
    if (in.bytes.count && exchange->route == DC_ROUTE_PINNED)
        dc_event_record(device, before, exchange->vacated);
    exchange->has_received |= in.bytes.count > 0;
}

/* Where a kind's items start, for one side's counts. */
static int64_t bytes_before(int kind, int ranks, const int64_t *item_bytes, const int64_t *counts) {
    int64_t bytes = 0;
    for (int i = 0; i < kind * ranks; i++)
        bytes += counts[i] * item_bytes[i / ranks];
    return bytes;
}

dc_status dc_exchange_alltoallv(dc_exchange *exchange, dc_stream before, dc_alltoallv_counts counts,
                                void *received) {
    dc_team *team = exchange->team;
    const int64_t *sizes = counts.item_bytes, *out = counts.sent_counts,
                  *in = counts.received_counts;
    const int64_t bytes = bytes_before(counts.kinds, team->size, sizes, in);
    if (exchange->route == DC_ROUTE_PINNED)
        dc_buffer_fit(exchange->device, &exchange->inbox, bytes);
    dc_exchange_await(exchange);
    dc_error_adopt(&team->error, &exchange->device->error);
    DC_TRY(dc_team_agree(team));
    const char *from = for_mpi(exchange, exchange->offered, &exchange->outbox);
    char *to = for_mpi(exchange, received, &exchange->inbox);
    for (int kind = 0; kind < counts.kinds; kind++)
        dc_team_alltoallv(team, sizes[kind], from + bytes_before(kind, team->size, sizes, out),
                          out + (int64_t)kind * team->size,
                          to + bytes_before(kind, team->size, sizes, in),
                          in + (int64_t)kind * team->size);
    deliver(exchange, before, received, (dc_range){0, bytes});
    return DC_OK;
}

void dc_exchange_allgatherv(dc_exchange *exchange, dc_stream before, dc_range own, void *all,
                            int64_t bytes) {
    dc_exchange_await(exchange);
    char *gathered = memset(for_mpi(exchange, all, &exchange->inbox), 0, (size_t)bytes);
    if (own.count)
        memcpy(gathered + own.first, for_mpi(exchange, exchange->offered, &exchange->outbox),
               (size_t)own.count);
    dc_team_allgather_in_place(exchange->team, gathered, bytes);
    deliver(exchange, before, all, (dc_range){0, bytes});
}

void dc_exchange_allreduce(dc_exchange *exchange, dc_stream stream, int64_t *values, int64_t count,
                           dc_range wanted) {
    dc_device *device = exchange->device;
    const int64_t width = sizeof *values;
    void *sums = for_mpi(exchange, values, &exchange->inbox);
    if (exchange->route == DC_ROUTE_PINNED) {
        dc_download(device, stream, sums, values, count * width);
        dc_event_record(device, stream, exchange->downloaded);
        dc_host_wait(device, exchange->downloaded);
    }
    if (device->error.status)
        memset(sums, 0, (size_t)(count * width));
    dc_team_allreduce_integers(exchange->team, DC_SUM, sums, count);
    deliver(exchange, stream, values, (dc_range){wanted.first * width, wanted.count * width});
}
