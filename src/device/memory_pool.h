/* Memory that is kept for the next job or call, since pinning takes longer than a small one. */
#pragma once

#include "device/backend.h"

enum { DC_POOL_BLOCKS = 64 };

/* Starts zeroed. It serves the devices of one card, one at a time. */
typedef struct dc_memory_pool {
    struct {
        void *memory;
        int64_t bytes, last_use;
        dc_memory kind;
        bool lent;
    } blocks[DC_POOL_BLOCKS];
    int64_t most_idle_bytes, clock;
    bool keeps_device_memory; /* beside pinned memory */
} dc_memory_pool;

/* These stand in for the back end's own, whether or not the device has a pool. */
void *dc_pool_alloc(dc_device *device, dc_memory kind, int64_t bytes);
void dc_pool_free(dc_device *device, dc_memory kind, void *memory);

/* Frees the idle blocks of the device's pool, if it has one. */
void dc_pool_empty(dc_device *device);
