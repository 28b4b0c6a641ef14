#include "host/fit/triangle.h"
#include "host/simd.h"
#include "kernels/fit/pass.h"

/* A product keeps so many sums, so that each need not wait for the last. */
enum { SUMS = 4, STEP = SUMS * LANES, STRIDE = DC_COLUMN_STRIDE / LANES };

#define EACH_SUM _Pragma("GCC unroll 4") for (int k = 0; k < SUMS; k++)

static double dot(const vector *a, const vector *b, int64_t vectors) {
    vector sums[SUMS];
    EACH_SUM sums[k] = splat(0);
    for (int64_t i = 0; i < vectors; i += SUMS)
        EACH_SUM sums[k] = mul_add(a[i + k], b[i + k], sums[k]);
    return lane_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static double sum(const double *values, int64_t count) {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int64_t i = 0; i < count; i++)
        total += values[i];
    return total;
}

/* Householder's reflection k joins the tile's column k with the triangle's diagonal. Unlike the
 * normal equations, this does not square the condition number. */
static void absorb(double *triangle, int width, double *tile, int64_t rows) {
    const int64_t padded = (rows + STEP - 1) / STEP * STEP, vectors = padded / LANES;
    for (int64_t k = 0; k < width && rows < padded; k++)
        memset(tile + k * DC_COLUMN_STRIDE + rows, 0, (size_t)(padded - rows) * sizeof *tile);
    for (int64_t k = 0; k < width; k++) {
        const vector *column = (vector *)tile + k * STRIDE;
        const double square = dot(column, column, vectors);
        double *row = triangle + k * width;
        if (square < DC_LEAST_SQUARE)
            continue;
        const double diagonal = -copysign(sqrt(row[k] * row[k] + square), row[k]);
        const double head = row[k] - diagonal;
        row[k] = diagonal;
        for (int64_t j = k + 1; j < width; j++) {
            vector *other = (vector *)tile + j * STRIDE;
            const double factor = (row[j] + dot(column, other, vectors) / head) / diagonal;
            row[j] += factor * head;
#pragma GCC unroll 4
            for (int64_t i = 0; i < vectors; i++)
                other[i] = mul_add(splat(factor), column[i], other[i]);
        }
    }
}

const dc_triangle_loops DC_SIMD_TABLE = {absorb, sum};
