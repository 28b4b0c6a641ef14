#include "device/memory_pool.h"

#include "base/machine.h"

#include <stddef.h>

/* Pinned memory takes the longest to get again, so it goes last. */
static bool goes_before(const dc_memory_pool *pool, int a, int b) {
    return pool->blocks[a].kind == pool->blocks[b].kind
               ? pool->blocks[a].last_use < pool->blocks[b].last_use
               : pool->blocks[a].kind == DC_DEVICE_MEMORY;
}

/* The idle block to give up first, or -1. */
static int least_wanted(const dc_memory_pool *pool) {
    int found = -1;
    for (int i = 0; i < DC_POOL_BLOCKS; i++)
        if (pool->blocks[i].memory && !pool->blocks[i].lent &&
            (found < 0 || goes_before(pool, i, found)))
            found = i;
    return found;
}

static void drop(dc_device *device, int block) {
    device->backend->free(device, device->pool->blocks[block].kind,
                          device->pool->blocks[block].memory);
    device->pool->blocks[block].memory = NULL;
}

static dc_memory_pool *pool_for(const dc_device *device, dc_memory kind) {
    dc_memory_pool *pool = device->pool;
    return pool && (kind == DC_PINNED_MEMORY || pool->keeps_device_memory) ? pool : NULL;
}

void *dc_pool_alloc(dc_device *device, dc_memory kind, int64_t bytes) {
    dc_memory_pool *pool = pool_for(device, kind);
    int best = -1, empty = -1;
    for (int i = 0; pool && i < DC_POOL_BLOCKS; i++) {
        const int64_t size = pool->blocks[i].bytes;
        if (!pool->blocks[i].memory)
            empty = i;
        else if (!pool->blocks[i].lent && pool->blocks[i].kind == kind && size >= bytes &&
                 size / 2 <= bytes && (best < 0 || size < pool->blocks[best].bytes))
            best = i;
    }
    if (best < 0) {
        if (pool && empty < 0 && (empty = least_wanted(pool)) >= 0)
            drop(device, empty);
        /* Pinning places the pages for good, so the preference need not outlast the call. */
        const bool prefers =
            kind == DC_PINNED_MEMORY && dc_machine_prefer_numa_node(device->numa_node);
        void *memory = device->backend->alloc(device, kind, bytes);
        if (prefers)
            dc_machine_end_preference();
        if (!memory || empty < 0)
            return memory;
        best = empty;
        pool->blocks[best].memory = memory;
        pool->blocks[best].bytes = bytes;
        pool->blocks[best].kind = kind;
    }
    pool->blocks[best].lent = true;
    return pool->blocks[best].memory;
}

void dc_pool_free(dc_device *device, dc_memory kind, void *memory) {
    dc_memory_pool *pool = pool_for(device, kind);
    int64_t idle = 0;
    bool kept = false;
    for (int i = 0; pool && i < DC_POOL_BLOCKS; i++) {
        if (pool->blocks[i].memory == memory) {
            pool->blocks[i].lent = false;
            pool->blocks[i].last_use = ++pool->clock;
            kept = true;
        }
        idle += pool->blocks[i].memory && !pool->blocks[i].lent ? pool->blocks[i].bytes : 0;
    }
    if (!kept)
        device->backend->free(device, kind, memory);
    while (kept && idle > pool->most_idle_bytes) {
        const int block = least_wanted(pool);
        idle -= pool->blocks[block].bytes;
        drop(device, block);
    }
}

void dc_pool_empty(dc_device *device) {
    for (int block; device->pool && (block = least_wanted(device->pool)) >= 0;)
        drop(device, block);
}
