/* Every sum has one fixed order, so all instruction sets give the same bits. */
#include "host/pairs/pairs.h"

/* So many sums stay in registers while the columns pass. */
enum { LANES = 32 };

#define EACH_LANE _Pragma("GCC unroll 32") for (int lane = 0; lane < LANES; lane++)

/* From the differences, which lose nothing far from the origin. */
static void squared_distances(const double *x, const double *y, int64_t columns, double *to) {
    for (int first = 0; first < DC_TILE_ROWS; first += LANES) {
        double sums[LANES] = {0};
        for (int64_t at = 0; at < columns * DC_TILE_ROWS; at += DC_TILE_ROWS)
            EACH_LANE {
                const double gap = x[at] - y[at + first + lane];
                sums[lane] += gap * gap;
            }
        EACH_LANE to[first + lane] = sums[lane];
    }
}

static void products(const double *x, const double *y, int64_t columns, double *to) {
    for (int first = 0; first < DC_TILE_ROWS; first += LANES) {
        double sums[LANES] = {0};
        for (int64_t at = 0; at < columns * DC_TILE_ROWS; at += DC_TILE_ROWS)
            EACH_LANE sums[lane] += x[at] * y[at + first + lane];
        EACH_LANE to[first + lane] = sums[lane];
    }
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

/* Knuth's sum of two numbers, with its exact error. */
static void add(dc_partial *partial, double term) {
    const double sum = partial->value + term, taken = sum - partial->value;
    if (isfinite(sum))
        partial->rest += (partial->value - (sum - taken)) + (term - taken);
    partial->value = sum;
}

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
        add(partial, sum_of(terms));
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
