#pragma once

#include "kernels/grids/grid.h"

/* The part of the kernel grid_stencil that is for plain heat. */
void dc_gpu_plain_heat(dc_device *device, dc_stream stream, const dc_stencil_job *job);
