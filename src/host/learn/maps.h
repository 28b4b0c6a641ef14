/* The inner loops of mds and layout. */
#pragma once

#include "kernels/learn/maps.h"

enum { DC_REPELLED_AT_ONCE = 32 };

typedef struct {
    /* Both count from the job's first point. */
    void (*stress)(const dc_stress_job *job, int64_t point);
    void (*repulsion)(const dc_repulsion_job *job, int64_t first);
} dc_map_loops;
