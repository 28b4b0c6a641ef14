/* What a kernel's launcher needs of an open card. */
#pragma once

#include "device/kernel.h"

#include <cuda_runtime_api.h>

/* The start of a GPU device's `state`. */
typedef struct {
    cudaStream_t streams[DC_STREAMS];
} dc_gpu_state;

static inline cudaStream_t dc_cuda_stream(const dc_device *device, dc_stream stream) {
    return ((const dc_gpu_state *)device->state)->streams[stream];
}

/* For the errors that a user can mend. */
static inline const char *dc_cuda_remedy(cudaError_t result) {
    if (result == cudaErrorNoKernelImageForDevice || result == cudaErrorUnsupportedPtxVersion)
        return " (add this card to CMAKE_CUDA_ARCHITECTURES, and build again)";
    if (result == cudaErrorDevicesUnavailable)
        return " (a card in exclusive mode takes only one process)";
    return "";
}

/* Sets the device's error unless `result` is success. `doing` follows the word "while". */
static inline bool dc_cuda_ok(dc_device *device, cudaError_t result, const char *doing) {
    if (result != cudaSuccess)
        dc_error_set(&device->error, DC_FAILED, "CUDA error on GPU %d while %s: %s%s", device->card,
                     doing, cudaGetErrorString(result), dc_cuda_remedy(result));
    return result == cudaSuccess;
}

/* Queues a kernel of dc_compiler's, whose one argument is the struct at `job`. */
#ifdef __cplusplus
extern "C"
#endif
    void
    dc_launch_compiled(dc_device *device, dc_stream stream, void *kernel, int64_t across,
                       int64_t down, int threads, const void *job);
