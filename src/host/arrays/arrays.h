/* The array kernels on the CPU. */
#pragma once

#include "kernels/arrays/arrays.h"

/* The kernels array_add and array_moments as plain functions on host memory, whatever the rank's
 * device is. */
void dc_host_add(dc_isa isa, const dc_array_job *job);
void dc_host_tile_moments(dc_isa isa, const dc_array_job *job);

/* The moments of many values, computed by all the rank's threads. */
dc_moments dc_host_moments(dc_isa isa, int64_t count, const double *values);

/* One instruction set's loops for one precision. */
typedef struct {
    void (*add)(const dc_array_job *job);
    void (*moments)(const void *values, int64_t count, dc_moments *moments);
} dc_array_loops;
