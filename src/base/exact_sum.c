#include "base/exact_sum.h"

enum { TERMS_BETWEEN_CARRIES = 1 << 30 };

void dc_sum_add(dc_exact_sum *sum, double term) {
    dc_sum_deposit(sum, term);
    if (++sum->uncarried >= TERMS_BETWEEN_CARRIES)
        dc_sum_carry(sum);
}

void dc_sum_carry(dc_exact_sum *sum) {
    dc_digits_carry(sum->digit, DC_SUM_DIGITS);
    sum->uncarried = 1;
}

void dc_sum_merge(dc_exact_sum *into, const dc_exact_sum *other) {
    for (int k = 0; k < DC_SUM_DIGITS; k++)
        into->digit[k] += other->digit[k];
    dc_sum_carry(into);
    into->nans += other->nans;
    into->positive_infinities += other->positive_infinities;
    into->negative_infinities += other->negative_infinities;
}

double dc_sum_over(const dc_exact_sum *sum, double divisor) {
    if (sum->nans || (sum->positive_infinities && sum->negative_infinities))
        return NAN;
    if (sum->positive_infinities || sum->negative_infinities)
        return sum->positive_infinities ? INFINITY : -INFINITY;
    dc_exact_sum magnitude = *sum;
    double sign = dc_digits_take_sign(magnitude.digit, DC_SUM_DIGITS) ? -1 : 1;
    int exponent;
    double head = dc_digits_round(magnitude.digit, DC_SUM_DIGITS, &exponent);
    return ldexp(sign * head / divisor, exponent + DC_LOWEST_EXPONENT);
}

double dc_sum_value(const dc_exact_sum *sum) {
    return dc_sum_over(sum, 1);
}
