/* Kernels that NVRTC makes at run time. It is loaded when the first is wanted. */
#pragma once

#include "device/backend.h"

extern const dc_compiler dc_gpu_compiler;
