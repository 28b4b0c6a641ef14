#include "host/backend.h"

#include "base/machine.h"
#include "base/sizes.h"
#include "base/words.h"
#include "device/kernel.h"
#include "device/modules.h"
#include "host/blas.h"

#include <stdlib.h>
#include <string.h>

static void nothing_to_do(dc_device *device) {
}

static int64_t free_memory(dc_device *device) {
    return dc_machine_free_memory();
}

static void *alloc(dc_device *device, dc_memory kind, int64_t bytes) {
    enum { CACHE_LINE = 64 };
    void *memory = aligned_alloc(CACHE_LINE, (size_t)(dc_ceil_div(bytes, CACHE_LINE) * CACHE_LINE));
    if (!memory)
        dc_error_set(&device->error, DC_FAILED, "out of memory while asking for %s; use more ranks",
                     dc_say_bytes(bytes).text);
    return memory;
}

static void release(dc_device *device, dc_memory kind, void *memory) {
    free(memory);
}

static void copy(dc_device *device, dc_stream stream, dc_direction direction, void *to,
                 const void *from, int64_t bytes) {
    memcpy(to, from, (size_t)bytes);
}

static void clear(dc_device *device, dc_stream stream, void *memory, int64_t bytes) {
    memset(memory, 0, (size_t)bytes);
}

static void launch(dc_device *device, dc_stream stream, const dc_kernel *kernel,
                   const void *arguments) {
    kernel->run(device, stream, arguments);
}

DC_KERNEL(trial) {
}

const dc_blas *dc_load_blas(int threads, dc_error *error) {
    const dc_blas *blas = dc_load_module("libdistcompute_blas.so", DC_BLAS_SYMBOL, error);
    if (blas)
        blas->set_threads(threads);
    return blas;
}

static void start_blas(dc_device *device, int threads) {
    device->tiles_products = threads == DC_OPENMP_THREADS;
    device->blas = dc_load_blas(device->tiles_products ? 1 : threads, &device->error);
}

const dc_backend dc_host_backend = {
    .version = DC_BACKEND_VERSION,
    .is_cpu = true,
    .open = nothing_to_do,
    .close = nothing_to_do,
    .free_memory = free_memory,
    .alloc = alloc,
    .free = release,
    .copy = copy,
    .clear = clear,
    .drain = nothing_to_do,
    .find = dc_registered_kernel,
    .launch = launch,
    .start_blas = start_blas,
};
