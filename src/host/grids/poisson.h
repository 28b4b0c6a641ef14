/* The Poisson solver's kernels on the CPU. */
#pragma once

#include "kernels/grids/poisson.h"

extern const dc_poisson_kernels dc_host_poisson;

/* One instruction set's loops. */
typedef struct {
    /* A tile's rows have at most DC_SLICE_TERMS cells. The tally is one thread's own. */
    void (*run_tile)(const dc_poisson_job *job, dc_brick tile, dc_poisson_tally *tally);
} dc_poisson_loops;

extern const dc_poisson_loops dc_poisson_portable_double, dc_poisson_avx2_double,
    dc_poisson_avx512_double;
