/* The fast path of exact sums, for the CPU and the GPU.
 *
 * Take values below 2^top, and not below 2^(top - 31). Adding and subtracting a large constant cuts
 * each into slices of 42 bits at fixed places, and up to 4096 slices from one place add up in a
 * double without rounding. A square is first split, exactly, into its rounded value and the rest.
 * Only those few slice sums go into the long accumulator, as does each value outside the window. */
#pragma once

#include "base/moments.h"

enum { DC_WINDOW_VALUES = 4096, DC_WINDOW_DEPTH = 31 };

/* Between these, no square overflows and none of its bits underflows. */
enum { DC_LOWEST_TOP = -420, DC_HIGHEST_TOP = 500 };

enum { DC_SUM_SLICES = 2, DC_FLOAT_SLICES = 5, DC_SLICES = 8 };

DC_INLINE double dc_power_of_two(int exponent) {
    return dc_double_of((uint64_t)(exponent + 1023) << 52);
}

/* The window's top exponent for a magnitude with these high 32 bits. */
DC_INLINE int dc_top_above(uint32_t high_bits) {
    int top = (int)(high_bits >> 20) - 1022;
    return top < DC_LOWEST_TOP ? DC_LOWEST_TOP : top > DC_HIGHEST_TOP ? DC_HIGHEST_TOP : top;
}

typedef struct {
    double low, high; /* the range of magnitudes that it takes, besides 0 */
    double sum_cut, square_cut[2], rest_cut[2];
} dc_window;

DC_INLINE dc_window dc_window_under(int top) {
    const double cut = 0x1.8p11, lower = 0x1p-42;
    double high = dc_power_of_two(top), square = cut * high * high, rest = square * 0x1p-54;
    dc_window window = {dc_power_of_two(top - DC_WINDOW_DEPTH),
                        high,
                        cut * high,
                        {square, square * lower},
                        {rest, rest * lower}};
    return window;
}

DC_INLINE bool dc_window_takes(const dc_window *window, double value) {
    return (fabs(value) >= window->low) & (fabs(value) < window->high);
}

DC_INLINE double dc_slice_off(double *rest, double cut) {
    double slice = (*rest + cut) - cut;
    *rest -= slice;
    return slice;
}

typedef struct {
    double part[DC_SLICES];
} dc_slices;

/* For a value that the window takes, or 0. The square of a float has no second part. */
DC_INLINE dc_slices dc_window_cut(const dc_window *window, double value, bool from_float) {
    double square = value * value, rest = from_float ? 0 : fma(value, value, -square);
    dc_slices slices = {{0}};
    slices.part[0] = dc_slice_off(&value, window->sum_cut);
    slices.part[1] = value;
    slices.part[2] = dc_slice_off(&square, window->square_cut[0]);
    slices.part[3] = dc_slice_off(&square, window->square_cut[1]);
    slices.part[4] = square;
    if (from_float)
        return slices;
    slices.part[5] = dc_slice_off(&rest, window->rest_cut[0]);
    slices.part[6] = dc_slice_off(&rest, window->rest_cut[1]);
    slices.part[7] = rest;
    return slices;
}

/* Every such slice is a multiple of 2 to this power, and a full sum of them at most 2^53 times
 * that. */
DC_INLINE int dc_slice_exponent(int top, int slice) {
    if (slice < DC_SUM_SLICES)
        return top - 41 - 42 * slice;
    return slice < DC_FLOAT_SLICES ? 2 * top - 41 - 42 * (slice - DC_SUM_SLICES)
                                   : 2 * top - 95 - 42 * (slice - DC_FLOAT_SLICES);
}

DC_INLINE void dc_deposit_slice(dc_moments *moments, int top, int slice, int64_t units) {
    const bool of_sum = slice < DC_SUM_SLICES;
    dc_digits_add(of_sum ? moments->sum.digit : moments->squares,
                  (uint64_t)(units < 0 ? -units : units), units < 0,
                  dc_slice_exponent(top, slice) - (of_sum ? 1 : 2) * DC_LOWEST_EXPONENT);
}
