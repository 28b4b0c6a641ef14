#pragma once

#include <stdint.h>

/* The value below which `fraction` of the values lie, interpolated. Sorts them, with NaN last. */
double dc_quantile(double *values, int64_t count, double fraction);
