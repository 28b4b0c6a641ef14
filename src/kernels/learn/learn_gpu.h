/* The GPU's learning kernels. */
#pragma once

#include "kernels/learn/learn.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const dc_learn_kernels dc_gpu_learn;

/* Fills `partial`, or returns false if it has no kernel for that network. */
bool dc_gpu_default_pass(dc_device *device, dc_stream stream, const dc_fused_job *job);
void dc_gpu_fused(dc_device *device, dc_stream stream, const dc_fused_job *job);

#ifdef __cplusplus
}
#endif
