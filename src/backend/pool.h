/* Pinned memory that outlasts a device, since pinning takes longer than a small job. */
#pragma once

#include "backend/backend.h"

enum { DC_POOL_BLOCKS = 64 };

/* Starts zeroed. It serves the devices of one card, one at a time. */
typedef struct dc_pinned_pool {
    struct {
        void *memory;
        int64_t bytes, last_use;
        bool lent;
    } blocks[DC_POOL_BLOCKS];
    int64_t most_idle_bytes, clock;
} dc_pinned_pool;

/* These stand in for the back end's own, whether or not the device has a pool. */
void *dc_pool_alloc(dc_device *device, dc_memory kind, int64_t bytes);
void dc_pool_free(dc_device *device, dc_memory kind, void *memory);
