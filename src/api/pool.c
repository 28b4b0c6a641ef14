#include "api/pool.h"

#include <stddef.h>

static dc_pool *pool_of(const dc_device *device) {
    return (dc_pool *)device->backend;
}

static dc_pool_block *block_of(dc_pool *pool, const void *memory) {
    for (dc_pool_block *block = pool->blocks; block < pool->blocks + DC_POOL_BLOCKS; block++)
        if (block->memory == memory)
            return block;
    return NULL;
}

static void *take(dc_device *device, dc_memory kind, int64_t bytes) {
    dc_pool *pool = pool_of(device);
    for (dc_pool_block *block = pool->blocks; block < pool->blocks + DC_POOL_BLOCKS; block++)
        if (block->idle && block->kind == kind && block->bytes == bytes) {
            block->idle = block->stale = false;
            pool->idle_bytes -= bytes;
            return block->memory;
        }
    void *memory = pool->backend->alloc(device, kind, bytes);
    dc_pool_block *place = block_of(pool, NULL);
    if (place)
        *place = (dc_pool_block){memory, bytes, kind};
    return memory;
}

static void give_back(dc_device *device, dc_memory kind, void *memory) {
    dc_pool *pool = pool_of(device);
    dc_pool_block *block = block_of(pool, memory);
    if (block && pool->idle_bytes + block->bytes <= pool->most_idle_bytes) {
        block->idle = true;
        pool->idle_bytes += block->bytes;
        return;
    }
    if (block)
        *block = (dc_pool_block){0};
    pool->backend->free(device, kind, memory);
}

void dc_pool_trim(dc_pool *pool, dc_device *device) {
    for (dc_pool_block *block = pool->blocks; block < pool->blocks + DC_POOL_BLOCKS; block++) {
        if (block->stale) {
            pool->backend->free(device, block->kind, block->memory);
            pool->idle_bytes -= block->bytes;
            *block = (dc_pool_block){0};
        }
        block->stale = block->idle;
    }
}

static void close_device(dc_device *device) {
    dc_pool *pool = pool_of(device);
    while (pool->idle_bytes)
        dc_pool_trim(pool, device);
    pool->backend->close(device);
}

void dc_pool_attach(dc_pool *pool, dc_device *device, int64_t most_idle_bytes) {
    *pool = (dc_pool){*device->backend, device->backend, .most_idle_bytes = most_idle_bytes};
    pool->table.alloc = take;
    pool->table.free = give_back;
    pool->table.close = close_device;
    device->backend = &pool->table;
}
