/* A rank's device: memory, copies and events on any back end.
 *
 * After an error every call here does nothing, so a rank can keep its message schedule until the
 * team's next agreement. */
#pragma once

#include "device/kernel.h"
#include "device/timing.h"

typedef struct dc_resource dc_event;

/* In bytes. On the CPU, both come out of the host's memory. */
typedef struct {
    int64_t host, device;
} dc_memory_need;

dc_status dc_device_open(dc_device *device, const dc_backend *backend, int card, dc_isa isa);

/* Waits for queued work, and frees all memory and events. Harmless on a zeroed device. */
void dc_device_close(dc_device *device);

/* Runs one small kernel on a card. That also starts it, and collects an error that CUDA kept. */
dc_status dc_try_card(const dc_backend *gpu, int card, dc_error *error);

typedef const struct dc_resource *dc_device_mark;

/* dc_device_release waits for queued work, and frees the memory and events made since a mark. */
dc_device_mark dc_device_now(const dc_device *device);
void dc_device_release(dc_device *device, dc_device_mark mark);

/* Memory of unknown content, which lasts until it is released; or NULL. */
void *dc_device_alloc(dc_device *device, dc_memory kind, int64_t bytes);
/* Device memory, cleared on the first compute stream. */
void *dc_device_zeros(dc_device *device, int64_t bytes);

/* Memory whose size changes from step to step. Starts zeroed, but for its kind. */
typedef struct {
    dc_memory kind;
    void *memory;
    int64_t bytes;
} dc_buffer;

/* Makes room for at least `bytes`, and returns it; or NULL. Memory that has to move keeps its first
 * `kept` bytes, and must then be device memory. Moving waits for all streams. */
void *dc_buffer_grow(dc_device *device, dc_buffer *store, int64_t bytes, int64_t kept);

/* The same, but it keeps nothing, and gives back what is far too much. */
void *dc_buffer_fit(dc_device *device, dc_buffer *store, int64_t bytes);

void dc_upload(dc_device *device, dc_stream stream, void *to, const void *from, int64_t bytes);
void dc_download(dc_device *device, dc_stream stream, void *to, const void *from, int64_t bytes);
void dc_copy_on_device(dc_device *device, dc_stream stream, void *to, const void *from,
                       int64_t bytes);
void dc_clear(dc_device *device, dc_stream stream, void *memory, int64_t bytes);

/* `name` says what has happened once the event fires. A wait before any record ends at once. */
dc_event *dc_event_create(dc_device *device, const char *name);
void dc_event_record(dc_device *device, dc_stream stream, dc_event *event);
void dc_stream_wait(dc_device *device, dc_stream stream, dc_event *event);
void dc_host_wait(dc_device *device, dc_event *event);
/* Never waits. It is true after an error. */
bool dc_event_has_fired(dc_device *device, dc_event *event);

/* An event that also keeps the time. Both must have fired for dc_seconds_between. */
dc_event *dc_timer_create(dc_device *device, const char *name);
double dc_seconds_between(dc_device *device, dc_event *earlier, dc_event *later);

/* Waits for all streams. */
void dc_device_drain(dc_device *device);

/* The index of the card that holds some memory, or -1 for the host's. On the CPU it is always -1.
 */
int dc_device_card_of(dc_device *device, const void *memory);

/* Waits for the work on a stream of a library's caller, which is a cudaStream_t. */
void dc_device_await_caller(dc_device *device, uintptr_t stream);

/* A kernel that the back end lacks is an error of the device. */
const dc_kernel *dc_find_kernel(dc_device *device, const char *name);

/* Queues a kernel. Its arguments need not outlast the call. */
void dc_launch(dc_device *device, dc_stream stream, const dc_kernel *kernel, const void *arguments);

/* Work that is queued again and again with the same arguments. Starts zeroed, and lasts as long as
 * the memory that was allocated before its launches. */
typedef struct {
    int64_t launches;
    struct dc_resource *graph;
} dc_repeated;

/* Calls `queue`, which may only launch kernels on that stream. Once the work has come often, a card
 * takes it as one CUDA graph instead. */
void dc_launch_repeated(dc_device *device, dc_stream stream, dc_repeated *work,
                        void (*queue)(void *context), void *context);

/* Finds and queues a declared kernel, and checks the type of the pointer to its arguments. */
#define DC_LAUNCH(device, stream, name, ...)                                                       \
    dc_launch((device), (stream), dc_find_kernel((device), #name),                                 \
              (const dc_##name##_arguments *){__VA_ARGS__})
