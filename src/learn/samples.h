/* A table's rows in the host's memory, for methods that go over them many times. */
#pragma once

#include "learn/strips.h"

typedef struct {
    void *values; /* row by row */
    dc_precision precision;
    int64_t rows, columns;
    dc_range own; /* all rows, if every rank holds them */
} dc_samples;

/* The rank's share of a table, before it has values. */
dc_samples dc_samples_share(const dc_array *table, dc_precision precision, int ranks, int rank);

static inline int64_t dc_samples_bytes(const dc_samples *samples, int64_t rows) {
    return dc_size_product(rows, samples->columns * dc_real_bytes(samples->precision));
}

/* `row` counts from the rank's first, here and in the next. */
static inline void *dc_sample_row(const dc_samples *samples, int64_t row) {
    return (char *)samples->values + dc_samples_bytes(samples, row);
}

static inline double dc_sample_at(const dc_samples *samples, int64_t row, int64_t column) {
    return dc_real_at(samples->values, samples->precision, row * samples->columns + column);
}

/* Both refuse a value that is not finite, or whose square could not be summed. The first reads the
 * share into the learner's arena. The second gives every rank all rows, in double. */
dc_status dc_samples_read(const dc_learner *learner, const dc_array *table, dc_samples *samples);
dc_status dc_samples_read_all(const dc_learner *learner, const dc_array *table,
                              dc_samples *samples);

/* A row is taken as (row - mean) / scale. */
typedef struct {
    double *mean, *scale;
} dc_scaling;

/* Each column's mean, and with `standardize` its standard deviation, or else 1. They have the same
 * bits on any number of ranks. */
dc_status dc_samples_scaling(const dc_learner *learner, const dc_samples *samples, bool standardize,
                             dc_scaling *scaling);

/* The samples must be doubles. Not collective. */
void dc_samples_scale(const dc_samples *samples, dc_scaling scaling);

/* Gives every rank these rows of the table, in double. */
void dc_samples_gather(dc_team *team, const dc_samples *samples, const int64_t *rows, int64_t count,
                       double *to);

/* Some evenly spaced rows, of which every rank has all. */
typedef struct {
    int64_t count, columns;
    int64_t *rows;
    double *values;
} dc_excerpt_rows;

dc_status dc_samples_excerpt(const dc_learner *learner, const dc_samples *samples,
                             dc_excerpt_rows *excerpt);

/* The most memory that one takes. */
int64_t dc_excerpt_bytes(int64_t columns);

/* A squared distance by a plain loop in long double, for --verify. */
double dc_plain_distance2(const dc_samples *samples, int64_t row, const double *other);
