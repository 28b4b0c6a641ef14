/* Division without a branch, so that many can be pipelined. */
#pragma once

/* Newton's method for 1 / b, then Markstein's correction. It rounds as a / b does, if b lies
 * between 2^-300 and 2^300, and a is 0 or above 2^-600. An overflow, or an infinite b, gives what
 * is not finite. */
__device__ __forceinline__ double quick_quotient(double a, double b) {
    double y;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(b));
    y = __hiloint2double(__double2hiint(y), 1);
    const double e = fma(-b, y, 1.0);
    y = fma(y, fma(e, e, e), y);
    y = fma(y, fma(-b, y, 1.0), y);
    const double rough = a * y;
    return fma(fma(-b, rough, a), y, rough);
}

/* Watches cells whose differences with their neighbours are such an a. Those of a cell above 2^-500
 * are all large enough. */
struct QuotientCheck {
    unsigned least = ~0U, most = 0; /* high words, without their signs */

    __device__ __forceinline__ void take(double cell, double result) {
        least = min(least, unsigned(__double2hiint(cell)) << 1);
        most = max(most, unsigned(__double2hiint(result)) << 1);
    }
    __device__ __forceinline__ bool has_tiny() const {
        return least < (1023U - 500) << 21;
    }
    __device__ __forceinline__ bool has_failed() const {
        return most >= 2047U << 21;
    }
};
