/* The GPU's learning kernels. */
#pragma once

#include "backend/learn.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const dc_learn_kernels dc_gpu_learn;

#ifdef __cplusplus
}
#endif
