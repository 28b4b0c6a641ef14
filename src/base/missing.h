/* A value that a file leaves out, as against a NaN that it holds.
 *
 * Readers deliver it as a quiet NaN with a payload of its own. The payload lies in the bits that a
 * float shares with a double, so it survives a conversion either way. */
#pragma once

#include "base/block.h"

#include <string.h>

#define DC_MISSING_BITS UINT64_C(0x7ffad5a000000000)

DC_INLINE double dc_missing(void) {
    const uint64_t bits = DC_MISSING_BITS;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

DC_INLINE bool dc_is_missing(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits == DC_MISSING_BITS;
}
