/* Order statistics. These functions reorder the values, and count NaN as the largest. */
#pragma once

#include <stdint.h>

/* Without NaN. */
void dc_sort(double *values, int64_t count);

/* The value that sorting would put at `place`, which is below `count`. */
double dc_select(double *values, int64_t count, int64_t place);

/* The value below which `fraction` of the values lie, interpolated. */
double dc_quantile(double *values, int64_t count, double fraction);
