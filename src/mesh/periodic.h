/* Coordinates in a periodic cube, from 0 up to its side. */
#pragma once

#include <math.h>

static inline double dc_periodic_wrap(double x, double side) {
    if (x >= 0 && x < side)
        return x;
    x = fmod(x, side);
    x += x < 0 ? side : 0;
    return x < side ? x : 0;
}

/* Between the nearest images of two wrapped points. */
static inline double dc_periodic_distance2(const double a[3], const double b[3], double side) {
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double direct = fabs(a[axis] - b[axis]);
        const double nearest = direct < side - direct ? direct : side - direct;
        sum += nearest * nearest;
    }
    return sum;
}
