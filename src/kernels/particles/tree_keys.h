/* A body's place along the Hilbert curve, for the CPU and the GPU. */
#pragma once

#include "kernels/particles/tree.h"

/* Skilling's transform ("Programming the Hilbert curve", 2004). Afterwards, bit b of the three
 * numbers together is one digit of the way along the curve. */
DC_INLINE void dc_hilbert(uint64_t x[3], int bits) {
    for (uint64_t bit = UINT64_C(1) << (bits - 1); bit > 1; bit >>= 1)
        for (int axis = 0; axis < 3; axis++) {
            const uint64_t set = -(uint64_t)((x[axis] & bit) != 0);
            const uint64_t swap = (x[0] ^ x[axis]) & (bit - 1) & ~set;
            x[axis] ^= swap;
            x[0] ^= swap | ((bit - 1) & set);
        }
    x[1] ^= x[0];
    x[2] ^= x[1];
    uint64_t flip = x[2] >> 1;
    for (int shift = 1; shift < 64; shift *= 2)
        flip ^= flip >> shift;
    for (int axis = 0; axis < 3; axis++)
        x[axis] ^= flip;
}

/* Moves bit b of 21 to bit 3b. */
DC_INLINE uint64_t dc_spread_bits(uint64_t bits) {
    bits &= 0x1fffff;
    bits = (bits | bits << 32) & UINT64_C(0x1f00000000ffff);
    bits = (bits | bits << 16) & UINT64_C(0x1f0000ff0000ff);
    bits = (bits | bits << 8) & UINT64_C(0x100f00f00f00f00f);
    bits = (bits | bits << 4) & UINT64_C(0x10c30c30c30c30c3);
    return (bits | bits << 2) & UINT64_C(0x1249249249249249);
}

/* From 0 for the largest softening, with a class for each factor of two in its square. */
DC_INLINE uint64_t dc_softening_class(const dc_key_space *space, double softening2) {
    uint64_t kind = 0;
    for (double edge = 0.7 * space->most_softening2; kind < 7 && softening2 < edge; kind++)
        edge /= 2;
    return kind;
}

/* Without `deep`, only the high word, which is the same either way. */
DC_INLINE dc_key dc_key_at(const dc_key_space *space, const dc_tree_body *body, bool deep) {
    const int digits = deep ? 2 * DC_KEY_DIGITS : DC_KEY_DIGITS;
    const double nodes = (double)(UINT64_C(1) << digits);
    uint64_t x[3];
    for (int axis = 0; axis < 3; axis++) {
        const double place = (body->position[axis] - space->origin[axis]) * space->scale * nodes;
        x[axis] = (uint64_t)(int64_t)(place > 0 ? (place < nodes - 1 ? place : nodes - 1) : 0);
    }
    dc_hilbert(x, digits);
    const int later = digits - space->class_digit; /* that digit, and those after it */
    const uint64_t kind = space->class_digit < 0 ? 0 : dc_softening_class(space, body->softening2);
    dc_key key = {0, 0};
    for (int axis = 0; axis < 3; axis++) {
        uint64_t bits = x[axis];
        if (space->class_digit >= 0 && later > 0)
            bits = bits >> later << later | (kind >> (2 - axis) & 1) << (later - 1) |
                   (bits & ((UINT64_C(1) << later) - 1)) >> 1;
        key.high |= dc_spread_bits(bits >> (digits - DC_KEY_DIGITS)) << (2 - axis);
        key.low |= deep ? dc_spread_bits(bits) << (2 - axis) : 0;
    }
    return key;
}

DC_INLINE bool dc_key_before(dc_key a, dc_key b) {
    return a.high != b.high ? a.high < b.high : a.low < b.low;
}
