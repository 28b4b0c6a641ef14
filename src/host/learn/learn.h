/* The learning kernels on the CPU. */
#pragma once

#include "base/sizes.h"
#include "kernels/learn/learn.h"

extern const dc_learn_kernels dc_host_learn;

/* One instruction set's loops for one precision: that of the rows that come in. */
typedef struct {
    void (*columns)(const dc_columns_job *job, dc_range rows);
    void (*fused)(const dc_fused_job *job, dc_range rows, double *sums);
} dc_learn_loops;

extern const dc_learn_loops dc_learn_portable_single, dc_learn_portable_double;
extern const dc_learn_loops dc_learn_avx2_single, dc_learn_avx2_double;
extern const dc_learn_loops dc_learn_avx512_single, dc_learn_avx512_double;
