/* Streams tiles from files through a device and back, with every stage at work at once.
 *
 * Worker threads load tiles into a ring of pinned slots, and store the results. The main thread
 * takes the slots in order, and queues each one's upload, kernel and download on three streams.
 * Where the host computes too, a worker with nothing to load or store takes a whole tile from the
 * same queue; with no card, that is all that happens. */
#pragma once

#include "device/device.h"
#include "mpi/team.h"

typedef enum { DC_IN_A, DC_IN_B, DC_OUT, DC_BUFFERS } dc_slot_buffer;

typedef struct {
    int64_t index; /* among the rank's tiles */
    void *buffer[DC_BUFFERS];
} dc_slot;

typedef struct {
    int64_t bytes[DC_BUFFERS];
} dc_tile_sizes;

/* A worker's share of one load or store. */
typedef struct {
    int64_t index, count;
} dc_portion;

typedef struct {
    void *work;
    int64_t tiles;
    dc_tile_sizes (*sizes)(void *work, int64_t index); /* of the copies to and from a card */
    /* On any threads, side by side. */
    void (*load)(void *work, const dc_slot *slot, dc_portion portion, dc_error *error);
    void (*store)(void *work, const dc_slot *slot, dc_portion portion, dc_error *error);
    /* Queues the kernels on the first compute stream, with the device's own buffers. */
    void (*compute)(void *work, dc_device *device, const dc_slot *slot);
    /* For tiles that ranks work on together, or NULL: on the main thread, after a load and before a
     * store. All ranks must then have the same number of tiles. */
    void (*share)(void *work, const dc_slot *slot);
    void (*collect)(void *work, const dc_slot *slot);
    /* In place of the copies to a card, or NULL: queues work on the upload stream that fills the
     * card's slot. It may exchange data, and is called after an error too. It needs a `share`. */
    void (*upload)(void *work, const dc_slot *host, const dc_slot *slot);
    /* For work that comes in rounds, or NULL: on the main thread, once all ranks have stored their
     * tiles. Returns how many tiles this rank has next, or on all ranks -1. The buffers are kept,
     * and the work shows its own progress. */
    int64_t (*next_round)(void *work);
} dc_tile_work;

typedef struct {
    dc_tile_sizes largest;
    int threads;
    int slots;              /* for the device; 0 if the host's threads take all tiles */
    bool host_takes_tiles;  /* which needs tiles that do not depend on each other */
    bool main_thread_loads; /* for HDF5 */
} dc_pipeline;

dc_memory_need dc_pipeline_need(const dc_pipeline *pipeline, bool on_gpu);

/* Adds up over runs. Starts zeroed. */
typedef struct {
    int64_t device_tiles, host_tiles;
    double copy_seconds, hidden_seconds; /* hidden: while a kernel ran */
    double kernel_seconds;
} dc_pipeline_tally;

dc_status dc_pipeline_run(dc_team *team, dc_device *device, const dc_pipeline *pipeline,
                          const dc_tile_work *work, dc_pipeline_tally *tally);
