/* Exact nearest rows, at the speed of a matrix product.
 *
 * A product of rounded rows bounds each squared distance from below. Only a pair whose bound could
 * enter a row's list gets its distance, from the differences in double. So no result depends on
 * how the product was rounded, or on how the rows were cut into tiles. */
#pragma once

#include "base/precision.h"
#include "base/sizes.h"
#include "device/kernel.h"

/* Rounded rows are padded with zeros to a multiple of this, both in length and in number. */
enum { DC_NEAREST_PADDING = 4 };

DC_INLINE int64_t dc_padded(int64_t count) {
    return dc_ceil_div(count, DC_NEAREST_PADDING) * DC_NEAREST_PADDING;
}

typedef struct {
    const void *values;
    dc_precision precision;
    dc_range rows;          /* in their table */
    float *rounded, *norms; /* (row - origin) * scale, and its square */
} dc_nearest_rows;

typedef struct {
    double distance2;
    int64_t row; /* of Y; -1 while the list is not full */
} dc_neighbour;

typedef struct {
    dc_nearest_rows x, y;
    int64_t columns, neighbours;
    const double *origin;
    double scale;
    bool self;  /* X is Y, and no row is its own neighbour */
    bool fresh; /* the lists hold nothing yet; else they hold earlier rows of Y */
    bool rough; /* as in dc_array_job */
    /* A card may sift the pairs by the lists' limits alone. With `fresh`, each list is then of one
     * row of this Y, as an earlier Y had it, and that gives the limit. */
    bool sifts;
    dc_neighbour *lists; /* for each row of X, the nearest first */
    float *products;     /* for a card */
    int64_t product_room;
    int64_t *measured; /* counts the pairs that got their distance */
} dc_nearest_job;

/* A product's squared distance is off by less than this share of the sum of both norms. */
DC_INLINE float dc_nearest_slack(const dc_nearest_job *job) {
    return (float)(job->columns + 16) * 0x1p-23F + (job->rough ? 0x1.04p-9F : 0);
}

/* A pair is out if (1 - slack) |y|² - 2 x·y is above this. The last term covers underflow. */
DC_INLINE float dc_nearest_limit(const dc_nearest_job *job, double distance2, float norm) {
    const double scaled = distance2 * job->scale * job->scale;
    return (float)(scaled * (1 + 0x1p-22) - (1 - dc_nearest_slack(job)) * (double)norm + 0x1p-100);
}

/* Rounds one value of `x`, or of its padding. */
DC_INLINE float dc_nearest_rounded(const dc_nearest_job *job, int64_t row, int64_t column) {
    if (row >= job->x.rows.count || column >= job->columns)
        return 0;
    const double value = dc_real_at(job->x.values, job->x.precision, row * job->columns + column);
    return (float)((value - job->origin[column]) * job->scale);
}

/* For both there must be rows. The first fills in `rounded` and `norms` of `x`. */
DC_DECLARE_KERNEL(nearest_round, dc_nearest_job);
/* The back end's `start_blas` must come first. */
DC_DECLARE_KERNEL(nearest_meet, dc_nearest_job);
