/* The route between each pair of ranks' cards. An exchange follows those of its device. */
#pragma once

#include "device/device.h"
#include "mpi/team.h"

/* In the order of the choices of --mpi-buffers. */
typedef enum {
    DC_BEST_TRANSPORT,
    DC_THROUGH_HOST,   /* MPI moves copies in pinned memory */
    DC_CUDA_AWARE_MPI, /* MPI takes the card's own memory */
    DC_CUDA_IPC,       /* within a node */
    DC_NCCL,
    DC_TRANSPORTS
} dc_transport;

#define DC_TRANSPORT_NAMES "auto", "host", "device", "ipc", "nccl"

const char *dc_transport_name(dc_transport transport);

/* What the trial at the start found of one transport, on the slowest rank. */
typedef struct {
    int64_t pairs;    /* of ranks that use it */
    double latency;   /* in seconds; NaN if it was not measured */
    double bandwidth; /* in bytes a second */
} dc_route_figures;

/* Opens and tries the transports, and keeps the best for each pair. One that is `wanted` by name
 * and does not work is refused; else `fallback` gets the cause. Unless every rank has a sound card,
 * it does nothing, and all goes through the host. */
dc_status dc_routes_open(dc_team *team, dc_device *device, dc_transport wanted, dc_error *fallback);

/* Comes before the device is closed. It waits a few seconds at most for the node's other ranks to
 * do the same, and calls no MPI. Harmless without routes. */
void dc_routes_close(dc_device *device);

/* The rest is not collective. */
dc_transport dc_route_to(const dc_device *device, int peer);
/* Whether streams carry the messages of every pair, by IPC or NCCL. It is the same on all ranks. */
bool dc_routes_avoid_mpi(const dc_device *device);
dc_route_figures dc_route_figures_of(const dc_device *device, dc_transport transport);

/* NULL if this rank's MPI takes a card's memory as a buffer. */
const char *dc_mpi_why_no_device_memory(void);
