/* The array kernels on the CPU. */
#pragma once

#include "kernels/arrays/arrays.h"

extern const dc_array_kernels dc_host_arrays;

/* One instruction set's loops for one precision. */
typedef struct {
    void (*add)(const dc_array_job *job);
    void (*moments)(const void *values, int64_t count, dc_moments *moments);
} dc_array_loops;

extern const dc_array_loops dc_arrays_portable_single, dc_arrays_portable_double;
extern const dc_array_loops dc_arrays_avx2_single, dc_arrays_avx2_double;
extern const dc_array_loops dc_arrays_avx512_single, dc_arrays_avx512_double;
