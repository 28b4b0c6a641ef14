/* The CPU as a device. Work runs when it is queued, so streams and events have nothing to do. */
#include "backend/backend.h"
#include "base/machine.h"
#include "host/gravity.h"

#include <string.h>

static int list_cards(dc_card *cards, int capacity, dc_error *why) {
    return 0;
}

static void nothing_to_do(dc_device *device) {
}

static int64_t free_memory(dc_device *device) {
    return dc_machine_free_memory();
}

static void *alloc(dc_device *device, dc_memory kind, int64_t bytes) {
    return dc_arena_alloc(&device->arena, bytes, 1, &device->error);
}

/* The arena goes when the device is closed. */
static void keep(dc_device *device, dc_memory kind, void *memory) {
}

static void copy(dc_device *device, dc_stream stream, dc_direction direction, void *to,
                 const void *from, int64_t bytes) {
    memcpy(to, from, (size_t)bytes);
}

static void clear(dc_device *device, dc_stream stream, void *memory, int64_t bytes) {
    memset(memory, 0, (size_t)bytes);
}

static void *create_event(dc_device *device, const char *name) {
    return NULL;
}

static void event_on_host(dc_device *device, void *event) {
}

static void event_on_stream(dc_device *device, dc_stream stream, void *event) {
}

const dc_backend dc_host_backend = {
    .version = DC_BACKEND_VERSION,
    .name = "cpu",
    .list_cards = list_cards,
    .open = nothing_to_do,
    .close = nothing_to_do,
    .free_memory = free_memory,
    .alloc = alloc,
    .free = keep,
    .copy = copy,
    .clear = clear,
    .create_event = create_event,
    .destroy_event = event_on_host,
    .record = event_on_stream,
    .stream_wait = event_on_stream,
    .host_wait = event_on_host,
    .drain = nothing_to_do,
    .gravity = &dc_host_gravity,
};
