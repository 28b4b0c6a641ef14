/* Vectors of reals for one instruction set and one precision.
 *
 * CMake compiles a file that includes this once for each pair, with the set's flags and with
 * DC_SIMD_DOUBLE as 0 or 1. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <string.h>

#if defined(__AVX512F__) && defined(DC_SIMD_AVX512)
#define VECTOR_BYTES 64
#define INTRINSIC_WIDTH _mm512_
#elif defined(__AVX2__) && defined(DC_SIMD_AVX2)
#define VECTOR_BYTES 32
#define INTRINSIC_WIDTH _mm256_
#else
#define VECTOR_BYTES 16
#endif

#if DC_SIMD_DOUBLE
typedef double real;
#define INTRINSIC_TYPE _pd
#else
typedef float real;
#define INTRINSIC_TYPE _ps
#endif

#if VECTOR_BYTES > 16
#include <immintrin.h>
#define JOINED(width, name, type) width##name##type
#define EXPANDED(width, name, type) JOINED(width, name, type)
#define INTRINSIC(name) EXPANDED(INTRINSIC_WIDTH, name, INTRINSIC_TYPE)
#endif

typedef real vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
enum { LANES = VECTOR_BYTES / sizeof(real) };

static inline vector splat(real value) {
    return value - (vector){0};
}

/* a * b + c, fused where the instruction set can. */
static inline vector mul_add(vector a, vector b, vector c) {
#if VECTOR_BYTES > 16
    return INTRINSIC(fmadd)(a, b, c);
#else
    return a * b + c;
#endif
}

static inline vector larger(vector a, vector b) {
#if VECTOR_BYTES > 16
    return INTRINSIC(max)(a, b);
#else
    for (int lane = 0; lane < LANES; lane++)
        a[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
    return a;
#endif
}

static inline real lane_sum(vector a) {
#if VECTOR_BYTES == 64
    return INTRINSIC(reduce_add)(a);
#else
    real sum = a[0];
    for (int lane = 1; lane < LANES; lane++)
        sum += a[lane];
    return sum;
#endif
}

/* 1 / sqrt(x) to ESTIMATE_BITS bits. Not by AVX's own estimate, where Intel and AMD differ. */
#if VECTOR_BYTES == 64
#define ESTIMATE_BITS 14
#elif VECTOR_BYTES == 32 || !DC_SIMD_DOUBLE
#define ESTIMATE_BITS 23
#else
#define ESTIMATE_BITS 52
#endif

static inline vector estimate_inverse_sqrt(vector x) {
#if VECTOR_BYTES == 64
    return INTRINSIC(rsqrt14)(x);
#elif VECTOR_BYTES == 32 && DC_SIMD_DOUBLE
    return _mm256_cvtps_pd(1.0F / _mm_sqrt_ps(_mm256_cvtpd_ps(x)));
#elif VECTOR_BYTES == 32
    return 1.0F / _mm256_sqrt_ps(x);
#else
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = DC_SIMD_DOUBLE ? (real)sqrt(x[lane]) : sqrtf((float)x[lane]);
    return 1 / x;
#endif
}

typedef struct {
    vector cubed, plain; /* 1 / r^3 and 1 / r */
} inverse_distance;

/* With y near 1 / r and e = 1 - r^2 y^2, 1 / r^n is y^n (1 - e)^(-n/2): sum enough of that series.
 */
static inline __attribute__((always_inline)) inverse_distance invert(vector r2) {
    const int terms = ((DC_SIMD_DOUBLE ? 52 : 23) - 1) / ESTIMATE_BITS;
    static const real for_cubed[] = {1.5F, 1.875F, 2.1875F}, for_plain[] = {0.5F, 0.375F, 0.3125F};
    vector y = estimate_inverse_sqrt(r2), y2 = y * y, y3 = y2 * y;
    if (!terms)
        return (inverse_distance){y3, y};
    vector e = mul_add(-r2, y2, splat(1));
    vector cubed = splat(for_cubed[terms - 1]), plain = splat(for_plain[terms - 1]);
    for (int k = terms - 2; k >= 0; k--) {
        cubed = mul_add(cubed, e, splat(for_cubed[k]));
        plain = mul_add(plain, e, splat(for_plain[k]));
    }
    return (inverse_distance){mul_add(cubed, y3 * e, y3), mul_add(plain, y * e, y)};
}

static inline __attribute__((always_inline)) vector inverse_sqrt(vector x) {
    return invert(x).plain;
}

/* With 0 in that lane, whatever was there. */
static inline vector without_lane(vector a, int lane) {
    a[lane] = 0;
    return a;
}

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
