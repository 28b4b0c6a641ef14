/* The launchers behind the GPU's dc_hermite_kernels. */
#pragma once

#include "kernels/particles/hermite.h"

#ifdef __cplusplus
extern "C" {
#endif

void dc_gpu_hermite_schedule(dc_device *device, dc_stream stream, const dc_hermite_job *job);
void dc_gpu_hermite_predict(dc_device *device, dc_stream stream, const dc_hermite_job *job);
void dc_gpu_hermite_pull(dc_device *device, dc_stream stream, const dc_hermite_job *job);
void dc_gpu_hermite_correct(dc_device *device, dc_stream stream, const dc_hermite_job *job);

#ifdef __cplusplus
}
#endif
