/* Compiled at run time, after a dc_card_formula and the settings of pairs/card.c.
 *
 * A thread keeps some rows of X in registers, and all threads of a block read one row of Y from
 * shared memory. Rows that are too wide for that are read where they lie, in double. */
#include "kernels/pairs/pairs.h"

constexpr dc_pair_reduction HOW = dc_pair_reduction(DC_REDUCTION);

/* With residuals, each coordinate is the sum of two floats, so a difference loses no digits. */
template <int FIELDS> struct alignas(16) Row {
    dc_number value[FIELDS + DC_RESIDUALS * DC_X_FIELDS];

    void load(const double *first) {
#pragma unroll
        for (int k = 0; k < FIELDS; k++) {
            const double whole = __ldg(first + k * DC_TILE_ROWS);
            value[k] = dc_number(whole);
            if (DC_RESIDUALS && k < DC_X_FIELDS)
                value[DC_RESIDUALS * (FIELDS + k)] = dc_number(whole - value[k]);
        }
    }
    dc_number operator[](int k) const {
        return value[k];
    }
    template <int OTHER> dc_number less(const Row<OTHER> &other, int k) const {
        const dc_number gap = value[k] - other.value[k];
        if constexpr (DC_RESIDUALS)
            return gap + (value[FIELDS + k] - other.value[OTHER + k]);
        return gap;
    }
};

struct WideRow {
    const double *first;

    void load(const double *from) {
        first = from;
    }
    double operator[](int k) const {
        return __ldg(first + k * DC_TILE_ROWS);
    }
    double less(const WideRow &other, int k) const {
        return (*this)[k] - other[k];
    }
};

#if DC_WIDE
using XRow = WideRow;
using YRow = WideRow;
#else
using XRow = Row<DC_X_FIELDS>;
using YRow = Row<DC_Y_FIELDS>;
#endif

constexpr int STAGED = sizeof(YRow) <= 96 ? DC_TILE_ROWS : DC_TILE_ROWS / 4;
constexpr int UNROLLED_FIELDS = DC_WIDE ? 4 : DC_X_FIELDS;

template <bool DISTANCE> __forceinline__ dc_number measure(const XRow &x, const YRow &y) {
    auto sum = DISTANCE ? x.less(y, 0) * x.less(y, 0) : x[0] * y[0];
#pragma unroll UNROLLED_FIELDS
    for (int k = 1; k < DC_X_FIELDS; k++)
        sum = DISTANCE ? fma(x.less(y, k), x.less(y, k), sum) : fma(x[k], y[k], sum);
    return sum;
}

/* As a dc_partial, for the terms of one tile. */
struct Tally {
    dc_number value = dc_no_terms(HOW).value, exponentials = 0;
    int row = 0;

    __forceinline__ void take(dc_number term, int from) {
        if (HOW == DC_PAIRS_SUM) {
            value += term;
        } else if (HOW == DC_PAIRS_LOGSUMEXP) {
            const dc_number ratio = term == value ? 1 : exp(-fabs(term - value));
            exponentials = term > value ? exponentials * ratio + 1 : exponentials + ratio;
            value = dc_do_MAX(value, term, 0);
        } else if (term != term || (dc_seeks_least(HOW) ? term < value : term > value)) {
            value = term;
            row = from;
        }
    }
    dc_partial partial(int64_t first_row) const {
        return {value, HOW == DC_PAIRS_LOGSUMEXP ? exponentials : double(first_row + row)};
    }
};

__forceinline__ dc_number term_of(const dc_card_formula &formula, const XRow &x, const YRow &y,
                                  int64_t x_row, int64_t y_row) {
    dc_number term;
    formula(
        [&](int place) -> dc_number {
            const int source = place % DC_PAIR_SOURCES, field = place / DC_PAIR_SOURCES;
            return source == DC_PAIR_X_FIELD   ? x[field]
                   : source == DC_PAIR_Y_FIELD ? y[field]
                   : source == DC_PAIR_X_ROW   ? x_row
                   : source == DC_PAIR_Y_ROW   ? y_row
                   : source == DC_PAIR_PRODUCT ? measure<false>(x, y)
                                               : measure<true>(x, y);
        },
        &term);
    return term;
}

#define EACH_ROW _Pragma("unroll") for (int r = 0; r < DC_ROWS; r++)

extern "C" __global__ void __launch_bounds__(DC_PAIR_THREADS)
    dc_kernel(const __grid_constant__ dc_pairs_job job) {
    __shared__ YRow staged[STAGED];
    const dc_card_formula formula(job.code.known);
    const int64_t rows = job.x.own.count;
    const auto row = [](int r) {
        return (int64_t(blockIdx.x) * DC_ROWS + r) * DC_PAIR_THREADS + threadIdx.x;
    };
    XRow x[DC_ROWS];
    dc_partial partial[DC_ROWS];
    EACH_ROW {
        x[r].load(dc_field_at(&job.x, dc_min(row(r), rows - 1), 0));
        partial[r] = job.partials[dc_min(row(r), rows - 1)];
    }
    for (int tile = blockIdx.y; tile < dc_tiles_for(job.y.own.count); tile += gridDim.y) {
        const int64_t first = int64_t(tile) * DC_TILE_ROWS;
        const int count = dc_min(DC_TILE_ROWS, job.y.own.count - first);
        Tally tally[DC_ROWS];
        for (int done = 0; done < count; done += STAGED) {
            const int part = min(STAGED, count - done);
            __syncthreads();
            for (int j = threadIdx.x; j < part; j += DC_PAIR_THREADS)
                staged[j].load(dc_field_at(&job.y, first, 0) + done + j);
            __syncthreads();
            constexpr int UNROLLED = DC_UNROLLED;
#pragma unroll UNROLLED
            for (int j = 0; j < part; j++) {
                const YRow y = staged[j];
                EACH_ROW tally[r].take(term_of(formula, x[r], y, job.x.own.first + row(r),
                                               job.y.own.first + first + done + j),
                                       done + j);
            }
        }
        EACH_ROW {
            const dc_partial found = tally[r].partial(job.y.own.first + first);
            if (!job.tile_partials)
                dc_merge_tile(HOW, &partial[r], found);
            else if (row(r) < rows)
                job.tile_partials[tile * rows + row(r)] = found;
        }
    }
    EACH_ROW if (!job.tile_partials && row(r) < rows) job.partials[row(r)] = partial[r];
}
