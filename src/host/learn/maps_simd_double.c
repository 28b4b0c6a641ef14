#include "host/learn/maps.h"

enum { BATCH = 256 };

static void stress(const dc_stress_job *shared, int64_t point) {
    const dc_stress_job job = *shared;
    const int64_t i = job.tile.first + point;
    const double *pairs = job.pairs + point * job.points;
    double sums[DC_MOST_MAP_AXES] = {0}, misses = 0, squares = 0;
    for (int64_t first = 0; first < job.points; first += BATCH) {
        const int64_t count = dc_min(BATCH, job.points - first);
        double square[BATCH] = {0}, ratio[BATCH];
        for (int axis = 0; axis < job.axes; axis++) {
            const double *places = job.places + axis * job.points;
#pragma omp simd
            for (int64_t j = 0; j < count; j++)
                square[j] += (places[i] - places[first + j]) * (places[i] - places[first + j]);
        }
        for (int64_t j = 0; j < count; j++)
            ratio[j] = dc_wanted_distance2(&job, i, first + j, pairs[first + j]);
#pragma omp simd reduction(+ : misses, squares)
        for (int64_t j = 0; j < count; j++) {
            const double wanted = sqrt(ratio[j]), distance = sqrt(square[j]);
            misses += (wanted - distance) * (wanted - distance);
            squares += square[j];
            ratio[j] = wanted / (distance > 0 ? distance : 1);
        }
        for (int axis = 0; axis < job.axes; axis++) {
            const double *places = job.places + axis * job.points;
            double sum = 0;
#pragma omp simd reduction(+ : sum)
            for (int64_t j = 0; j < count; j++)
                sum += ratio[j] * (places[i] - places[first + j]);
            sums[axis] += sum;
        }
    }
    double *to = job.sums + point * (job.axes + DC_MAP_TOTALS);
    for (int axis = 0; axis < job.axes; axis++)
        to[axis] = sums[axis];
    to[job.axes + DC_MAP_STRESS] = misses;
    to[job.axes + DC_MAP_SQUARES] = squares;
}

/* Each lane holds one node, so the order of its terms is the same with any vectors. */
static void repulsion(const dc_repulsion_job *job, int64_t first) {
    enum { COUNT = DC_REPELLED_AT_ONCE };
    float own[2][COUNT];
    double sums[2][COUNT] = {{0}};
    for (int k = 0; k < 2 * COUNT; k++)
        own[k % 2][k / 2] =
            job->places[4 * (job->own.first + dc_min(first + k / 2, job->own.count - 1)) + k % 2];
    for (int64_t from = 0; from < job->nodes; from += DC_REPULSION_BATCH) {
        float part[2][COUNT] = {{0}};
        const float *end = job->places + 4 * dc_min(from + DC_REPULSION_BATCH, job->nodes);
        for (const float *other = job->places + 4 * from; other < end; other += 4)
#pragma omp simd
            for (int k = 0; k < COUNT; k++) {
                const float x = own[0][k] - other[0], y = own[1][k] - other[1];
                const float push = other[2] / (x * x + y * y + DC_REPULSION_SOFTENING2);
                part[0][k] += push * x;
                part[1][k] += push * y;
            }
        for (int k = 0; k < 2 * COUNT; k++)
            sums[k / COUNT][k % COUNT] += part[k / COUNT][k % COUNT];
    }
    for (int k = 0; k < 2 * dc_min(COUNT, job->own.count - first); k++)
        job->pushes[2 * first + k] = sums[k % 2][k / 2];
}

const dc_map_loops DC_SIMD_TABLE = {stress, repulsion};
