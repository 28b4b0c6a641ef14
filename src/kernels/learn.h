/* The GPU's learning kernels. */
#pragma once

#include "backend/learn.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const dc_learn_kernels dc_gpu_learn;

void dc_gpu_fused(dc_device *device, dc_stream stream, const dc_fused_job *job);

#ifdef __cplusplus
}
#endif
