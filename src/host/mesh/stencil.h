/* One instruction set's loops over a mesh's records, for one precision. */
#pragma once

#include "kernels/mesh/assign.h"

typedef struct {
    /* Adds to these planes alone, which count from the rank's first. */
    void (*deposit)(const dc_assign_job *job, dc_range planes);
    void (*interpolate)(const dc_assign_job *job, dc_range records);
} dc_stencil_loops;
