/* The launcher of the Poisson solver's kernels. */
#pragma once

#include "kernels/grids/poisson.h"

#ifdef __cplusplus
extern "C" {
#endif

void dc_gpu_multigrid(dc_device *device, dc_stream stream, const dc_poisson_job *job);

#ifdef __cplusplus
}
#endif
