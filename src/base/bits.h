/* A double as its 64 bits, and back. */
#pragma once

#include "base/inline.h"

#include <stdint.h>
#include <string.h>

DC_INLINE uint64_t dc_bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

DC_INLINE double dc_double_of(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
