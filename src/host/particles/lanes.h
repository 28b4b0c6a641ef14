/* The vectors of host/simd.h, with the comparisons that kernels/particles/lanes.h needs. */
#pragma once

#include "host/simd.h"

#include <stdbool.h>

static inline bool any_below(vector a, vector b) {
#if VECTOR_BYTES == 64 && DC_SIMD_DOUBLE
    return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ);
#elif VECTOR_BYTES == 64
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif VECTOR_BYTES == 32
    return INTRINSIC(movemask)((vector)(a < b));
#else
    bool any = false;
    for (int lane = 0; lane < LANES; lane++)
        any |= a[lane] < b[lane];
    return any;
#endif
}

/* a < b ? then : otherwise, in each lane. */
static inline vector where_below(vector a, vector b, vector then, vector otherwise) {
    typedef __typeof__(a < b) bits;
    const bits below = a < b;
    return (vector)((below & (bits)then) | (~below & (bits)otherwise));
}
