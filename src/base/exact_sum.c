#include "base/exact_sum.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { LOWEST_EXPONENT = -1074, TERMS_BETWEEN_CARRIES = 1 << 30 };
#define DIGIT_MASK INT64_C(0xffffffff)

void dc_sum_add(dc_exact_sum *sum, double term) {
    if (!isfinite(term)) {
        sum->nans += isnan(term) != 0;
        sum->positive_infinities += term > 0;
        sum->negative_infinities += term < 0;
        return;
    }
    uint64_t bits;
    memcpy(&bits, &term, sizeof bits);
    int exponent = (int)(bits >> 52 & 0x7ff);
    uint64_t mantissa = (bits & ((UINT64_C(1) << 52) - 1)) | (uint64_t)(exponent > 0) << 52;
    int place = exponent - (exponent > 0), shift = place % 32;
    int64_t sign = bits >> 63 ? -1 : 1, *digit = sum->digit + place / 32;
    uint64_t upper = mantissa >> (32 - shift);
    digit[0] += sign * (int64_t)(uint32_t)(mantissa << shift);
    digit[1] += sign * (int64_t)(uint32_t)upper;
    digit[2] += sign * (int64_t)(upper >> 32);
    if (++sum->uncarried >= TERMS_BETWEEN_CARRIES)
        dc_sum_carry(sum);
}

void dc_sum_carry(dc_exact_sum *sum) {
    for (int k = 0; k + 1 < DC_SUM_DIGITS; k++) {
        sum->digit[k + 1] += sum->digit[k] >> 32;
        sum->digit[k] &= DIGIT_MASK;
    }
    sum->uncarried = 1;
}

/* The value of a carried sum that is not negative. */
static double rounded(const int64_t *digit) {
    int top = DC_SUM_DIGITS - 1;
    while (top > 0 && !digit[top])
        top--;
    int bottom = top > 2 ? top - 2 : 0;
    __extension__ unsigned __int128 head = 0;
    for (int k = top; k >= bottom; k--)
        head = head << 32 | (uint64_t)digit[k];
    /* The head has over 64 bits here, so its last one can stand for all that lies below. */
    for (int k = 0; k < bottom; k++)
        head |= digit[k] != 0;
    return ldexp((double)head, 32 * bottom + LOWEST_EXPONENT);
}

double dc_sum_value(const dc_exact_sum *sum) {
    if (sum->nans || (sum->positive_infinities && sum->negative_infinities))
        return NAN;
    if (sum->positive_infinities || sum->negative_infinities)
        return sum->positive_infinities ? INFINITY : -INFINITY;
    dc_exact_sum size = *sum;
    dc_sum_carry(&size);
    bool negative = size.digit[DC_SUM_DIGITS - 1] < 0;
    if (!negative)
        return rounded(size.digit);
    for (int k = 0; k < DC_SUM_DIGITS; k++)
        size.digit[k] = -size.digit[k];
    dc_sum_carry(&size);
    return -rounded(size.digit);
}
