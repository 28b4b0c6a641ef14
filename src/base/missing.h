/* A value that a file leaves out, as against a NaN that it holds.
 *
 * Readers deliver it as a quiet NaN with a payload of its own. The payload lies in the bits that a
 * float shares with a double, so it survives a conversion either way. */
#pragma once

#include "base/bits.h"
#include "base/block.h"

#define DC_MISSING_BITS UINT64_C(0x7ffad5a000000000)

DC_INLINE double dc_missing(void) {
    return dc_double_of(DC_MISSING_BITS);
}

DC_INLINE bool dc_is_missing(double value) {
    return dc_bits_of(value) == DC_MISSING_BITS;
}
