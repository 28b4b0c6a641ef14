/* Sums of doubles without rounding. The order of the terms cannot change the result. */
#pragma once

#include "base/digits.h"

#include <math.h>

/* Digit k has the weight 2^(32 k - 1074). The digits cover every double, with 64 bits for
 * carries. */
enum { DC_SUM_DIGITS = 68 };

/* Starts zeroed. Every member is an int64_t, so carried sums merge by adding them word by word. */
typedef struct {
    int64_t digit[DC_SUM_DIGITS];
    int64_t nans, positive_infinities, negative_infinities;
    int64_t uncarried; /* terms since the last carry */
} dc_exact_sum;

/* As dc_sum_add, but the caller must propagate the carries. */
DC_INLINE void dc_sum_deposit(dc_exact_sum *sum, double term) {
    dc_unpacked parts = dc_unpack(term);
    if (isfinite(term))
        dc_digits_add(sum->digit, parts.mantissa, parts.negative, parts.place);
    else
        dc_word_add(isnan(term) ? &sum->nans
                    : term > 0  ? &sum->positive_infinities
                                : &sum->negative_infinities,
                    1);
}

void dc_sum_add(dc_exact_sum *sum, double term);

/* Brings each digit below 2^32, which leaves room to merge 2^30 sums. */
void dc_sum_carry(dc_exact_sum *sum);

void dc_sum_merge(dc_exact_sum *into, const dc_exact_sum *other);

/* The sum, rounded once to the nearest double. */
double dc_sum_value(const dc_exact_sum *sum);

/* The sum divided by `divisor`, even where the sum itself would overflow. */
double dc_sum_over(const dc_exact_sum *sum, double divisor);
