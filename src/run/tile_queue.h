/* The host threads' side of the tile pipeline. */
#pragma once

#include "base/worker.h"
#include "run/pipeline.h"

enum { DC_MOST_SLOTS = 8 };

typedef struct {
    dc_slot host;
    enum { DC_SLOT_FREE, DC_SLOT_LOADING, DC_SLOT_LOADED, DC_SLOT_STORING } state;
    int begun, ended; /* portions of the load or the store */
} dc_queue_slot;

typedef struct {
    const dc_pipeline *pipeline;
    const dc_tile_work *work;
    dc_isa isa;
    int portions;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t changed;
    int64_t next_tile, end_tile;
    int64_t assigned; /* tiles given to slots; the nth went to slot n % slots */
    int64_t host_tiles;
    bool closing;
    dc_queue_slot slots[DC_MOST_SLOTS];
    dc_error error; /* of the earliest tile that had one */
    int64_t failed_tile;
} dc_tile_queue;

typedef struct {
    dc_tile_queue *queue;
    dc_slot own; /* for whole tiles; its buffers are NULL if it takes none */
    dc_worker worker;
} dc_tile_worker;

/* A dc_worker's task, for a dc_tile_worker. It ends when the queue is closed and has no work. */
void dc_tile_worker_task(void *worker, dc_error *unused);

/* The rest is for the main thread. */

/* Begins a round of so many tiles, while no worker runs. */
void dc_queue_open(dc_tile_queue *queue, int64_t tiles);

/* Takes one whole tile; false if there is none left. */
bool dc_queue_take_tile(dc_tile_worker *worker);

/* Waits until the nth tile that was given to a slot is loaded; NULL if there will be none. */
dc_queue_slot *dc_queue_await(dc_tile_queue *queue, int64_t nth);

/* Hands a slot over to be stored. */
void dc_queue_release(dc_tile_queue *queue, dc_queue_slot *slot);

/* Keeps the error, if it is the earliest. Returns whether the queue has one. */
bool dc_queue_fail(dc_tile_queue *queue, const dc_error *error);

/* Hands out no more tiles. */
void dc_queue_close(dc_tile_queue *queue);
