#include "pairs/pairs.h"

enum { SAMPLES = 16 };

/* Of the sum of the terms' magnitudes, or of the largest for an extreme. */
#define LIMIT 1e-10
#define SINGLE_LIMIT 1e-5

static double value_of(const dc_pairs *pairs, int place, const double *x, int64_t x_row,
                       int64_t row) {
    const int source = place % DC_PAIR_SOURCES, field = place / DC_PAIR_SOURCES;
    if (source == DC_PAIR_X_FIELD)
        return x[field];
    if (source == DC_PAIR_Y_FIELD)
        return *dc_field_at(&pairs->y, row, field);
    if (source == DC_PAIR_X_ROW || source == DC_PAIR_Y_ROW)
        return (double)(source == DC_PAIR_X_ROW ? x_row : pairs->y.own.first + row);
    double sum = 0;
    for (int64_t k = 0; k < pairs->x.fields; k++) {
        const double y = *dc_field_at(&pairs->y, row, k);
        sum += source == DC_PAIR_PRODUCT ? x[k] * y : (x[k] - y) * (x[k] - y);
    }
    return sum;
}

/* The error of what was `found` for a row of X, whose values are `x`. */
static double error_of(dc_team *team, const dc_pairs *pairs, const double *x, int64_t x_row,
                       double found, double *values) {
    const dc_pair_reduction how = pairs->reduction;
    const double sign = dc_seeks_least(how) ? -1 : 1;
    double symbols[DC_MOST_SYMBOLS], best = -INFINITY, chosen = 0;
    long double sum = 0, size = 0;
    int64_t nans = 0;
    memcpy(symbols, pairs->graph.numbers, sizeof symbols);
    for (int64_t row = 0; row < pairs->y.own.count; row++) {
        for (int i = 0; i < pairs->graph.symbol_count; i++)
            if (pairs->graph.places[i] >= 0)
                symbols[i] = value_of(pairs, pairs->graph.places[i], x, x_row, row);
        dc_evaluate_plainly(&pairs->graph, pairs->root + 1, symbols, values);
        const double term = values[pairs->root];
        sum += how == DC_PAIRS_LOGSUMEXP ? exp(term - found) : term;
        size += isfinite(term) ? fabs(term) : 0;
        best = fmax(best, sign * term);
        chosen += (double)(pairs->y.own.first + row) == found ? term : 0;
        nans += isnan(term) != 0;
    }
    enum { SUM, SIZE, CHOSEN, NANS };
    double totals[] = {(double)sum, (double)size, chosen, (double)nans};
    dc_team_allreduce_reals(team, DC_SUM, totals, DC_COUNT(totals));
    best = sign * dc_team_allreduce_real(team, DC_MAX, best);
    if (dc_gives_rows(how))
        found = found < 0 ? NAN : totals[CHOSEN];
    double right = how == DC_PAIRS_SUM ? totals[SUM] : best;
    double scale = how == DC_PAIRS_SUM ? totals[SIZE] : totals[SIZE] / (double)pairs->y_rows;
    if (how == DC_PAIRS_LOGSUMEXP && isfinite(best)) {
        right = found + log(totals[SUM]);
        scale = 1 + fabs(best);
    }
    if (totals[NANS] > 0 || (how == DC_PAIRS_SUM && isnan(right)))
        return isnan(found) ? 0 : INFINITY;
    const double error = found == right ? 0 : fabs(found - right) / fmax(scale, 0x1p-1000);
    return isnan(error) ? INFINITY : error;
}

dc_array_check dc_pairs_verify(dc_team *team, const dc_pairs *pairs, const dc_array *result) {
    dc_array_check check = {dc_min(SAMPLES, pairs->x_rows), 0,
                            pairs->single ? SINGLE_LIMIT : LIMIT};
    DC_SCOPED_ARENA(arena);
    double *values = dc_arena_alloc(&arena, pairs->root + 1, sizeof *values, &team->error);
    double *x = dc_arena_alloc(&arena, pairs->x.fields, sizeof *x, &team->error);
    for (int64_t i = 0; i < check.samples; i++) {
        const int64_t row = dc_range_end(dc_split(pairs->x_rows, check.samples, i)) - 1;
        double found = NAN;
        dc_read_doubles((dc_view){result}, (dc_rectangle){{row, 1}, {0, 1}}, &found, &team->error);
        if (dc_team_agree(team) || !x)
            break;
        for (int64_t k = 0; k < pairs->x.fields; k++)
            x[k] = dc_range_holds(pairs->x.own, row)
                       ? *dc_field_at(&pairs->x, row - pairs->x.own.first, k)
                       : 0;
        dc_team_allgather_in_place(team, x, pairs->x.fields * (int64_t)sizeof *x);
        check.largest = fmax(check.largest, error_of(team, pairs, x, row, found, values));
    }
    return check;
}
