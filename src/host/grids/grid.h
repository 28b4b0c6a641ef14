/* The grid kernels on the CPU. */
#pragma once

#include "kernels/grids/grid.h"

/* The largest part of a region that one thread takes at a time. Its planes stay in the cache. */
enum { DC_TILE_ROWS_3D = 24, DC_TILE_WIDTH_3D = 256, DC_TILE_WIDTH_2D = 2048 };

/* One instruction set's loops for one precision. */
typedef struct {
    void (*step_tile)(const dc_stencil_job *job, dc_brick tile);
} dc_grid_loops;
