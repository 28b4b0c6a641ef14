/* NVRTC has no standard library. It gets this text for each header that it lacks. */
#ifndef DC_PRELUDE
#define DC_PRELUDE

using int64_t = long long;
using uint64_t = unsigned long long;
using int32_t = int;
using uint32_t = unsigned;
using uint8_t = unsigned char;
#define INT64_C(value) value##LL
#define INT64_MAX 0x7fffffffffffffffLL
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define __builtin_mul_overflow(a, b, product) (*(product) = (a) * (b), false)
#define DC_DECLARE_KERNEL(name, type)

/* For values that no comparison or rounding depends on. In single these are the card's own
 * approximations, each within two units of the last place. */
inline float dc_quick_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

inline float dc_quick_inverse(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

inline float dc_quick_sqrt(float x) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/* The method of dc_exp, without CUDA's branches. The high word of x is first bounded to 1024. */
__constant__ double dc_inverse_factorials[] = {
    1.0 / 6227020800, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320,
    1.0 / 5040,       1.0 / 720,       1.0 / 120,      1.0 / 24,      1.0 / 6};

inline double dc_quick_exp(double x) {
    const int high = __double2hiint(x), size = high & 0x7fffffff;
    x = __hiloint2double(size > 0x40900000 && size <= 0x7ff00000 ? high - size + 0x40900000 : high,
                         __double2loint(x));
    const double rounded = fma(x, 0x1.71547652b82fep0, 0x1.8p52), k = rounded - 0x1.8p52;
    const double r = fma(k, -0x1.a39ef35793c76p-33, fma(k, -0x1.62e42feep-1, x));
    double sum = dc_inverse_factorials[0];
#pragma unroll
    for (int i = 1; i < 11; i++)
        sum = fma(sum, r, dc_inverse_factorials[i]);
    sum = fma(fma(fma(sum, r, 0.5), r, 1.0), r, 1.0);
    const int power = __double2loint(rounded), half = power >> 1;
    return sum * __hiloint2double((half + 1023) << 20, 0) *
           __hiloint2double((power - half + 1023) << 20, 0);
}

#endif
