#include "device/device.h"

#include "base/sizes.h"
#include "device/memory_pool.h"

#include <stddef.h>

/* Making a graph takes about as long as it saves in so many launches. */
enum { PLAIN_LAUNCHES = 8 };

struct dc_resource {
    struct dc_resource *older;
    void *handle;
    const char *event_name; /* NULL for memory and graphs */
    bool is_graph;
    dc_memory kind;
    int64_t device_bytes;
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
    *device =
        (dc_device){.backend = backend, .card = card, .sharers = 1, .numa_node = -1, .isa = isa};
    backend->open(device);
    return device->error.status;
}

dc_device_mark dc_device_now(const dc_device *device) {
    return device->resources;
}

static dc_trace_span *begin_wait(dc_device *device, const char *name) {
    bool waits = device->profile && !dc_is_cpu(device);
    return waits
               ? dc_span_begin(device->profile, (dc_trace_span){.name = name, .row = DC_ROW_WAITS})
               : NULL;
}

static void end_wait(dc_device *device, dc_trace_span *span) {
    if (device->profile && !dc_is_cpu(device))
        dc_span_end(device->profile, span);
}

static void drain(dc_device *device) {
    dc_trace_span *span = begin_wait(device, "all streams done");
    device->backend->drain(device);
    end_wait(device, span);
    dc_timing_settle(device);
}

void dc_device_release(dc_device *device, dc_device_mark mark) {
    const dc_backend *backend = device->backend;
    drain(device);
    for (struct dc_resource *at; (at = device->resources) != mark; device->resources = at->older) {
        if (at->handle && at->event_name)
            backend->destroy_event(device, at->handle);
        else if (at->handle && at->is_graph)
            backend->graphs->destroy(device, at->handle);
        else if (at->handle)
            dc_pool_free(device, at->kind, at->handle);
        device->held_bytes -= at->device_bytes;
    }
}

void dc_device_close(dc_device *device) {
    if (!device->backend)
        return;
    dc_device_release(device, NULL);
    dc_timing_stop(device);
    device->backend->close(device);
    dc_arena_free(&device->arena);
    *device = (dc_device){0};
}

void *dc_device_alloc(dc_device *device, dc_memory kind, int64_t bytes) {
    struct dc_resource *resource = new_resource(device);
    if (!resource)
        return NULL;
    resource->kind = kind;
    resource->handle = dc_pool_alloc(device, kind, dc_max(bytes, 1));
    resource->device_bytes = resource->handle && kind == DC_DEVICE_MEMORY ? bytes : 0;
    device->held_bytes += resource->device_bytes;
    device->peak_bytes = dc_max(device->peak_bytes, device->held_bytes);
    return resource->handle;
}

static void give_back(dc_device *device, void *memory) {
    struct dc_resource *at = device->resources;
    while (at && at->handle != memory)
        at = at->older;
    if (!memory || !at)
        return;
    drain(device);
    dc_pool_free(device, at->kind, memory);
    device->held_bytes -= at->device_bytes;
    *at = (struct dc_resource){.older = at->older};
}

static void copy(dc_device *device, dc_stream stream, dc_direction direction, void *to,
                 const void *from, int64_t bytes) {
    static const char *const names[] = {"upload", "download", "copy"};
    if (device->error.status || !bytes)
        return;
    dc_timing_begin(device, stream, names[direction], bytes);
    device->backend->copy(device, stream, direction, to, from, bytes);
    dc_timing_end(device, stream);
}

static void *resize(dc_device *device, dc_buffer *store, int64_t bytes, int64_t kept) {
    void *old = store->memory;
    if (!kept)
        give_back(device, old);
    /* A size that has changed once is likely to change again, so leave some slack. */
    store->bytes = bytes + (old ? bytes / 8 : 0);
    store->memory = dc_device_alloc(device, store->kind, store->bytes);
    if (kept) {
        copy(device, DC_STREAM_COMPUTE, DC_WITHIN_DEVICE, store->memory, old, kept);
        give_back(device, old);
    }
    return store->memory;
}

void *dc_buffer_grow(dc_device *device, dc_buffer *store, int64_t bytes, int64_t kept) {
    return store->memory && bytes <= store->bytes ? store->memory
                                                  : resize(device, store, bytes, kept);
}

void *dc_buffer_fit(dc_device *device, dc_buffer *store, int64_t bytes) {
    const bool wasteful = store->bytes > 4 * bytes + 64 * DC_MIB;
    return wasteful ? resize(device, store, bytes, 0) : dc_buffer_grow(device, store, bytes, 0);
}

void dc_upload(dc_device *device, dc_stream stream, void *to, const void *from, int64_t bytes) {
    copy(device, stream, DC_UPLOAD, to, from, bytes);
}

void dc_download(dc_device *device, dc_stream stream, void *to, const void *from, int64_t bytes) {
    copy(device, stream, DC_DOWNLOAD, to, from, bytes);
}

void dc_copy_on_device(dc_device *device, dc_stream stream, void *to, const void *from,
                       int64_t bytes) {
    copy(device, stream, DC_WITHIN_DEVICE, to, from, bytes);
}

void dc_clear(dc_device *device, dc_stream stream, void *memory, int64_t bytes) {
    if (device->error.status || !bytes)
        return;
    dc_timing_begin(device, stream, "clear", bytes);
    device->backend->clear(device, stream, memory, bytes);
    dc_timing_end(device, stream);
}

static bool has_events(const dc_device *device) {
    return !device->error.status && !dc_is_cpu(device);
}

static dc_event *create_event(dc_device *device, const char *name, bool timed) {
    struct dc_resource *event = new_resource(device);
    if (event) {
        event->event_name = name;
        event->handle =
            has_events(device) ? device->backend->create_event(device, name, timed) : NULL;
    }
    return event;
}

dc_event *dc_event_create(dc_device *device, const char *name) {
    return create_event(device, name, false);
}

dc_event *dc_timer_create(dc_device *device, const char *name) {
    return create_event(device, name, true);
}

double dc_seconds_between(dc_device *device, dc_event *earlier, dc_event *later) {
    return has_events(device)
               ? device->backend->seconds_between(device, earlier->handle, later->handle)
               : 0;
}

void dc_event_record(dc_device *device, dc_stream stream, dc_event *event) {
    if (has_events(device))
        device->backend->record(device, stream, event->handle);
}

void dc_stream_wait(dc_device *device, dc_stream stream, dc_event *event) {
    if (has_events(device))
        device->backend->stream_wait(device, stream, event->handle);
}

void dc_host_wait(dc_device *device, dc_event *event) {
    if (!has_events(device))
        return;
    dc_trace_span *span = begin_wait(device, event->event_name);
    device->backend->host_wait(device, event->handle);
    end_wait(device, span);
}

bool dc_event_has_fired(dc_device *device, dc_event *event) {
    return !has_events(device) || device->backend->has_fired(device, event->handle);
}

void dc_device_drain(dc_device *device) {
    if (!device->error.status)
        drain(device);
}

int dc_device_card_of(dc_device *device, const void *memory) {
    return dc_is_cpu(device) ? -1 : device->backend->card_of(memory);
}

void dc_device_await_caller(dc_device *device, uintptr_t stream) {
    if (has_events(device))
        device->backend->await_caller(device, stream);
}

const dc_kernel *dc_find_kernel(dc_device *device, const char *name) {
    const dc_kernel *kernel = device->backend->find(name);
    if (!kernel)
        dc_error_set(&device->error, DC_FAILED, "the %s has no kernel %s; use another --device",
                     dc_is_cpu(device) ? "CPU" : "GPU", name);
    return kernel;
}

void dc_launch(dc_device *device, dc_stream stream, const dc_kernel *kernel,
               const void *arguments) {
    if (device->error.status)
        return;
    dc_timing_begin(device, stream, kernel->name, 0);
    device->backend->launch(device, stream, kernel, arguments);
    dc_timing_end(device, stream);
}

/* A trace times each kernel by itself, so it gets no graph. */
void dc_launch_repeated(dc_device *device, dc_stream stream, dc_repeated *work,
                        void (*queue)(void *context), void *context) {
    const dc_graphs *graphs = device->backend->graphs;
    const bool traced = device->profile && device->profile->trace;
    if (graphs && !traced && work->launches++ == PLAIN_LAUNCHES &&
        (work->graph = new_resource(device))) {
        work->graph->is_graph = true;
        graphs->begin(device, stream);
        queue(context);
        work->graph->handle = graphs->end(device, stream);
    }
    if (!graphs || !work->graph)
        queue(context);
    else if (!device->error.status)
        graphs->launch(device, stream, work->graph->handle);
}

dc_status dc_try_card(const dc_backend *gpu, int card, dc_error *error) {
    dc_device device;
    dc_device_open(&device, gpu, card, DC_ISA_PORTABLE);
    DC_LAUNCH(&device, DC_STREAM_COMPUTE, trial, "");
    dc_device_drain(&device);
    dc_error_adopt(error, &device.error);
    dc_device_close(&device);
    return error->status;
}

void *dc_device_zeros(dc_device *device, int64_t bytes) {
    void *memory = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    dc_clear(device, DC_STREAM_COMPUTE, memory, bytes);
    return memory;
}
