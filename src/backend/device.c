#include "backend/device.h"

#include "base/sizes.h"

#include <stddef.h>

struct dc_resource {
    struct dc_resource *older;
    void *handle;
    bool is_event;
    dc_memory kind;
};

static struct dc_resource *new_resource(dc_device *device) {
    if (device->error.status)
        return NULL;
    struct dc_resource *resource =
        dc_arena_alloc(&device->arena, 1, sizeof *resource, &device->error);
    if (resource) {
        resource->older = device->resources;
        device->resources = resource;
    }
    return resource;
}

dc_status dc_device_open(dc_device *device, const dc_backend *backend, int card, dc_isa isa) {
    *device = (dc_device){.backend = backend, .card = card, .isa = isa};
    backend->open(device);
    return device->error.status;
}

void dc_device_close(dc_device *device) {
    const dc_backend *backend = device->backend;
    if (!backend)
        return;
    backend->drain(device);
    for (struct dc_resource *at = device->resources; at; at = at->older) {
        if (at->handle && at->is_event)
            backend->destroy_event(device, at->handle);
        else if (at->handle)
            backend->free(device, at->kind, at->handle);
    }
    backend->close(device);
    dc_arena_free(&device->arena);
    *device = (dc_device){0};
}

void *dc_device_alloc(dc_device *device, dc_memory kind, int64_t bytes) {
    struct dc_resource *resource = new_resource(device);
    if (!resource)
        return NULL;
    resource->kind = kind;
    resource->handle = device->backend->alloc(device, kind, dc_max(bytes, 1));
    if (resource->handle && kind == DC_DEVICE_MEMORY)
        device->peak_bytes += bytes;
    return resource->handle;
}

void dc_upload(dc_device *device, dc_stream stream, void *to, const void *from, int64_t bytes) {
    if (!device->error.status && bytes)
        device->backend->copy(device, stream, DC_UPLOAD, to, from, bytes);
}

void dc_download(dc_device *device, dc_stream stream, void *to, const void *from, int64_t bytes) {
    if (!device->error.status && bytes)
        device->backend->copy(device, stream, DC_DOWNLOAD, to, from, bytes);
}

void dc_clear(dc_device *device, dc_stream stream, void *memory, int64_t bytes) {
    if (!device->error.status && bytes)
        device->backend->clear(device, stream, memory, bytes);
}

dc_event *dc_event_create(dc_device *device, const char *name) {
    struct dc_resource *event = new_resource(device);
    if (event) {
        event->is_event = true;
        event->handle = device->backend->create_event(device, name);
    }
    return event;
}

void dc_event_record(dc_device *device, dc_stream stream, dc_event *event) {
    if (!device->error.status)
        device->backend->record(device, stream, event->handle);
}

void dc_stream_wait(dc_device *device, dc_stream stream, dc_event *event) {
    if (!device->error.status)
        device->backend->stream_wait(device, stream, event->handle);
}

void dc_host_wait(dc_device *device, dc_event *event) {
    if (!device->error.status)
        device->backend->host_wait(device, event->handle);
}

void dc_device_drain(dc_device *device) {
    if (!device->error.status)
        device->backend->drain(device);
}
