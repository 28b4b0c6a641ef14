/* The kernels for learning from tables. A tile's rows follow each other without gaps. */
#pragma once

#include "backend/backend.h"
#include "backend/network.h"
#include "base/precision.h"

/* out = (in - minus) * times + plus, in double, and then its tanh if `bends`. The three have one
 * value for each column, or are NULL. With one precision, `out` may be `in`. */
typedef struct {
    int64_t rows, columns;
    dc_precision from, to;
    const void *in;
    void *out;
    const double *minus, *times, *plus;
    bool bends;
} dc_columns_job;

/* Up to the tanh. */
DC_INLINE double dc_columns_value(const dc_columns_job *job, int64_t index, int64_t column) {
    double value = dc_real_at(job->in, job->from, index);
    value = job->minus ? value - job->minus[column] : value;
    value = job->times ? value * job->times[column] : value;
    return job->plus ? value + job->plus[column] : value;
}

typedef struct dc_learn_kernels {
    void (*columns)(dc_device *device, dc_stream stream, const dc_columns_job *job);
} dc_learn_kernels;
