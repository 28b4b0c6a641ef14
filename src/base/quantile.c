#include "base/quantile.h"

#include <math.h>
#include <stdbool.h>

static void swap(double *a, double *b) {
    const double kept = *a;
    *a = *b;
    *b = kept;
}

/* Moves those below `bound`, or also those equal to it, to the front, and counts them. It has no
 * branch on the values, which would be guessed wrongly half of the time. */
static int64_t sift(double *values, int64_t count, double bound, bool or_equal) {
    int64_t front = 0;
    for (int64_t i = 0; i < count; i++) {
        const bool belongs = or_equal ? values[i] <= bound : values[i] < bound;
        swap(&values[front], &values[i]);
        front += belongs;
    }
    return front;
}

double dc_select(double *values, int64_t count, int64_t place) {
    count = sift(values, count, INFINITY, true);
    for (uint64_t chance = 1; count > 0 && place < count;) {
        chance = chance * UINT64_C(6364136223846793005) + 1;
        const double pivot = values[(chance >> 16) % (uint64_t)count];
        const int64_t below = sift(values, count, pivot, false);
        if (place < below) {
            count = below;
            continue;
        }
        const int64_t passed = below + sift(values + below, count - below, pivot, true);
        if (place < passed)
            return pivot;
        values += passed;
        count -= passed;
        place -= passed;
    }
    return NAN;
}

double dc_quantile(double *values, int64_t count, double fraction) {
    if (!count)
        return 0;
    const double place = fraction * (double)(count - 1);
    const int64_t below = (int64_t)place;
    const double weight = place - (double)below, low = dc_select(values, count, below);
    return weight > 0 ? (1 - weight) * low + weight * dc_select(values, count, below + 1) : low;
}
