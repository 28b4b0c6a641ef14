/* Coordinates in a periodic box, from 0 up to its side. */
#pragma once

#include "base/inline.h"

#include <math.h>

DC_INLINE double dc_periodic_wrap(double x, double side) {
    if (x >= 0 && x < side)
        return x;
    x = fmod(x, side);
    x += x < 0 ? side : 0;
    return x < side ? x : 0;
}

/* The offset of the nearest image, for the difference of two wrapped coordinates. */
DC_INLINE double dc_periodic_nearest(double offset, double side) {
    return 2 * offset > side ? offset - side : 2 * offset < -side ? offset + side : offset;
}

/* Between the nearest images of two wrapped points in a cube. */
DC_INLINE double dc_periodic_distance2(const double a[3], const double b[3], double side) {
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double nearest = dc_periodic_nearest(a[axis] - b[axis], side);
        sum += nearest * nearest;
    }
    return sum;
}
