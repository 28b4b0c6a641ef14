#include "host/learn/nearest.h"

/* So many bounds are tested at once. */
enum { BATCH = 64 };

/* In eight sums side by side, and without fused operations: any instruction set gives these bits.
 */
static inline __attribute__((always_inline)) double distance2_in(const dc_nearest_job *job,
                                                                 int64_t row, int64_t other,
                                                                 dc_precision of_x,
                                                                 dc_precision of_y) {
    enum { SUMS = 8 };
    const int64_t x = row * job->columns, y = other * job->columns;
    double sums[SUMS] = {0}, sum = 0;
    int64_t column = 0;
    for (; column + SUMS <= job->columns; column += SUMS)
#pragma omp simd
        for (int k = 0; k < SUMS; k++) {
            const double gap = dc_real_at(job->x.values, of_x, x + column + k) -
                               dc_real_at(job->y.values, of_y, y + column + k);
            sums[k] += gap * gap;
        }
    for (; column < job->columns; column++) {
        const double gap = dc_real_at(job->x.values, of_x, x + column) -
                           dc_real_at(job->y.values, of_y, y + column);
        sum += gap * gap;
    }
    return sum + (((sums[0] + sums[4]) + (sums[2] + sums[6])) +
                  ((sums[1] + sums[5]) + (sums[3] + sums[7])));
}

static double distance2(const dc_nearest_job *job, int64_t row, int64_t other) {
    if (job->x.precision == DC_SINGLE)
        return job->y.precision == DC_SINGLE ? distance2_in(job, row, other, DC_SINGLE, DC_SINGLE)
                                             : distance2_in(job, row, other, DC_SINGLE, DC_DOUBLE);
    return job->y.precision == DC_SINGLE ? distance2_in(job, row, other, DC_DOUBLE, DC_SINGLE)
                                         : distance2_in(job, row, other, DC_DOUBLE, DC_DOUBLE);
}

/* Rows come in their order, so ties stay behind. */
static void insert(dc_neighbour *list, int64_t count, dc_neighbour found) {
    int64_t place = count - 1;
    for (; place && list[place - 1].distance2 > found.distance2; place--)
        list[place] = list[place - 1];
    list[place] = found;
}

static int64_t scan(const dc_nearest_job *job, int64_t row, dc_range others, float *products) {
    dc_neighbour *list = job->lists + row * job->neighbours, *last = list + job->neighbours - 1;
    const float slack = dc_nearest_slack(job), norm = job->x.norms[row],
                *norms = job->y.norms + others.first;
    float limit = dc_nearest_limit(job, last->distance2, norm), least_upper = INFINITY;
    if (job->neighbours == 1 && !job->self) {
#pragma omp simd reduction(min : least_upper)
        for (int64_t i = 0; i < others.count; i++) {
            const float upper = (1 + slack) * norms[i] - 2 * products[i];
            least_upper = upper < least_upper ? upper : least_upper;
        }
        limit = fminf(limit, least_upper + 2 * slack * norm + 0x1p-100F);
    }
    int64_t measured = 0;
    for (int64_t first = 0; first < others.count; first += BATCH) {
        const int64_t end = dc_min(first + BATCH, others.count);
        int near = 0;
#pragma omp simd reduction(| : near)
        for (int64_t i = first; i < end; i++)
            near |= (products[i] = (1 - slack) * norms[i] - 2 * products[i]) <= limit;
        for (int64_t i = first; near && i < end; i++) {
            const int64_t other = job->y.rows.first + others.first + i;
            if (products[i] > limit || (job->self && other == job->x.rows.first + row))
                continue;
            measured++;
            const double found = distance2(job, row, others.first + i);
            if (found < last->distance2)
                insert(list, job->neighbours, (dc_neighbour){found, other});
            limit = fminf(limit, dc_nearest_limit(job, last->distance2, norm));
        }
    }
    return measured;
}

const dc_nearest_loops DC_SIMD_TABLE = {scan};
