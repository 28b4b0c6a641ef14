/* Averages a field over coarse bins, for the live view. */
#pragma once

#include "base/brick.h"
#include "base/precision.h"
#include "device/kernel.h"

/* Of n cells along an axis, bin k of b has those from k n / b up to (k + 1) n / b. */
typedef struct {
    dc_precision precision;
    const void *field;
    int64_t cells[DC_AXES], bins[DC_AXES];    /* of the whole grid */
    dc_brick own;                             /* in the grid */
    int64_t origin[DC_AXES], extent[DC_AXES]; /* of the storage */
    double *values;                           /* for each bin: the own cells' share of its mean */
} dc_bin_job;

DC_INLINE int64_t dc_bin_count(const dc_bin_job *job) {
    return job->bins[0] * job->bins[1] * job->bins[2];
}

DC_INLINE void dc_bin_cells(const dc_bin_job *job, int64_t bin) {
    int64_t from[DC_AXES], to[DC_AXES], cells = 1, rest = bin;
    for (int axis = DC_AXES - 1; axis >= 0; axis--) {
        const dc_range own = job->own.axis[axis];
        const int64_t bins = job->bins[axis], k = rest % bins, first = k * job->cells[axis] / bins,
                      end = (k + 1) * job->cells[axis] / bins;
        from[axis] = dc_max(first, own.first) - job->origin[axis];
        to[axis] = dc_min(end, own.first + own.count) - job->origin[axis];
        cells *= end - first;
        rest /= bins;
    }
    double sum = 0;
    for (int64_t i = from[0]; i < to[0]; i++)
        for (int64_t j = from[1]; j < to[1]; j++)
            for (int64_t k = from[2]; k < to[2]; k++)
                sum += dc_real_at(job->field, job->precision,
                                  (i * job->extent[1] + j) * job->extent[2] + k);
    job->values[bin] = sum / (double)cells;
}

DC_DECLARE_KERNEL(view_bin, dc_bin_job);
