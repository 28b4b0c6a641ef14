#include "base/quantile.h"

#include "base/partition.h"

#include <math.h>
#include <stdlib.h>

static bool is_less(const void *a, const void *b) {
    return *(const double *)a < *(const double *)b;
}

static int by_value(const void *a, const void *b) {
    return is_less(b, a) - is_less(a, b);
}

void dc_sort(double *values, int64_t count) {
    qsort(values, (size_t)count, sizeof *values, by_value);
}

static bool is_number(const void *value, const void *unused) {
    return !isnan(*(const double *)value);
}

double dc_select(double *values, int64_t count, int64_t place) {
    count = dc_partition_by(values, count, sizeof *values, is_number, NULL, false);
    while (place >= 0 && place < count) {
        const dc_range equal = dc_partition(values, count, sizeof *values, is_less);
        if (dc_range_holds(equal, place))
            return values[place];
        const int64_t passed = place < equal.first ? 0 : dc_range_end(equal);
        count = passed ? count - passed : equal.first;
        values += passed;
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
