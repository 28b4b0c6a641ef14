/* Products through cuBLAS, which is loaded only for them: it costs 100 ms and 200 MB. */
#pragma once

#include "kernels/arrays/arrays.h"

void dc_gpu_start_blas(dc_device *device, int threads);
void dc_gpu_multiply(dc_device *device, dc_stream stream, const dc_array_job *job);
void dc_gpu_stop_blas(dc_device *device);
