#include "learn/samples.h"

#include "host/arrays/arrays.h"

/* A thread reads about so many values at once, or more to cover a block of the file. */
enum { BAND_VALUES = 1 << 16 };

enum { MOST_EXCERPT_ROWS = 2000, EXCERPT_VALUES = 1 << 20, LEAST_EXCERPT_ROWS = 16 };

/* Squares of differences, and their sums, then stay well within the range of doubles. */
#define LARGEST 1e100
#define SMALLEST 1e-100

dc_samples dc_samples_share(const dc_array *table, dc_precision precision, int ranks, int rank) {
    return (dc_samples){NULL, precision, table->rows, table->columns,
                        dc_split(table->rows, ranks, rank)};
}

static bool is_whole(dc_team *team, const dc_samples *samples) {
    return dc_team_allreduce_integer(team, DC_MIN, samples->own.count) == samples->rows;
}

static dc_status read_rows(dc_team *team, const dc_array *table, const dc_samples *samples) {
    const int64_t height =
        table->grain_rows * dc_max(1, BAND_VALUES / table->columns / table->grain_rows);
    const int64_t first = samples->own.first / height,
                  end = dc_ceil_div(dc_range_end(samples->own), height);
    int64_t failed = INT64_MAX; /* the earliest band's error is the one to tell */
    double largest = 0;
#pragma omp parallel for schedule(dynamic) reduction(max : largest) if (!table->main_thread_only)
    for (int64_t band = first; band < end; band++) {
        const dc_range rows = dc_range_overlap(samples->own, (dc_range){band * height, height});
        const dc_rows to = {dc_sample_row(samples, rows.first - samples->own.first), table->columns,
                            samples->precision};
        dc_error own = {0};
        if (dc_read_finite(table, (dc_rectangle){rows, {0, table->columns}}, to, &own))
#pragma omp critical(dc_samples_read)
            if (band < failed) {
                failed = band;
                team->error = own;
            }
        for (int64_t i = 0; to.precision == DC_DOUBLE && i < rows.count * table->columns; i++) {
            const double size = fabs(((const double *)to.reals)[i]);
            largest = size > largest ? size : largest;
        }
    }
    DC_TRY(dc_team_agree(team));
    largest = dc_team_allreduce_real(team, DC_MAX, largest);
    if (largest > LARGEST || (largest > 0 && largest < SMALLEST))
        return dc_refuse(&team->error,
                         "%s has values up to %.3g in size, and distances need that from %g to %g; "
                         "use other units",
                         table->name, largest, SMALLEST, LARGEST);
    return DC_OK;
}

dc_status dc_samples_read(const dc_learner *learner, const dc_array *table, dc_samples *samples) {
    samples->values = dc_arena_alloc(learner->arena, dc_samples_bytes(samples, samples->own.count),
                                     1, &learner->team->error);
    DC_TRY(dc_team_agree(learner->team));
    return read_rows(learner->team, table, samples);
}

dc_status dc_samples_read_all(const dc_learner *learner, const dc_array *table,
                              dc_samples *samples) {
    dc_team *team = learner->team;
    dc_samples share = dc_samples_share(table, DC_DOUBLE, team->size, team->rank);
    *samples = dc_samples_share(table, DC_DOUBLE, 1, 0);
    samples->values = dc_learner_reals(learner, table->rows * table->columns);
    DC_TRY(dc_team_agree(team));
    share.values = dc_sample_row(samples, share.own.first);
    DC_TRY(read_rows(team, table, &share));
    dc_team_allgather_in_place(team, samples->values, dc_samples_bytes(samples, table->rows));
    return DC_OK;
}

static void add_column(dc_isa isa, const dc_samples *samples, int64_t column, dc_moments *total) {
    enum { BATCH = 4096 };
    for (int64_t first = 0; first < samples->own.count; first += BATCH) {
        double values[BATCH];
        dc_moments own;
        const int64_t count = dc_min(BATCH, samples->own.count - first);
        for (int64_t i = 0; i < count; i++)
            values[i] = dc_sample_at(samples, first + i, column);
        dc_host_tile_moments(isa, &(dc_array_job){DC_DOUBLE, 1, count, values, NULL, &own});
        dc_moments_merge(total, &own);
    }
}

dc_status dc_samples_scaling(const dc_learner *learner, const dc_samples *samples, bool standardize,
                             dc_scaling *scaling) {
    enum { AT_ONCE = 64 };
    dc_team *team = learner->team;
    *scaling = (dc_scaling){dc_learner_reals(learner, samples->columns),
                            dc_learner_reals(learner, samples->columns)};
    DC_TRY(dc_team_agree(team));
    const bool whole = is_whole(team, samples);
    for (int64_t first = 0; first < samples->columns; first += AT_ONCE) {
        dc_moments moments[AT_ONCE] = {0};
        const int64_t count = dc_min(AT_ONCE, samples->columns - first);
#pragma omp parallel for if (samples->own.count > BAND_VALUES / AT_ONCE)
        for (int64_t k = 0; k < count; k++)
            add_column(learner->device->isa, samples, first + k, &moments[k]);
        if (!whole)
            dc_team_merge_moments(team, moments, count);
        for (int64_t k = 0; k < count; k++) {
            const double spread = dc_moments_stat(&moments[k], DC_STAT_SD);
            scaling->mean[first + k] = dc_moments_stat(&moments[k], DC_STAT_MEAN);
            scaling->scale[first + k] = standardize && spread > 0 ? spread : 1;
        }
    }
    return DC_OK;
}

void dc_samples_scale(const dc_samples *samples, dc_scaling scaling) {
#pragma omp parallel for if (samples->own.count * samples->columns > BAND_VALUES)
    for (int64_t row = 0; row < samples->own.count; row++) {
        double *values = dc_sample_row(samples, row);
        for (int64_t k = 0; k < samples->columns; k++)
            values[k] = (values[k] - scaling.mean[k]) / scaling.scale[k];
    }
}

void dc_samples_gather(dc_team *team, const dc_samples *samples, const int64_t *rows, int64_t count,
                       double *to) {
    for (int64_t i = 0; i < count; i++)
        for (int64_t k = 0; k < samples->columns; k++)
            to[i * samples->columns + k] =
                dc_range_holds(samples->own, rows[i])
                    ? dc_sample_at(samples, rows[i] - samples->own.first, k)
                    : 0;
    dc_team_allgather_in_place(team, to, DC_DOUBLES(count * samples->columns));
}

static int64_t excerpt_rows(int64_t columns) {
    return dc_max(LEAST_EXCERPT_ROWS, dc_min(MOST_EXCERPT_ROWS, EXCERPT_VALUES / columns));
}

int64_t dc_excerpt_bytes(int64_t columns) {
    return DC_DOUBLES(excerpt_rows(columns) * (columns + 1));
}

dc_status dc_samples_excerpt(const dc_learner *learner, const dc_samples *samples,
                             dc_excerpt_rows *excerpt) {
    const int64_t count = dc_min(samples->rows, excerpt_rows(samples->columns));
    *excerpt = (dc_excerpt_rows){
        count, samples->columns,
        dc_arena_alloc(learner->arena, count, sizeof(int64_t), &learner->team->error),
        dc_learner_reals(learner, count * samples->columns)};
    DC_TRY(dc_team_agree(learner->team));
    for (int64_t i = 0; i < count; i++)
        excerpt->rows[i] = (int64_t)((double)i * (double)samples->rows / (double)count);
    dc_samples_gather(learner->team, samples, excerpt->rows, count, excerpt->values);
    return DC_OK;
}

double dc_plain_distance2(const dc_samples *samples, int64_t row, const double *other) {
    long double sum = 0;
    for (int64_t k = 0; k < samples->columns; k++) {
        const long double gap = (long double)dc_sample_at(samples, row, k) - other[k];
        sum += gap * gap;
    }
    return (double)sum;
}
