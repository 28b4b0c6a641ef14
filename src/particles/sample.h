/* A fixed sample of the bodies, and robust measures from it. It does not depend on the ranks. */
#pragma once

#include "mpi/team.h"

enum { DC_SAMPLE_SIZE = 1023 };

typedef struct {
    int64_t total, count;
    double vector[DC_SAMPLE_SIZE][3];
} dc_sample;

/* The index of pick `k` of `count`, spread evenly over `total`. */
int64_t dc_sample_index(int64_t total, int64_t count, int64_t k);

/* Start it, add each of this rank's ranges of vectors, then gather it (which is collective). */
void dc_sample_start(dc_sample *sample, int64_t total);
void dc_sample_add(dc_sample *sample, dc_range range, const double *vectors);
void dc_sample_allgather(dc_team *team, dc_sample *sample);

/* All three, for one range on each rank. */
void dc_sample_take(dc_team *team, dc_sample *sample, int64_t total, dc_range range,
                    const double *vectors);

/* The same, but only rank 0 gets the vectors, so a rank sends no more than its own. */
void dc_sample_take_at_root(dc_team *team, dc_sample *sample, int64_t total, dc_range range,
                            const double *vectors);

double dc_sample_quantile(const dc_sample *sample, int axis, double fraction);
void dc_sample_median(const dc_sample *sample, double median[3]);

/* The distance from `centre` within which `fraction` of the sample lies. */
double dc_sample_radius(const dc_sample *sample, const double centre[3], double fraction);
