/* A wave's kernels on the CPU. */
#pragma once

#include "kernels/grids/wave.h"

/* One instruction set's loops for one precision. A tile is a part of the job's region. */
typedef struct {
    void (*step_tile)(const dc_wave_job *job, dc_brick tile);
    void (*edge_tile)(const dc_wave_edge_job *job, dc_brick tile);
} dc_wave_loops;
