/* Products through cuBLAS, which is loaded only for them: it costs 100 ms and 200 MB. */
#pragma once

#include "device/backend.h"

void dc_gpu_start_blas(dc_device *device, int threads);
void dc_gpu_stop_blas(dc_device *device);
