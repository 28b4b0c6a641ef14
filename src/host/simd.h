/* Vectors of reals for one instruction set and one precision.
 *
 * CMake compiles a file that includes this once for each pair, with the set's flags and with
 * DC_SIMD_DOUBLE as 0 or 1. */
#pragma once

#include <math.h>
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
