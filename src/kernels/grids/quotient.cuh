/* Division without a branch, so that many can be pipelined. */
#pragma once

/* Newton's method for 1 / b, then Markstein's correction, which rounds as a / b does. Near the ends
 * of the range it would not, and returns NaN. */
__device__ __forceinline__ double fast_quotient(double a, double b) {
    double y;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(b));
    y = __hiloint2double(__double2hiint(y), 1);
    const double e = fma(-b, y, 1.0);
    y = fma(y, fma(e, e, e), y);
    y = fma(y, fma(-b, y, 1.0), y);
    const double rough = a * y, q = fma(fma(-b, rough, a), y, rough);
    /* As floats, the high words keep their order, and are not finite from 2^1017 on. */
    const auto high = [](double value) { return fabsf(__int_as_float(__double2hiint(value))); };
    const bool sure = fmaf(0, high(b), fminf(high(a), high(q))) >= 0x1p-100F && high(q) < INFINITY;
    return __hiloint2double(sure || a == 0 ? __double2hiint(q) : -1, __double2loint(q));
}

__device__ __forceinline__ float fast_quotient(float a, float b) {
    return a / b;
}
