/* The inner loop of the search for nearest rows. */
#pragma once

#include "kernels/learn/nearest.h"

typedef struct {
    /* Takes a row of X past some rows of Y, with whose rounded values it has these products, which
     * it overwrites. Returns how many got their distance. */
    int64_t (*scan)(const dc_nearest_job *job, int64_t row, dc_range others, float *products);
} dc_nearest_loops;
