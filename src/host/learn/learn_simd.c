/* The learning loops, compiled once for each instruction set and precision. */
#include "host/learn/learn.h"

#include "base/exact_sum.h"

#include <string.h>

#if DC_SIMD_DOUBLE
typedef double real;
#else
typedef float real;
#endif

enum { STRETCH = 256, LANES = 128 };

/* tanh from e^2x - 1, without a call or a branch, so that loops over it are vectorised. */
static inline double fast_tanh(double x, int terms) {
    static const double inverse_factorial[] = {1,
                                               1. / 2,
                                               1. / 6,
                                               1. / 24,
                                               1. / 120,
                                               1. / 720,
                                               1. / 5040,
                                               1. / 40320,
                                               1. / 362880,
                                               1. / 3628800,
                                               1. / 39916800,
                                               1. / 479001600,
                                               1. / 6227020800};
    const double twice = x > 20 ? 40 : x < -20 ? -40 : 2 * x;
    const double shifted = twice * M_LOG2E + 0x1.8p52; /* its low bits are the nearest integer */
    const double rest = twice - (shifted - 0x1.8p52) * M_LN2;
    const double power = dc_double_of((dc_bits_of(shifted) + 1023) << 52);
    double series = 0;
#pragma GCC unroll 13
    for (int k = terms - 1; k >= 0; k--)
        series = (series + inverse_factorial[k]) * rest;
    const double grown = power * series + (power - 1);
    return grown / (grown + 2);
}

enum { DOUBLE_TERMS = 13, REAL_TERMS = DC_SIMD_DOUBLE ? DOUBLE_TERMS : 7 };

/* Each part of dc_columns_value is a loop of its own, so that all are vectorised. */
static void map_stretch(const dc_columns_job *job, int64_t index, int64_t column, int64_t count) {
    double value[STRETCH];
    for (int64_t i = 0; i < count; i++)
        value[i] = ((const real *)job->in)[index + i];
    for (int64_t i = 0; job->minus && i < count; i++)
        value[i] -= job->minus[column + i];
    for (int64_t i = 0; job->times && i < count; i++)
        value[i] *= job->times[column + i];
    for (int64_t i = 0; job->plus && i < count; i++)
        value[i] += job->plus[column + i];
    for (int64_t i = 0; job->with_tanh && i < count; i++)
        value[i] = fast_tanh(value[i], DOUBLE_TERMS);
    if (job->to == DC_DOUBLE)
        memcpy((double *)job->out + index, value, (size_t)count * sizeof *value);
    else
        for (int64_t i = 0; i < count; i++)
            ((float *)job->out)[index + i] = (float)value[i];
}

static void columns(const dc_columns_job *job, dc_range rows) {
    for (int64_t row = rows.first; row < dc_range_end(rows); row++)
        for (int64_t column = 0; column < job->columns; column += STRETCH)
            map_stretch(job, row * job->columns + column, column,
                        dc_min(STRETCH, job->columns - column));
}

/* One unit's value for each row of a block. */
typedef real lanes[LANES];

static void forward(const dc_fused_job *job, int layer, lanes *values) {
    const dc_network *network = &job->network;
    const int64_t inputs = network->width[layer], outputs = network->width[layer + 1];
    const double *weights = job->weights + dc_parameters_before(network, layer);
    lanes *in = values + dc_units_before(network, layer), *out = in + inputs;
    for (int64_t o = 0; o < outputs; o++) {
        for (int r = 0; r < LANES; r++)
            out[o][r] = (real)weights[inputs * outputs + o];
        for (int64_t i = 0; i < inputs; i++) {
            const real weight = (real)weights[o * inputs + i];
#pragma omp simd
            for (int r = 0; r < LANES; r++)
                out[o][r] += weight * in[i][r];
        }
        if (dc_layer_has_tanh(network, layer))
            for (int r = 0; r < LANES; r++)
                out[o][r] = (real)fast_tanh(out[o][r], REAL_TERMS);
    }
}

static void backward(const dc_fused_job *job, int layer, lanes *values, lanes *deltas,
                     double *gradient) {
    const dc_network *network = &job->network;
    const int64_t inputs = network->width[layer], outputs = network->width[layer + 1];
    const int64_t first = dc_parameters_before(network, layer),
                  unit = dc_units_before(network, layer);
    lanes *in = values + unit, *below = deltas + unit, *above = below + inputs;
    memset(below, 0, (size_t)inputs * sizeof *below);
    for (int64_t o = 0; o < outputs; o++) {
        real bias = 0;
        if (dc_layer_has_tanh(network, layer))
            for (int r = 0; r < LANES; r++)
                above[o][r] *= 1 - in[inputs + o][r] * in[inputs + o][r];
#pragma omp simd reduction(+ : bias)
        for (int r = 0; r < LANES; r++)
            bias += above[o][r];
        gradient[first + inputs * outputs + o] += bias;
        for (int64_t i = 0; i < inputs; i++) {
            const real weight = (real)job->weights[first + o * inputs + i];
            real sum = 0;
#pragma omp simd reduction(+ : sum)
            for (int r = 0; r < LANES; r++) {
                sum += above[o][r] * in[i][r];
                below[i][r] += weight * above[o][r];
            }
            gradient[first + o * inputs + i] += sum;
        }
    }
}

/* Lanes beyond the last row get a delta of 0, so they add nothing. */
static void fused(const dc_fused_job *job, dc_range rows, double *sums) {
    const dc_network *network = &job->network;
    const int64_t width = network->width[0], last = dc_units_before(network, network->layers);
    _Alignas(64) lanes values[DC_FUSED_UNITS] = {{0}}, deltas[DC_FUSED_UNITS] = {{0}};
    memset(sums, 0, (size_t)(1 + dc_parameters_before(network, network->layers)) * sizeof *sums);
    for (int64_t top = rows.first; top < dc_range_end(rows); top += LANES) {
        const int count = (int)dc_min(LANES, dc_range_end(rows) - top);
        for (int64_t c = 0; c < width; c++)
            for (int r = 0; r < count; r++)
                values[c][r] = ((const real *)job->table)[(top + r) * width + c];
        for (int layer = 0; layer < network->layers; layer++)
            forward(job, layer, values);
        for (int64_t c = 0; c < width; c++) {
            const real column_weights = (real)job->column_weights[c];
            real squares = 0;
#pragma omp simd reduction(+ : squares)
            for (int r = 0; r < LANES; r++) {
                const real residual = r < count ? values[last + c][r] - values[c][r] : 0;
                deltas[last + c][r] = 2 * column_weights * residual;
                squares += residual * residual;
            }
            sums[0] += job->column_weights[c] * squares;
        }
        for (int layer = network->layers - 1; layer >= 0; layer--)
            backward(job, layer, values, deltas, sums + 1);
    }
}

const dc_learn_loops DC_SIMD_TABLE = {.columns = columns, .fused = fused};
