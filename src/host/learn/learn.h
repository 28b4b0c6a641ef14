/* The learning kernels on the CPU. */
#pragma once

#include "base/sizes.h"
#include "kernels/learn/learn.h"

/* One instruction set's loops for one precision: that of the rows that come in. */
typedef struct {
    void (*columns)(const dc_columns_job *job, dc_range rows);
    void (*fused)(const dc_fused_job *job, dc_range rows, double *sums);
} dc_learn_loops;
