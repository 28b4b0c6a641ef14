/* Every sum has one fixed order, so all instruction sets give the same bits. */
#include "host/pairs/pairs.h"
#include "host/simd.h"

/* So many sums stay in registers while the columns pass. */
enum { SUMS = 8, TILE_VECTORS = DC_TILE_ROWS / LANES };

#define EACH_SUM _Pragma("GCC unroll 8") for (int k = 0; k < SUMS; k++)

static inline __attribute__((always_inline)) void
measure(bool distances, const double *x, const vector *y, int64_t columns, vector *to) {
    for (int first = 0; first < TILE_VECTORS; first += SUMS) {
        vector sums[SUMS];
        EACH_SUM sums[k] = splat(0);
        for (int64_t column = 0; column < columns; column++) {
            const vector own = splat(x[column * DC_TILE_ROWS]),
                         *other = y + column * TILE_VECTORS + first;
            EACH_SUM sums[k] += distances ? (own - other[k]) * (own - other[k]) : own * other[k];
        }
        EACH_SUM to[first + k] = sums[k];
    }
}

/* From the differences, which lose nothing far from the origin. */
static void squared_distances(const double *x, const double *y, int64_t columns, double *to) {
    measure(true, x, (const vector *)y, columns, (vector *)to);
}

static void products(const double *x, const double *y, int64_t columns, double *to) {
    measure(false, x, (const vector *)y, columns, (vector *)to);
}

/* Joins a tile's two halves until one value is left. */
#define FOLD(name, operation)                                                                      \
    static double name(const double *terms) {                                                      \
        double half[DC_TILE_ROWS / 2];                                                             \
        const double *from = terms;                                                                \
        _Pragma("GCC unroll 8") for (int count = DC_TILE_ROWS / 2; count; count /= 2) {            \
            _Pragma("omp simd") for (int i = 0; i < count; i++) half[i] =                          \
                dc_do_##operation(from[i], from[count + i], 0);                                    \
            from = half;                                                                           \
        }                                                                                          \
        return *half;                                                                              \
    }

FOLD(sum_of, ADD)
FOLD(least_of, MIN)
FOLD(largest_of, MAX)

static void add_exponentials(dc_partial *partial, double *terms) {
    const double before = partial->value, top = dc_do_MAX(before, largest_of(terms), 0);
    partial->value = top;
    if (!isfinite(top))
        return;
#pragma omp simd
    for (int i = 0; i < DC_TILE_ROWS; i++)
        terms[i] = dc_exp(terms[i] - top);
    partial->rest = partial->rest * dc_exp(before - top) + sum_of(terms);
}

static void reduce(dc_pair_reduction how, double *terms, int64_t count, int64_t first,
                   dc_partial *partial) {
    for (int64_t i = count; i < DC_TILE_ROWS; i++)
        terms[i] = dc_no_terms(how).value;
    if (how == DC_PAIRS_SUM) {
        dc_merge_tile(how, partial, (dc_partial){sum_of(terms)});
    } else if (how == DC_PAIRS_LOGSUMEXP) {
        add_exponentials(partial, terms);
    } else {
        const double best = dc_seeks_least(how) ? least_of(terms) : largest_of(terms);
        const bool better = dc_seeks_least(how) ? best < partial->value : best > partial->value;
        int64_t row = 0;
        while (better && terms[row] != best)
            row++;
        if (better || isnan(best))
            *partial = (dc_partial){best, (double)(first + row)};
    }
}

const dc_pair_loops DC_SIMD_TABLE = {squared_distances, products, reduce};
