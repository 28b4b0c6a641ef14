#include "base/quantile.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    if (isnan(a) || isnan(b))
        return !!isnan(a) - !!isnan(b);
    return (a > b) - (a < b);
}

double dc_quantile(double *values, int64_t count, double fraction) {
    if (!count)
        return 0;
    qsort(values, (size_t)count, sizeof *values, ascending);
    double place = fraction * (double)(count - 1);
    int64_t below = (int64_t)place;
    double weight = place - (double)below;
    return weight > 0 ? (1 - weight) * values[below] + weight * values[below + 1] : values[below];
}
