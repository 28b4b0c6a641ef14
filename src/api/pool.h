/* Keeps the memory that one call frees for the next. Allocating on a card, and pinning, can cost
 * more than a call's kernels. */
#pragma once

#include "backend/backend.h"

enum { DC_POOL_BLOCKS = 256 };

typedef struct {
    void *memory; /* NULL in a free place */
    int64_t bytes;
    dc_memory kind;
    bool idle, stale; /* stale: idle since before this call */
} dc_pool_block;

/* It must not be moved. */
typedef struct {
    dc_backend table; /* first: the device's, but for `alloc`, `free` and `close` */
    const dc_backend *backend;
    int64_t idle_bytes, most_idle_bytes;
    dc_pool_block blocks[DC_POOL_BLOCKS];
} dc_pool;

/* Stands between an open card and its back end, until the card is closed. */
void dc_pool_attach(dc_pool *pool, dc_device *device, int64_t most_idle_bytes);

/* Frees what has not been used since the last time. */
void dc_pool_trim(dc_pool *pool, dc_device *device);
