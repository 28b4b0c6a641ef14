/* The launchers of the grid kernels. */
#pragma once

#include "kernels/grids/grid.h"

#ifdef __cplusplus
extern "C" {
#endif

void dc_gpu_move(dc_device *device, dc_stream stream, const dc_move_job *job);
void dc_gpu_poke(dc_device *device, dc_stream stream, const dc_poke_job *job);
void dc_gpu_stencil(dc_device *device, dc_stream stream, const dc_stencil_job *job);
/* The part of that for plain heat. */
void dc_gpu_plain_heat(dc_device *device, dc_stream stream, const dc_stencil_job *job);

#ifdef __cplusplus
}
#endif
