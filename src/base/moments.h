/* The count, exact sum, exact sum of squares and extremes of some values. */
#pragma once

#include "base/exact_sum.h"

/* Digit k has the weight 2^(32 k - 2148). */
enum { DC_SQUARE_DIGITS = 2 * DC_SUM_DIGITS + 2 };

/* Starts zeroed. The members before `highest` merge by addition, and the last two by maximum. */
typedef struct {
    dc_exact_sum sum;
    int64_t squares[DC_SQUARE_DIGITS];
    int64_t count;
    uint64_t highest, inverted_lowest; /* as from dc_key_of */
} dc_moments;

/* Keys sort as the values do, with -0 below 0, so the extremes do not depend on the input's
 * order. */
DC_INLINE uint64_t dc_key_of(double value) {
    uint64_t bits = dc_bits_of(value);
    return bits ^ ((uint64_t)((int64_t)bits >> 63) | UINT64_C(1) << 63);
}

DC_INLINE double dc_value_of_key(uint64_t key) {
    return dc_double_of(key >> 63 ? key & INT64_MAX : ~key);
}

/* Adds any one value to the two sums, but not to the count or the extremes. */
DC_INLINE void dc_moments_deposit(dc_moments *moments, double value) {
    dc_sum_deposit(&moments->sum, value);
    if (!isfinite(value))
        return;
    dc_unpacked parts = dc_unpack(value);
    __extension__ unsigned __int128 square = (unsigned __int128)parts.mantissa * parts.mantissa;
    dc_digits_add(moments->squares, (uint64_t)square, false, 2 * parts.place);
    dc_digits_add(moments->squares, (uint64_t)(square >> 64), false, 2 * parts.place + 64);
}

/* Each of the two may hold up to 2^29 values since it was last merged into. */
void dc_moments_merge(dc_moments *into, const dc_moments *other);

typedef enum { DC_STAT_SUM, DC_STAT_MEAN, DC_STAT_SD, DC_STAT_MIN, DC_STAT_MAX, DC_STATS } dc_stat;

extern const char *const dc_stat_names[DC_STATS];

/* The sum is rounded once, and the mean and sd (over n - 1) are within 2 ulp. Where NumPy gives NaN
 * or has no answer, it is NaN. */
double dc_moments_stat(const dc_moments *moments, dc_stat stat);
