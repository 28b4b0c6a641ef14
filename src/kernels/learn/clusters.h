/* The sums of k-means. They are integers, so they have the same bits in any order, and a row that
 * changes its cluster can be taken out again exactly. */
#pragma once

#include "base/digits.h"
#include "kernels/learn/nearest.h"

typedef struct {
    dc_nearest_rows x;
    int64_t columns;
    const double *origin;
    const double *scales; /* of each column, to the units of a sum's upper word */
    double lower_scale;   /* from those to the lower word's */
    const dc_neighbour *nearest;
    int32_t *members; /* 1 + the cluster whose sums hold each row; or 0 */
    int64_t *sums;    /* for each cluster: both words of each column, and then its count */
} dc_clusters_job;

DC_INLINE int64_t dc_cluster_words(int64_t columns) {
    return 2 * columns + 1;
}

/* Adds one column of a row to a cluster's sums, `sign` times. */
DC_INLINE void dc_cluster_add(const dc_clusters_job *job, int64_t row, int64_t column,
                              int64_t cluster, int64_t sign) {
    int64_t *sums = job->sums + cluster * dc_cluster_words(job->columns);
    const double value = dc_real_at(job->x.values, job->x.precision, row * job->columns + column);
    const double scaled = (value - job->origin[column]) * job->scales[column];
    const int64_t upper = (int64_t)scaled;
    dc_word_add(sums + column, sign * upper);
    dc_word_add(sums + job->columns + column,
                sign * (int64_t)((scaled - (double)upper) * job->lower_scale));
    if (!column)
        dc_word_add(sums + 2 * job->columns, sign);
}

/* Moves each row to the sums of its nearest centre. There must be a row. */
DC_DECLARE_KERNEL(clusters_move, dc_clusters_job);
