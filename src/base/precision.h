#pragma once

#include "base/inline.h"

#include <math.h>
#include <stdint.h>

typedef enum { DC_SINGLE, DC_DOUBLE } dc_precision;

DC_INLINE int64_t dc_real_bytes(dc_precision precision) {
    return precision == DC_SINGLE ? sizeof(float) : sizeof(double);
}

DC_INLINE double dc_real_at(const void *reals, dc_precision precision, int64_t index) {
    return precision == DC_SINGLE ? ((const float *)reals)[index] : ((const double *)reals)[index];
}

/* Bit flags for what converting a stored number to a real can lose. */
enum { DC_ROUNDED_INTEGER = 1, DC_BEYOND_SINGLE = 2 };

DC_INLINE int dc_overflow_in(dc_precision precision, double value) {
    return precision == DC_SINGLE && isinf((float)value) && !isinf(value) ? DC_BEYOND_SINGLE : 0;
}

DC_INLINE void dc_real_set(void *reals, dc_precision precision, int64_t index, double value) {
    if (precision == DC_SINGLE)
        ((float *)reals)[index] = (float)value;
    else
        ((double *)reals)[index] = value;
}
