/* The launchers behind the GPU's dc_array_kernels. Tiles must be aligned to 16 bytes. */
#pragma once

#include "kernels/arrays/arrays.h"

#ifdef __cplusplus
extern "C" {
#endif

void dc_gpu_add(dc_device *device, dc_stream stream, const dc_array_job *job);
void dc_gpu_transpose(dc_device *device, dc_stream stream, const dc_array_job *job);
void dc_gpu_moments(dc_device *device, dc_stream stream, const dc_array_job *job);

#ifdef __cplusplus
}
#endif
