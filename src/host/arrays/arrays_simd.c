/* Loops over one tile. Compiled for each instruction set and precision (host/simd.h). */
#include "base/sizes.h"
#include "host/arrays/arrays.h"
#include "host/simd.h"
#include "kernels/arrays/window.h"

/* A chunk stays in the first-level cache. Below FEW values, a window costs more than it saves. */
enum { CHUNK = 2048, FEW = 12 };

static void add(const dc_array_job *job) {
    const real *a = job->a, *b = job->b, number = (real)job->number;
    real *out = job->out;
    const int64_t count = job->rows * job->columns;
    if (b) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            out[i] = a[i] + b[i];
    } else {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            out[i] = a[i] + number;
    }
}

/* Updates the minimum and the maximum, and returns the bits of the largest magnitude. */
static uint64_t widen_extremes(const real *values, int64_t count, dc_moments *moments) {
    uint64_t highest = moments->highest, lowest = ~moments->inverted_lowest, largest = 0;
#pragma omp simd reduction(max : highest, largest) reduction(min : lowest)
    for (int64_t i = 0; i < count; i++) {
        uint64_t key = dc_key_of(values[i]), size = dc_bits_of(values[i]) & INT64_MAX;
        highest = key > highest ? key : highest;
        lowest = key < lowest ? key : lowest;
        largest = size > largest ? size : largest;
    }
    moments->highest = highest;
    moments->inverted_lowest = ~lowest;
    return largest;
}

/* Every partial sum is exact, so the compiler may take them in any order. */
static void add_chunk(const real *values, int64_t count, int top, dc_moments *moments) {
    const dc_window window = dc_window_under(top);
    double s0 = 0, s1 = 0, s2 = 0, s3 = 0, s4 = 0, s5 = 0, s6 = 0, s7 = 0, outside = 0;
#pragma omp simd reduction(+ : s0, s1, s2, s3, s4, s5, s6, s7, outside)
    for (int64_t i = 0; i < count; i++) {
        double value = values[i], taken = dc_window_takes(&window, value) ? value : 0;
        dc_slices slices = dc_window_cut(&window, taken, !DC_SIMD_DOUBLE);
        outside += taken != value ? 1.0 : 0.0;
        s0 += slices.part[0], s1 += slices.part[1], s2 += slices.part[2], s3 += slices.part[3];
        s4 += slices.part[4], s5 += slices.part[5], s6 += slices.part[6], s7 += slices.part[7];
    }
    const double sums[DC_SLICES] = {s0, s1, s2, s3, s4, s5, s6, s7};
    for (int slice = 0; slice < DC_SLICES; slice++)
        dc_deposit_slice(moments, top, slice,
                         (int64_t)(sums[slice] * dc_power_of_two(-dc_slice_exponent(top, slice))));
    for (int64_t i = 0; outside > 0 && i < count; i++)
        if (!dc_window_takes(&window, values[i]))
            dc_moments_deposit(moments, values[i]);
}

static void moments(const void *reals, int64_t count, dc_moments *moments) {
    moments->count += count;
    for (int64_t first = 0; first < count; first += CHUNK) {
        const real *values = (const real *)reals + first;
        int64_t size = dc_min(CHUNK, count - first);
        uint64_t largest = widen_extremes(values, size, moments);
        if (size >= FEW)
            add_chunk(values, size, dc_top_above((uint32_t)(largest >> 32)), moments);
        for (int64_t i = 0; size < FEW && i < size; i++)
            dc_moments_deposit(moments, values[i]);
    }
}

const dc_array_loops DC_SIMD_TABLE = {.add = add, .moments = moments};
