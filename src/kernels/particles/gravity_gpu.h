/* The launchers behind the GPU's dc_gravity_kernels. */
#pragma once

#include "kernels/particles/gravity.h"

#ifdef __cplusplus
extern "C" {
#endif

void dc_gpu_fill(dc_device *device, dc_stream stream, const dc_fill_job *job);
void dc_gpu_drift(dc_device *device, dc_stream stream, const dc_drift_job *job);
void dc_gpu_pairs(dc_device *device, dc_stream stream, const dc_pair_job *job);
void dc_gpu_merge(dc_device *device, dc_stream stream, int64_t *sums, const int64_t *other,
                  int64_t words);
void dc_gpu_kick(dc_device *device, dc_stream stream, const dc_kick_job *job);

#ifdef __cplusplus
}
#endif
