/* MPI's messages. They hold the CPU's memory as it is, copies of a card's in pinned memory, or for
 * a CUDA-aware MPI the card's own. MPI knows nothing of streams, so the host waits in their place.
 */
#include "mpi/transports.h"

#include "mpi/communicator.h"

#if DC_MPI_HAS_CUDA_QUERY
/* Open MPI declares it in mpi-ext.h, and MPICH in mpi.h. */
int MPIX_Query_cuda_support(void); /* NOLINT(readability-redundant-declaration) */

/* Open MPI 4 answers the query by how it was built. Its support may still be off, as conda-forge's
 * is by default, and it would then crash on a card's memory. */
static bool is_switched_off(void) {
    int threading, index, count;
    int64_t value = 0;
    MPI_T_cvar_handle setting;
    MPI_Query_thread(&threading); /* the next call sets it anew */
    if (MPI_T_init_thread(threading, &threading) != MPI_SUCCESS)
        return false;
    const bool exists = MPI_T_cvar_get_index("opal_cuda_support", &index) == MPI_SUCCESS &&
                        MPI_T_cvar_handle_alloc(index, NULL, &setting, &count) == MPI_SUCCESS;
    if (exists) {
        MPI_T_cvar_read(setting, &value);
        MPI_T_cvar_handle_free(&setting);
    }
    MPI_T_finalize();
    return exists && !value;
}
#endif

const char *dc_mpi_why_no_device_memory(void) {
#if DC_MPI_HAS_CUDA_QUERY
    int started;
    MPI_Initialized(&started);
    if (!started || !MPIX_Query_cuda_support())
        return "this MPI says that it takes none";
    static int off = -1; /* asking can take a fifth of a second */
    off = off < 0 ? is_switched_off() : off;
    return off ? "its support is off, unless OMPI_MCA_opal_cuda_support=1" : NULL;
#else
    return "this MPI has no MPIX_Query_cuda_support to ask";
#endif
}

void dc_exchange_stage(dc_exchange *exchange, dc_stream stream, dc_range bytes) {
    if (bytes.count && !exchange->device->error.status)
        dc_download(exchange->device, stream, (char *)exchange->outbox.memory + bytes.first,
                    (const char *)exchange->offered + bytes.first, bytes.count);
}

void dc_exchange_deliver(dc_exchange *exchange, dc_stream before, void *memory, dc_range bytes) {
    if (bytes.count && !exchange->device->error.status)
        dc_upload(exchange->device, before, (char *)memory + bytes.first,
                  (char *)exchange->inbox.memory + bytes.first, bytes.count);
}

/* The messages that MPI is to move, listed in `room`. */
static dc_parts own_share(const dc_exchange *exchange, dc_parts parts, dc_message *room) {
    dc_parts share = {parts.memory, room};
    for (const dc_message *at = parts.messages; at < parts.messages + parts.count; at++)
        if (dc_takes_route(exchange->team, exchange->device, at, DC_THROUGH_HOST) ||
            dc_takes_route(exchange->team, exchange->device, at, DC_CUDA_AWARE_MPI))
            room[share.count++] = *at;
    return share;
}

/* Takes the messages that follow each other in memory from the list's start. */
static dc_range next_run(dc_parts *parts) {
    dc_range run = {parts->messages->bytes.first, 0};
    for (; parts->count && parts->messages->bytes.first == dc_range_end(run); parts->count--)
        run.count += parts->messages++->bytes.count;
    return run;
}

/* Where IPC takes some of the messages, only the others' bytes come to the host. */
static void stage_late(dc_exchange *exchange, dc_parts out) {
    dc_device *device = exchange->device;
    if (!out.count)
        return;
    dc_stream_wait(device, DC_STREAM_DOWNLOAD, exchange->ready);
    while (out.count)
        dc_exchange_stage(exchange, DC_STREAM_DOWNLOAD, next_run(&out));
    dc_event_record(device, DC_STREAM_DOWNLOAD, exchange->downloaded);
    dc_host_wait(device, exchange->downloaded);
}

void dc_mpi_post(dc_exchange *exchange, dc_parts out, dc_parts in) {
    dc_team *team = exchange->team;
    exchange->pending = dc_messages_post(team, own_share(exchange, out, team->comm->messages),
                                         own_share(exchange, in, team->comm->messages + team->size),
                                         exchange->requests);
}

/* An offer comes after the uploads of earlier ones, so the wait for it frees the inbox too. For the
 * later messages of one offer, `vacated` fires once MPI may write again: after the last upload, or
 * after the stream's work so far, which may still read the card's memory. */
void dc_mpi_transfer(dc_exchange *exchange, dc_stream before, dc_parts out, dc_parts in,
                     dc_trace_span label) {
    dc_team *team = exchange->team;
    dc_device *device = exchange->device;
    const bool copies = !dc_is_cpu(device) && exchange->far == DC_THROUGH_HOST;
    out = own_share(exchange, out, team->comm->messages);
    in = own_share(exchange, in, team->comm->messages + team->size);
    if (!out.count && !in.count)
        return;
    dc_exchange_await(exchange);
    if (copies && !exchange->stages_offers)
        stage_late(exchange, out);
    if (in.count && exchange->has_received) {
        if (!copies)
            dc_event_record(device, before, exchange->vacated);
        dc_host_wait(device, exchange->vacated);
    }
    void *received = in.memory;
    /* MPI would abort on the memory of a card that has failed. */
    if (copies || (!dc_is_cpu(device) && device->error.status)) {
        out.memory = exchange->outbox.memory;
        in.memory = exchange->inbox.memory;
    }
    dc_messages_complete(team, out, in, exchange->requests, exchange->pending, label);
    exchange->pending = 0;
    if (!copies || !in.count)
        return;
    while (in.count)
        dc_exchange_deliver(exchange, before, received, next_run(&in));
    dc_event_record(device, before, exchange->vacated);
}
