/* NVRTC has no standard library. It gets this text for each header that it lacks. */
#ifndef DC_PRELUDE
#define DC_PRELUDE

using int64_t = long long;
#define INT64_C(value) value##LL
#define INT64_MAX 0x7fffffffffffffffLL
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define __builtin_mul_overflow(a, b, product) (*(product) = (a) * (b), false)
#define DC_DECLARE_KERNEL(name, type)

/* Single precision takes the card's own approximations, each within two units of the last place. */
inline float dc_quick_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

inline float dc_quick_inverse(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

#endif
