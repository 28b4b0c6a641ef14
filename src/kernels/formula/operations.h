/* The operations of a formula.
 *
 * This text is also the start of every compiled formula, so it includes nothing of the project's.
 * Compiled and interpreted formulas therefore have the same bits. A card has functions of its own,
 * and may work in float. */
#pragma once

#include <math.h>

#ifdef __CUDACC__
#define DC_ARITHMETIC static __host__ __device__ __forceinline__
#define DC_BUILTIN(name) name
#define dc_exp exp
#define dc_log log
#define dc_log_gamma lgamma
#else
#define DC_ARITHMETIC static inline __attribute__((always_inline))
#define DC_BUILTIN(name) __builtin_##name

typedef union {
    double real;
    unsigned long long bits;
} dc_word_of_real;

/* Adding this to a small number rounds it, and leaves the integer in the lowest bits. */
#define DC_ROUNDER 0x1.8p52

/* ln 2 in two parts. The first has 32 bits, so its multiples are exact. */
#define DC_LN2_HIGH 0x1.62e42feep-1
#define DC_LN2_LOW 0x1.a39ef35793c76p-33

/* For a whole k from -1022 to 1023. */
DC_ARITHMETIC double dc_two_to(double k) {
    dc_word_of_real word = {k + (DC_ROUNDER + 1023)};
    word.bits <<= 52;
    return word.real;
}

/* exp and log are written out, since a loop that calls the C library cannot use vectors.
 * e^x = 2^k e^r with |r| <= ln 2 / 2, and Taylor's series to r^13. */
DC_ARITHMETIC double dc_exp(double x) {
    const double bounded = x < -745.2 ? 0 : x > 710 ? 710 : x;
    const double k = (bounded * 0x1.71547652b82fep0 + DC_ROUNDER) - DC_ROUNDER;
    const double r = (bounded - k * DC_LN2_HIGH) - k * DC_LN2_LOW, r2 = r * r, r4 = r2 * r2;
    const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    const double high =
        (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
    const double near = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
    /* In two factors, so that the result may overflow or be subnormal. */
    const double half = (k * 0.5 + DC_ROUNDER) - DC_ROUNDER;
    return x < -745.2 ? 0 : near * dc_two_to(half) * dc_two_to(k - half);
}

/* x = 2^k (1 + f) with 1 + f between 1/√2 and √2, and log(1 + f) = 2 atanh(s) for s = f / (2 + f).
 * The series is arranged so that its largest term, f, is exact. */
DC_ARITHMETIC double dc_log(double x) {
    const dc_word_of_real one = {1}, least = {0x1.6a09e667f3bcdp-1};
    dc_word_of_real word = {x < 0x1p-1022 ? x * 0x1p54 : x}, exponent = {0x1p52};
    word.bits += one.bits - least.bits;
    exponent.bits |= word.bits >> 52;
    word.bits = (word.bits & 0xfffffffffffffULL) + least.bits;
    const double k = exponent.real - (x < 0x1p-1022 ? 0x1p52 + 1077 : 0x1p52 + 1023);
    const double f = word.real - 1, s = f / (2 + f), z = s * s, z2 = z * z, z4 = z2 * z2;
    const double low = (2.0 / 3 + z * (2.0 / 5)) + z2 * (2.0 / 7 + z * (2.0 / 9));
    const double middle = (2.0 / 11 + z * (2.0 / 13)) + z2 * (2.0 / 15 + z * (2.0 / 17));
    const double high = (2.0 / 19 + z * (2.0 / 21)) + z2 * (2.0 / 23);
    const double tail = z * (low + z4 * (middle + z4 * high)), half_square = 0.5 * f * f;
    const double result =
        k * DC_LN2_HIGH + (f - (half_square - (s * (half_square + tail) + k * DC_LN2_LOW)));
    const double outside = x == 0 ? -(double)INFINITY : x < 0 ? (double)NAN : x;
    const double finite = x < (double)INFINITY ? result : outside;
    return x > 0 ? finite : outside;
}

DC_ARITHMETIC double dc_log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}
#endif

#ifndef DC_NUMBER
#define DC_NUMBER double
#endif
typedef DC_NUMBER dc_number;

/* With the sign of b, as in Python. */
DC_ARITHMETIC double dc_modulo(double a, double b) {
    const double rest = fmod(a, b);
    return rest == 0 ? DC_BUILTIN(copysign)(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

/* The first derivative of lgamma, or the second. Reflection and recurrence lead to x >= 16, where
 * the asymptotic series is good to rounding. */
DC_ARITHMETIC double dc_polygamma(int second, double x) {
    const double pi = 0x1.921fb54442d18p1, turn = pi * (x - DC_BUILTIN(rint)(x));
    double y = x < 0 ? 1 - x : x, sum = 0;
    while (y < 16) {
        sum += second ? 1 / (y * y) : -1 / y;
        y += 1;
    }
    const double bernoulli[] = {1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730};
    double series = 0;
    for (int k = 6; k > 0; k--)
        series = (series + bernoulli[k - 1] / (second ? 1 : 2 * k)) / (y * y);
    sum += second ? (1 + 0.5 / y + series) / y : dc_log(y) - 0.5 / y - series;
    if (x < 0)
        return second ? pi * pi / (sin(turn) * sin(turn)) - sum : sum - pi / tan(turn);
    return sum;
}

/* X(name, operands, value). CHAIN is the chain rule's product, in which 0 beats infinity: the
 * derivative of sqrt(a*x) by a is 0 at x = 0. */
// clang-format off
#define DC_OPERATIONS(X) \
    X(ADD, 2, a + b) \
    X(SUBTRACT, 2, a - b) \
    X(MULTIPLY, 2, a * b) \
    X(DIVIDE, 2, a / b) \
    X(CHAIN, 2, a == 0 ? 0 : b == 0 ? 0 : a * b) \
    X(NEGATE, 1, -a) \
    X(MODULO, 2, dc_modulo(a, b)) \
    X(POWER, 2, pow(a, b)) \
    X(LESS, 2, a < b ? 1.0 : 0.0) \
    X(AT_MOST, 2, a <= b ? 1.0 : 0.0) \
    X(EQUAL, 2, a == b ? 1.0 : 0.0) \
    X(WHERE, 3, a != 0 ? b : c) \
    X(MIN, 2, a < b ? a : a != a ? a : b) \
    X(MAX, 2, a > b ? a : a != a ? a : b) \
    X(ABS, 1, DC_BUILTIN(fabs)(a)) \
    X(SIGN, 1, a > 0 ? 1 : a < 0 ? -1 : a + 0) \
    X(FLOOR, 1, DC_BUILTIN(floor)(a)) \
    X(ROUND, 1, DC_BUILTIN(rint)(a)) \
    X(SQRT, 1, DC_BUILTIN(sqrt)(a)) \
    X(CBRT, 1, cbrt(a)) \
    X(HYPOT, 2, hypot(a, b)) \
    X(EXP, 1, dc_exp(a)) \
    X(EXPM1, 1, expm1(a)) \
    X(LOG, 1, dc_log(a)) \
    X(LOG1P, 1, log1p(a)) \
    X(LOG2, 1, log2(a)) \
    X(LOG10, 1, log10(a)) \
    X(SIN, 1, sin(a)) \
    X(COS, 1, cos(a)) \
    X(TAN, 1, tan(a)) \
    X(ASIN, 1, asin(a)) \
    X(ACOS, 1, acos(a)) \
    X(ATAN, 1, atan(a)) \
    X(ATAN2, 2, atan2(a, b)) \
    X(SINH, 1, sinh(a)) \
    X(COSH, 1, cosh(a)) \
    X(TANH, 1, tanh(a)) \
    X(ASINH, 1, asinh(a)) \
    X(ACOSH, 1, acosh(a)) \
    X(ATANH, 1, atanh(a)) \
    X(ERF, 1, erf(a)) \
    X(ERFC, 1, erfc(a)) \
    X(GAMMA, 1, tgamma(a)) \
    X(LGAMMA, 1, dc_log_gamma(a)) \
    X(DIGAMMA, 1, dc_polygamma(0, a)) \
    X(TRIGAMMA, 1, dc_polygamma(1, a))
// clang-format on

#define DC_DEFINE_OPERATION(name, operands, value)                                                 \
    DC_ARITHMETIC dc_number dc_do_##name(dc_number a, dc_number b, dc_number c) {                  \
        return value;                                                                              \
    }
DC_OPERATIONS(DC_DEFINE_OPERATION)
