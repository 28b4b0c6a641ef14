/* The Poisson solver's kernels on the CPU. */
#pragma once

#include "kernels/grids/poisson.h"

/* One instruction set's loops. */
typedef struct {
    /* A tile's rows have at most DC_SLICE_TERMS cells. The tally is one thread's own. */
    void (*run_tile)(const dc_poisson_job *job, dc_brick tile, dc_poisson_tally *tally);
} dc_poisson_loops;
