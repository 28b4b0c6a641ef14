/* CUDA IPC, ordered by the driver's stream memory operations. */
#include "gpu/ipc.h"

#include "base/sizes.h"
#include "kernels/launch.h"

#include <cuda.h>
#include <string.h>

_Static_assert(sizeof(dc_ipc_handle) == sizeof(cudaIpcMemHandle_t), "a handle must fit");

/* The driver takes fewer than 256 at a time. */
enum { BATCH = 128 };

static CUresult (*batch_operations)(CUstream, unsigned, CUstreamBatchMemOpParams *, unsigned);

static bool works(cudaError_t result, const char *what, dc_error *why) {
    if (result == cudaSuccess)
        return true;
    cudaGetLastError(); /* or the next launch would be blamed */
    dc_error_set(why, DC_REFUSED, "CUDA cannot %s (%s)", what, cudaGetErrorString(result));
    return false;
}

/* compute-sanitizer does not see other processes' writes, and would take the memory for unset. */
static void *create(dc_device *device, int64_t bytes, dc_ipc_handle *handle, dc_error *why) {
    void *memory = NULL;
    if (works(cudaMalloc(&memory, (size_t)bytes), "allocate the mailboxes", why) &&
        works(cudaMemset(memory, 0, (size_t)bytes), "clear the mailboxes", why) &&
        works(cudaDeviceSynchronize(), "clear the mailboxes", why) &&
        works(cudaIpcGetMemHandle((cudaIpcMemHandle_t *)handle, memory), "share memory", why))
        return memory;
    cudaFree(memory);
    return NULL;
}

static void destroy(dc_device *device, void *memory) {
    cudaFree(memory);
}

static void *open_memory(dc_device *device, const dc_ipc_handle *handle, dc_error *why) {
    void *memory;
    cudaIpcMemHandle_t theirs;
    memcpy(&theirs, handle, sizeof theirs);
    return works(cudaIpcOpenMemHandle(&memory, theirs, cudaIpcMemLazyEnablePeerAccess),
                 "reach another rank's card", why)
               ? memory
               : NULL;
}

static void close_memory(dc_device *device, void *memory) {
    cudaIpcCloseMemHandle(memory);
}

static cudaError_t find_driver_call(void) {
#if CUDART_VERSION >= 12050
    return cudaGetDriverEntryPointByVersion("cuStreamBatchMemOp", (void **)&batch_operations, 12000,
                                            cudaEnableDefault, NULL);
#elif CUDART_VERSION >= 12000
    return cudaGetDriverEntryPoint("cuStreamBatchMemOp", (void **)&batch_operations,
                                   cudaEnableDefault, NULL);
#else
    return cudaErrorNotSupported;
#endif
}

static CUresult queue_batch(dc_device *device, dc_stream stream, const dc_signal *signals,
                            int count) {
    CUstreamBatchMemOpParams operations[BATCH];
    memset(operations, 0, (size_t)count * sizeof *operations);
    for (int i = 0; i < count; i++) {
        CUstreamBatchMemOpParams *next = &operations[i];
        const CUdeviceptr counter = (CUdeviceptr)signals[i].counter;
        if (signals[i].waits) {
            next->operation = CU_STREAM_MEM_OP_WAIT_VALUE_64;
            next->waitValue.address = counter;
            next->waitValue.value64 = signals[i].value;
            next->waitValue.flags = CU_STREAM_WAIT_VALUE_GEQ;
            continue;
        }
        next->operation = CU_STREAM_MEM_OP_WRITE_VALUE_64;
        next->writeValue.address = counter;
        next->writeValue.value64 = signals[i].value;
    }
    return batch_operations(dc_cuda_stream(device, stream), (unsigned)count, operations, 0);
}

static void queue_signals(dc_device *device, dc_stream stream, const dc_signal *signals,
                          int count) {
    for (int first = 0; first < count; first += BATCH)
        dc_cuda_ok(device,
                   (cudaError_t)queue_batch(device, stream, signals + first,
                                            (int)dc_min(BATCH, count - first)),
                   "signalling to another rank");
}

static void unmap(dc_device *device, void *counters) {
    cudaHostUnregister(counters);
}

/* A wait for 0 ends at once, and shows whether this card and driver can wait at all. */
static void *map(dc_device *device, void *counters, int64_t bytes, dc_error *why) {
    const char *const waiting = "make a stream wait for a counter";
    void *seen = NULL;
    if (!works(find_driver_call(), waiting, why) ||
        !works(batch_operations ? cudaSuccess : cudaErrorNotSupported, waiting, why) ||
        !works(cudaHostRegister(counters, (size_t)bytes, cudaHostRegisterMapped),
               "pin shared memory", why))
        return NULL;
    if (works(cudaHostGetDevicePointer(&seen, counters, 0), "map shared memory", why) &&
        works((cudaError_t)queue_batch(device, DC_STREAM_UPLOAD, &(dc_signal){seen, 0, true}, 1),
              waiting, why))
        return seen;
    unmap(device, counters);
    return NULL;
}

static bool is_dead(const dc_device *device) {
    cudaSetDevice(device->card);
    const cudaError_t state = cudaStreamQuery(dc_cuda_stream(device, DC_STREAM_UPLOAD));
    return state != cudaSuccess && state != cudaErrorNotReady;
}

const dc_ipc dc_gpu_ipc = {create, destroy,       open_memory,      close_memory, map,
                           unmap,  queue_signals, dc_gpu_copy_many, is_dead};
