#include "host/fit/triangle.h"

/* Below this, a column's squares have lost their digits. It is then as good as zero. */
#define LEAST_SQUARE 1e-290

enum { LANES = 16 };

static double dot(const double *a, const double *b, int64_t count) {
    double sums[LANES] = {0}, total = 0;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
#pragma GCC unroll 16
        for (int lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        total += a[i] * b[i];
    for (int lane = 0; lane < LANES / 2; lane++)
        total += sums[lane] + sums[lane + LANES / 2];
    return total;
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
    for (int64_t k = 0; k < width; k++) {
        const double *column = tile + k * DC_COLUMN_STRIDE, square = dot(column, column, rows);
        double *row = triangle + k * width;
        if (square < LEAST_SQUARE)
            continue;
        const double diagonal = -copysign(sqrt(row[k] * row[k] + square), row[k]);
        const double head = row[k] - diagonal;
        row[k] = diagonal;
        for (int64_t j = k + 1; j < width; j++) {
            double *other = tile + j * DC_COLUMN_STRIDE;
            const double factor = (row[j] + dot(column, other, rows) / head) / diagonal;
            row[j] += factor * head;
#pragma omp simd
            for (int64_t i = 0; i < rows; i++)
                other[i] += factor * column[i];
        }
    }
}

const dc_triangle_loops DC_SIMD_TABLE = {absorb, sum};
