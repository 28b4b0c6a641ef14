/* For each of a rank's rows of X, its nearest rows of Y. X stays on the device, and Y passes it in
 * panels. kernels/learn/nearest.h says why the results are exact. */
#pragma once

#include "device/staging.h"
#include "kernels/learn/nearest.h"
#include "learn/samples.h"

/* Its memory belongs to the device and to the learner's arena. */
typedef struct {
    const dc_learner *learner;
    dc_nearest_job job; /* whose `lists` hold the results */
    double *origin;     /* on the host, as is the next */
    double *reach;      /* of each column's values from the origin, in X and Y */
    int64_t panel_rows;
    int64_t whole_rows; /* of the last Y, if that was one panel */
    bool sifts_badly;
    dc_twin panel, measured;
} dc_nearest;

/* For the rows of X that this share has, and a Y of so many rows, beside X on the host. */
dc_memory_need dc_nearest_need(const dc_samples *x, int64_t y_rows, int64_t neighbours, bool gpu);

/* All later rows of Y must lie within the bounds of the rows of `x` and `y`, which may be one. */
dc_status dc_nearest_create(dc_nearest *nearest, const dc_learner *learner, const dc_samples *x,
                            const dc_samples *y, int64_t y_rows, int64_t neighbours);

/* The rest is not collective, and leaves its errors in the device. */

/* Takes X past the own rows of `y`. Rows must come in their order, and row 0 begins new lists. */
void dc_nearest_meet(dc_nearest *nearest, const dc_samples *y);

void dc_nearest_fetch(const dc_nearest *nearest, dc_neighbour *lists);
