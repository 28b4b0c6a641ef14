/* The mutual information of all pairs of a table's columns, over bins of equal counts.
 *
 * Every rank holds all the bins' numbers, a byte each, and finds a share of the matrix's rows. The
 * sums are integers, so the matrix is symmetric to the bit, and the same on any ranks. */
#pragma once

#include "device/staging.h"
#include "kernels/learn/information.h"
#include "learn/model.h"

/* Starts zeroed, with the first two members set. */
typedef struct {
    const dc_learner *learner;
    int bins;

    uint8_t *codes;
    int64_t *terms, *margins; /* n ln n for each count, and its sum over each column's bins */
    double unit;              /* of those */
    dc_information_job job;
    int64_t tile_rows;
    dc_twin lists, sums;
    int64_t constant; /* columns whose values all fall into one bin */
} dc_information;

dc_memory_need dc_information_need(const void *problem, int ranks);

/* Reads the learner's table, and bins it. */
dc_status dc_information_prepare(dc_information *information);

/* Up to `tile_rows` rows of the matrix, which last until the next call. Not collective: after an
 * error of the device it returns NULL. */
const double *dc_information_rows(dc_information *information, dc_range rows);

/* One entry, from the table itself by plain loops. Not collective. */
double dc_plain_information(const dc_information *information, int64_t first, int64_t second,
                            dc_error *error);
