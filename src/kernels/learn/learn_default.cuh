#pragma once

#include "kernels/learn/learn.h"

/* Fills `partial`, or returns false if it has no kernel for that network. */
bool dc_gpu_default_pass(dc_device *device, dc_stream stream, const dc_fused_job *job);
