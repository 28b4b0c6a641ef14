/* The joint counts of some columns with all columns.
 *
 * The first column's rows come bin by bin, so a pair needs one counter for each bin of the second.
 */
#pragma once

#include "base/sizes.h"
#include "device/kernel.h"

enum { DC_MOST_BINS = 256 };

typedef struct {
    int64_t rows, columns;
    int bins;
    const uint8_t *codes; /* each value's bin, row by row */
    const int64_t *terms; /* n ln n in fixed point, for each count n */
    int64_t firsts;       /* the first columns of the pairs */
    const int32_t
        *lists;    /* for each of those: where each bin's rows end, and then its rows by bin */
    int64_t *sums; /* of the terms of each pair's counts */
} dc_information_job;

DC_INLINE int64_t dc_bin_list_length(const dc_information_job *job) {
    return job->bins + job->rows;
}

/* There must be from 1 to 65,535 first columns. */
DC_DECLARE_KERNEL(information_sums, dc_information_job);
