#include "particles/sample.h"

#include "base/quantile.h"

#include <math.h>
#include <string.h>

int64_t dc_sample_index(int64_t total, int64_t count, int64_t k) {
    return (2 * k + 1) * total / (2 * count);
}

void dc_sample_start(dc_sample *sample, int64_t total) {
    sample->total = total;
    sample->count = dc_min(total, DC_SAMPLE_SIZE);
    memset(sample->vector, 0, (size_t)sample->count * sizeof sample->vector[0]);
}

void dc_sample_add(dc_sample *sample, dc_range range, const double *vectors) {
    for (int64_t k = 0; k < sample->count; k++) {
        int64_t index = dc_sample_index(sample->total, sample->count, k);
        if (dc_range_holds(range, index))
            memcpy(sample->vector[k], vectors + 3 * (index - range.first),
                   sizeof sample->vector[k]);
    }
}

void dc_sample_allgather(dc_team *team, dc_sample *sample) {
    dc_team_allgather_in_place(team, sample->vector,
                               sample->count * (int64_t)sizeof sample->vector[0]);
}

void dc_sample_take(dc_team *team, dc_sample *sample, int64_t total, dc_range range,
                    const double *vectors) {
    dc_sample_start(sample, total);
    dc_sample_add(sample, range, vectors);
    dc_sample_allgather(team, sample);
}

void dc_sample_take_at_root(dc_team *team, dc_sample *sample, int64_t total, dc_range range,
                            const double *vectors) {
    dc_sample own;
    dc_sample_start(&own, total);
    dc_sample_add(&own, range, vectors);
    dc_range picks = {0};
    for (int64_t k = 0; k < own.count; k++) {
        const int64_t index = dc_sample_index(total, own.count, k);
        picks.first += index < range.first;
        picks.count += dc_range_holds(range, index);
    }
    dc_sample_start(sample, total);
    dc_team_repartition(team, sizeof own.vector[0], own.vector + picks.first, picks, sample->vector,
                        (dc_range){0, team->rank ? 0 : sample->count});
}

double dc_sample_quantile(const dc_sample *sample, int axis, double fraction) {
    double values[DC_SAMPLE_SIZE];
    for (int64_t k = 0; k < sample->count; k++)
        values[k] = sample->vector[k][axis];
    return dc_quantile(values, sample->count, fraction);
}

void dc_sample_median(const dc_sample *sample, double median[3]) {
    for (int axis = 0; axis < 3; axis++)
        median[axis] = dc_sample_quantile(sample, axis, 0.5);
}

double dc_sample_radius(const dc_sample *sample, const double centre[3], double fraction) {
    double radii[DC_SAMPLE_SIZE];
    for (int64_t k = 0; k < sample->count; k++) {
        const double *vector = sample->vector[k];
        radii[k] =
            hypot(hypot(vector[0] - centre[0], vector[1] - centre[1]), vector[2] - centre[2]);
    }
    return dc_quantile(radii, sample->count, fraction);
}
