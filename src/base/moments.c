#include "base/moments.h"

const char *const dc_stat_names[DC_STATS] = {"sum", "mean", "sd", "min", "max"};

void dc_moments_merge(dc_moments *into, const dc_moments *other) {
    dc_sum_merge(&into->sum, &other->sum);
    for (int k = 0; k < DC_SQUARE_DIGITS; k++)
        into->squares[k] += other->squares[k];
    dc_digits_carry(into->squares, DC_SQUARE_DIGITS);
    into->count += other->count;
    if (other->highest > into->highest)
        into->highest = other->highest;
    if (other->inverted_lowest > into->inverted_lowest)
        into->inverted_lowest = other->inverted_lowest;
}

/* Computes n * (sum of squares) - sum^2 in integers, so cancellation loses no digits. */
static double standard_deviation(const dc_moments *moments) {
    const dc_exact_sum *sum = &moments->sum;
    if (moments->count < 2 || sum->nans || sum->positive_infinities || sum->negative_infinities)
        return NAN;
    dc_moments carried = *moments;
    const int64_t *digit = carried.sum.digit;
    dc_digits_take_sign(carried.sum.digit, DC_SUM_DIGITS);
    dc_digits_carry(carried.squares, DC_SQUARE_DIGITS);
    int64_t spread[DC_SQUARE_DIGITS + 4] = {0};
    const uint64_t count = (uint64_t)moments->count;
    for (int k = 0; k < DC_SQUARE_DIGITS; k++)
        if (carried.squares[k]) {
            dc_digits_add(spread, (uint64_t)carried.squares[k] * (uint32_t)count, false, 32 * k);
            dc_digits_add(spread, (uint64_t)carried.squares[k] * (count >> 32), false,
                          32 * (k + 1));
        }
    for (int i = 0; i < DC_SUM_DIGITS; i++)
        for (int j = 0; digit[i] && j < DC_SUM_DIGITS; j++)
            if (digit[j])
                dc_digits_add(spread, (uint64_t)digit[i] * (uint64_t)digit[j], true, 32 * (i + j));
    dc_digits_carry(spread, DC_SQUARE_DIGITS + 4);
    int exponent;
    double head = dc_digits_round(spread, DC_SQUARE_DIGITS + 4, &exponent), n = (double)count;
    return ldexp(sqrt(head / (n * (n - 1))), exponent / 2 + DC_LOWEST_EXPONENT);
}

double dc_moments_stat(const dc_moments *moments, dc_stat stat) {
    if (stat == DC_STAT_SUM)
        return dc_sum_value(&moments->sum);
    if (!moments->count || moments->sum.nans)
        return NAN;
    if (stat == DC_STAT_MEAN)
        return dc_sum_over(&moments->sum, (double)moments->count);
    if (stat == DC_STAT_SD)
        return standard_deviation(moments);
    return dc_value_of_key(stat == DC_STAT_MAX ? moments->highest : ~moments->inverted_lowest);
}
