/* An NVIDIA card as a device. This is the module that device/modules.c loads. */
#include "device/backend.h"
#include "base/words.h"
#include "gpu/blas.h"
#include "gpu/compiler.h"
#include "gpu/graphs.h"
#include "gpu/ipc.h"
#include "gpu/nccl.h"
#include "kernels/launch.h"

#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static void describe(dc_card *card, int index, const struct cudaDeviceProp *properties) {
    card->index = index;
    snprintf(card->name, sizeof card->name, "%.*s", (int)sizeof card->name - 1, properties->name);
    snprintf(card->uuid, sizeof card->uuid, "GPU-");
    for (int i = 0; i < 16; i++)
        dc_append(card->uuid, sizeof card->uuid, "%s%02x",
                  i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                  (unsigned char)properties->uuid.bytes[i]);
    snprintf(card->pci_address, sizeof card->pci_address, "%04x:%02x:%02x.0",
             (unsigned)properties->pciDomainID, (unsigned char)properties->pciBusID,
             (unsigned char)properties->pciDeviceID);
    card->memory = (int64_t)properties->totalGlobalMem;
}

static int list_cards(dc_card *cards, int capacity, dc_error *why) {
    int visible = 0, usable = 0, driver = 0;
    dc_error too_old = {0};
    cudaError_t result = cudaGetDeviceCount(&visible);
    for (int index = 0; index < visible && usable < capacity && result == cudaSuccess; index++) {
        struct cudaDeviceProp properties;
        result = cudaGetDeviceProperties(&properties, index);
        if (result == cudaSuccess &&
            properties.major * 10 + properties.minor >= DC_OLDEST_ARCHITECTURE)
            describe(&cards[usable++], index, &properties);
        else if (result == cudaSuccess)
            dc_error_set(&too_old, DC_REFUSED,
                         "the %s is older than this build; set CMAKE_CUDA_ARCHITECTURES to %d%d",
                         properties.name, properties.major, properties.minor);
    }
    if (usable || dc_error_adopt(why, &too_old))
        return usable;
    cudaDriverGetVersion(&driver);
    dc_error_set(why, DC_REFUSED, "%s",
                 !driver                 ? "no NVIDIA driver is installed"
                 : result == cudaSuccess ? "no card is visible"
                                         : cudaGetErrorString(result));
    return 0;
}

static void open_card(dc_device *device) {
    dc_gpu_state *state = dc_arena_alloc(&device->arena, 1, sizeof *state, &device->error);
    int low, high;
    if (!state || !dc_cuda_ok(device, cudaSetDevice(device->card), "starting it") ||
        !dc_cuda_ok(device, cudaDeviceGetStreamPriorityRange(&low, &high), "starting it"))
        return;
    device->state = state;
    for (int stream = 0; stream < DC_STREAMS; stream++) {
        /* The small kernels between copies must not queue behind a long one. */
        int priority = stream == DC_STREAM_UPLOAD || stream == DC_STREAM_DOWNLOAD ? high : low;
        dc_cuda_ok(
            device,
            cudaStreamCreateWithPriority(&state->streams[stream], cudaStreamNonBlocking, priority),
            "creating a stream");
    }
}

static void close_card(dc_device *device) {
    dc_gpu_stop_blas(device);
    for (int stream = 0; device->state && stream < DC_STREAMS; stream++)
        if (dc_cuda_stream(device, stream))
            cudaStreamDestroy(dc_cuda_stream(device, stream));
}

static void choose_card(dc_device *device) {
    dc_cuda_ok(device, cudaSetDevice(device->card), "choosing it");
}

static int card_of(const void *memory) {
    struct cudaPointerAttributes found;
    if (cudaPointerGetAttributes(&found, memory) != cudaSuccess) {
        cudaGetLastError();
        return -1;
    }
    return found.type == cudaMemoryTypeDevice || found.type == cudaMemoryTypeManaged ? found.device
                                                                                     : -1;
}

static void await_caller(dc_device *device, uintptr_t stream) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): callers pass streams as integers
    dc_cuda_ok(device, cudaStreamSynchronize((cudaStream_t)stream), "waiting for the caller");
}

static int64_t free_memory(dc_device *device) {
    size_t unused = 0, total;
    dc_cuda_ok(device, cudaMemGetInfo(&unused, &total), "asking for its free memory");
    return (int64_t)unused;
}

static void *alloc(dc_device *device, dc_memory kind, int64_t bytes) {
    void *memory = NULL;
    if (kind == DC_PINNED_MEMORY)
        dc_cuda_ok(device, cudaMallocHost(&memory, (size_t)bytes), "pinning host memory");
    else
        dc_cuda_ok(device, cudaMalloc(&memory, (size_t)bytes), "allocating memory");
    return memory;
}

static void release(dc_device *device, dc_memory kind, void *memory) {
    if (kind == DC_PINNED_MEMORY)
        cudaFreeHost(memory);
    else
        cudaFree(memory);
}

static void copy(dc_device *device, dc_stream stream, dc_direction direction, void *to,
                 const void *from, int64_t bytes) {
    static const enum cudaMemcpyKind kinds[] = {[DC_UPLOAD] = cudaMemcpyHostToDevice,
                                                [DC_DOWNLOAD] = cudaMemcpyDeviceToHost,
                                                [DC_WITHIN_DEVICE] = cudaMemcpyDeviceToDevice};
    dc_cuda_ok(
        device,
        cudaMemcpyAsync(to, from, (size_t)bytes, kinds[direction], dc_cuda_stream(device, stream)),
        "copying");
}

static void clear(dc_device *device, dc_stream stream, void *memory, int64_t bytes) {
    dc_cuda_ok(device, cudaMemsetAsync(memory, 0, (size_t)bytes, dc_cuda_stream(device, stream)),
               "clearing memory");
}

static void *create_event(dc_device *device, const char *name, bool timed) {
    cudaEvent_t event = NULL;
    dc_cuda_ok(device,
               cudaEventCreateWithFlags(&event, timed ? cudaEventDefault : cudaEventDisableTiming),
               "creating an event");
    return event;
}

static void destroy_event(dc_device *device, void *event) {
    cudaEventDestroy(event);
}

static void record(dc_device *device, dc_stream stream, void *event) {
    dc_cuda_ok(device, cudaEventRecord(event, dc_cuda_stream(device, stream)), "queueing work");
}

static void stream_wait(dc_device *device, dc_stream stream, void *event) {
    dc_cuda_ok(device, cudaStreamWaitEvent(dc_cuda_stream(device, stream), event, 0),
               "queueing work");
}

static void host_wait(dc_device *device, void *event) {
    dc_cuda_ok(device, cudaEventSynchronize(event), "working");
}

static bool has_fired(dc_device *device, void *event) {
    cudaError_t result = cudaEventQuery(event);
    if (result != cudaErrorNotReady)
        return dc_cuda_ok(device, result, "working");
    /* The next launch asks for the last error, and must not be given this one. */
    cudaGetLastError();
    return false;
}

static double seconds_between(dc_device *device, void *earlier, void *later) {
    float milliseconds = 0;
    dc_cuda_ok(device, cudaEventElapsedTime(&milliseconds, earlier, later), "reading its clock");
    return 1e-3 * milliseconds;
}

static void drain(dc_device *device) {
    if (device->state)
        dc_cuda_ok(device, cudaDeviceSynchronize(), "working");
}

static void push_range(const char *name) {
    nvtxRangePushA(name);
}

static void pop_range(void) {
    nvtxRangePop();
}

static const dc_ranges ranges = {push_range, pop_range};

static void launch(dc_device *device, dc_stream stream, const dc_kernel *kernel,
                   const void *arguments) {
    kernel->run(device, stream, arguments);
    const cudaError_t result = cudaGetLastError();
    if (result != cudaSuccess)
        dc_cuda_ok(device, result, dc_word_printf("launching the kernel %s", kernel->name).text);
}

__attribute__((visibility("default"))) const dc_backend dc_module_backend = {
    .version = DC_BACKEND_VERSION,
    .list_cards = list_cards,
    .open = open_card,
    .close = close_card,
    .choose = choose_card,
    .card_of = card_of,
    .await_caller = await_caller,
    .free_memory = free_memory,
    .alloc = alloc,
    .free = release,
    .copy = copy,
    .clear = clear,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record = record,
    .stream_wait = stream_wait,
    .host_wait = host_wait,
    .has_fired = has_fired,
    .seconds_between = seconds_between,
    .drain = drain,
    .ranges = &ranges,
    .find = dc_registered_kernel,
    .launch = launch,
    .compiler = &dc_gpu_compiler,
    .graphs = &dc_gpu_graphs,
    .ipc = &dc_gpu_ipc,
    .nccl = &dc_gpu_nccl,
    .start_blas = dc_gpu_start_blas,
};
