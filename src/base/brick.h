/* A brick is a rectangular block of an array of up to three axes, in NumPy's order, like an HDF5
 * hyperslab. An array with fewer axes has leading ones of extent 1. */
#pragma once

#include "base/sizes.h"

enum { DC_AXES = 3 };

typedef struct {
    dc_range axis[DC_AXES];
} dc_brick;

static inline dc_brick dc_brick_of(const int64_t extent[DC_AXES]) {
    dc_brick whole = {{{0, extent[0]}, {0, extent[1]}, {0, extent[2]}}};
    return whole;
}

static inline int64_t dc_brick_size(dc_brick brick) {
    return brick.axis[0].count * brick.axis[1].count * brick.axis[2].count;
}

/* How many of the brick's cells at a time are contiguous in the whole array. */
static inline int64_t dc_brick_run(dc_brick brick, const int64_t extent[DC_AXES]) {
    int64_t run = brick.axis[2].count;
    for (int axis = 2; axis > 0 && brick.axis[axis].count == extent[axis]; axis--)
        run *= brick.axis[axis - 1].count;
    return run;
}

/* The index in the whole array of the brick's cell number `cell`. */
static inline int64_t dc_brick_index(dc_brick brick, const int64_t extent[DC_AXES], int64_t cell) {
    const dc_range *axis = brick.axis;
    int64_t row = cell / axis[2].count;
    return ((axis[0].first + row / axis[1].count) * extent[1] + axis[1].first +
            row % axis[1].count) *
               extent[2] +
           axis[2].first + cell % axis[2].count;
}

/* The indices of the brick's cell number `at`. */
static inline void dc_brick_locate(dc_brick brick, int64_t at, int64_t cell[DC_AXES]) {
    for (int axis = DC_AXES - 1; axis >= 0; at /= brick.axis[axis--].count)
        cell[axis] = brick.axis[axis].first + at % brick.axis[axis].count;
}

/* The number of a cell within the brick, or -1 if it lies outside. */
static inline int64_t dc_brick_find(dc_brick brick, const int64_t cell[DC_AXES]) {
    int64_t at = 0;
    for (int axis = 0; axis < DC_AXES; axis++) {
        if (!dc_range_holds(brick.axis[axis], cell[axis]))
            return -1;
        at = at * brick.axis[axis].count + cell[axis] - brick.axis[axis].first;
    }
    return at;
}
