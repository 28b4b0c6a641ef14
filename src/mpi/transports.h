/* The transports behind an exchange. Only src/mpi includes this. Each `transfer` takes the messages
 * for its own peers from the lists, and counts those that it sends. */
#pragma once

#include "mpi/exchange.h"
#include "mpi/routes.h"

/* IPC and NCCL work in the order of the calls. They queue that work here, or on a stream that takes
 * turns with this one. */
#define DC_TRANSFER_STREAM DC_STREAM_UPLOAD

typedef struct dc_mailboxes dc_mailboxes;
typedef struct dc_nccl_transport dc_nccl_transport;

/* It outlasts the device's arena and resources, which a library's call releases. */
typedef struct dc_routes {
    dc_team *team;
    dc_mailboxes *mailboxes; /* or NULL */
    dc_nccl_transport *nccl; /* or NULL */
    dc_transport far;        /* to the peers that IPC does not reach */
    dc_route_figures figures[DC_TRANSPORTS];
    bool all_near;    /* IPC joins every pair of the team */
    dc_stream latest; /* of the transfers */
    dc_arena arena;
} dc_routes;

static inline bool dc_takes_route(const dc_team *team, const dc_device *device,
                                  const dc_message *message, dc_transport transport) {
    return message->bytes.count && message->peer != team->rank &&
           dc_route_to(device, message->peer) == transport;
}

/* CUDA IPC. Opening sets `why` if a rank of this node cannot be reached, and may return NULL. */
dc_mailboxes *dc_mailboxes_open(dc_routes *routes, dc_device *device, dc_error *why);
void dc_mailboxes_close(dc_mailboxes *mailboxes, dc_device *device);
bool dc_mailboxes_reach(const dc_mailboxes *mailboxes, int peer);
/* Keeps the pairs in which both ranks have the other's flag set, out of one for each rank. */
void dc_mailboxes_keep(dc_mailboxes *mailboxes, const bool *sound);

typedef struct {
    dc_stream stream;
    dc_parts out, in;
    bool adds;        /* what arrives, as 64-bit integers; `out` and `in` may then be one memory */
    dc_packer packer; /* in place of the copies, if it is set */
} dc_transfer;

void dc_mailboxes_transfer(dc_mailboxes *mailboxes, dc_device *device, const dc_transfer *transfer);
/* Lets every wait for this rank pass, for good, and every wait of its own. */
void dc_mailboxes_give_up(dc_mailboxes *mailboxes, dc_device *device);

/* NCCL. Opening returns NULL on all ranks, with `why` set on some, if it fails on any. */
dc_nccl_transport *dc_nccl_open(dc_routes *routes, dc_device *device, dc_error *why);
void dc_nccl_close(dc_nccl_transport *nccl, dc_device *device);
void dc_nccl_transfer(dc_nccl_transport *nccl, dc_device *device, dc_parts out, dc_parts in);
/* False once it has been aborted, since a rank has failed. */
bool dc_nccl_works(const dc_nccl_transport *nccl);

/* MPI, with the card's memory or through the host. It returns once the messages have arrived. */
void dc_mpi_transfer(dc_exchange *exchange, dc_stream before, dc_parts out, dc_parts in,
                     dc_trace_span label);
/* The two ends of the way through the host. They take bytes of the offer, and of `memory`. */
void dc_exchange_stage(dc_exchange *exchange, dc_stream stream, dc_range bytes);
void dc_exchange_deliver(dc_exchange *exchange, dc_stream before, void *memory, dc_range bytes);
/* On the CPU: gets the messages under way, for a dc_mpi_transfer of the same. */
void dc_mpi_post(dc_exchange *exchange, dc_parts out, dc_parts in);

/* Sends known patterns to the peers that the transport serves now, and clears `sound` for those
 * whose own do not arrive whole and in time. Returns false if any rank did so; that has set `why`.
 */
bool dc_try_route(dc_routes *routes, dc_device *device, dc_transport transport, bool *sound,
                  dc_error *why);
/* Fills in the latency and the bandwidth of a transport that has passed. */
void dc_time_route(dc_routes *routes, dc_device *device, dc_transport transport);
