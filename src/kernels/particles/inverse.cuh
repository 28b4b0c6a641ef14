/* Inverse distances for the pair kernels. */
#pragma once

template <class T> struct Inverse { T cubed, plain; /* 1 / r^3 and 1 / r */ };

__device__ __forceinline__ Inverse<float> invert(float r2) {
    float y = rsqrtf(r2);
    return {y * y * y, y};
}

/* With y near 1 / r and e = 1 - r^2 y^2, 1 / r^n is y^n (1 - e)^(-n/2). Here e^3 is below 2^-57. */
__device__ __forceinline__ Inverse<double> invert(double r2) {
    double y;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(r2));
    double y2 = y * y, e = fma(-r2, y2, 1.0), y3 = y2 * y;
    return {fma(fma(1.875, e, 1.5), y3 * e, y3), fma(fma(0.375, e, 0.5), y * e, y)};
}
