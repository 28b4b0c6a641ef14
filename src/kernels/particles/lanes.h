/* Lets one formula serve a `vector` of targets on the CPU, and a single one on the GPU.
 *
 * C includes host/simd.h first, which has the same functions for its vectors. */
#pragma once

#ifdef __CUDACC__
#define DC_ON_LANES template <class vector> static __device__ __forceinline__
#define DC_ON_REALS template <class real> static __device__ __forceinline__
#define DC_LANES(value) vector(value)
#define DC_FULLY_UNROLLED _Pragma("unroll")

DC_ON_LANES vector mul_add(vector a, vector b, vector c) {
    return fma(a, b, c);
}

DC_ON_LANES vector larger(vector a, vector b) {
    return fmax(a, b);
}

DC_ON_LANES bool any_below(vector a, vector b) {
    return a < b;
}

DC_ON_LANES vector where_below(vector a, vector b, vector then, vector otherwise) {
    return a < b ? then : otherwise;
}

static __device__ __forceinline__ float inverse_sqrt(float x) {
    return rsqrtf(x);
}

static __device__ __forceinline__ double inverse_sqrt(double x) {
    return rsqrt(x);
}
#else
#define DC_ON_LANES static inline __attribute__((always_inline))
#define DC_ON_REALS static inline
#define DC_LANES(value) splat((real)(value))
#define DC_FULLY_UNROLLED _Pragma("GCC unroll 16")
#endif
