/* The kernels for learning from tables. A tile's rows follow each other without gaps. */
#pragma once

#include "base/precision.h"
#include "device/kernel.h"
#include "kernels/learn/network.h"

/* out = (in - minus) * times + plus, in double, and then its tanh if `with_tanh`. The three have
 * one value for each column, or are NULL. If the precisions are equal, `out` may be `in`. */
typedef struct {
    int64_t rows, columns;
    dc_precision from, to;
    const void *in;
    void *out;
    const double *minus, *times, *plus;
    bool with_tanh;
} dc_columns_job;

/* The value before the tanh. */
DC_INLINE double dc_columns_value(const dc_columns_job *job, int64_t index, int64_t column) {
    double value = dc_real_at(job->in, job->from, index);
    value = job->minus ? value - job->minus[column] : value;
    value = job->times ? value * job->times[column] : value;
    return job->plus ? value + job->plus[column] : value;
}

/* A network's weighted squared error on some rows, and its gradient, in one pass. */
typedef struct {
    dc_network network;     /* for which dc_can_fuse holds */
    dc_precision precision; /* of the rows, and of the arithmetic within a block of them */
    int64_t rows;
    const void *table;
    const double *weights, *column_weights; /* of the network, and of each column's error */
    double *partial;                        /* scratch: DC_FUSED_PARTS times the sums */
    double *sums;                           /* the error, and then its derivative by each weight */
} dc_fused_job;

/* So that a block's activations and their derivatives fit 48 KiB of shared memory. */
enum { DC_FUSED_UNITS = 40, DC_FUSED_PARAMETERS = 512, DC_FUSED_PARTS = 1024 };

DC_INLINE bool dc_can_fuse(const dc_network *network) {
    return dc_units_before(network, network->layers + 1) <= DC_FUSED_UNITS &&
           dc_parameters_before(network, network->layers) <= DC_FUSED_PARAMETERS;
}

DC_INLINE int64_t dc_fused_parts(int64_t rows) {
    return dc_min(DC_FUSED_PARTS, dc_ceil_div(rows, 256));
}

/* One elementwise step of backpropagation in a larger network. At the output layer, `wanted` is
 * set: `deltas` gets the error's derivatives, and `values` the errors. At other layers it
 * multiplies `deltas` by the derivative of tanh. */
typedef struct {
    int64_t rows, columns;
    double *values, *deltas;
    const double *wanted, *column_weights;
} dc_delta_job;

DC_INLINE void dc_delta_step(const dc_delta_job *job, int64_t index) {
    const double value = job->values[index];
    if (!job->wanted) {
        job->deltas[index] *= 1 - value * value;
        return;
    }
    const double residual = value - job->wanted[index],
                 weighted = job->column_weights[index % job->columns] * residual;
    job->deltas[index] = 2 * weighted;
    job->values[index] = weighted * residual;
}

DC_DECLARE_KERNEL(learn_columns, dc_columns_job);
DC_DECLARE_KERNEL(learn_delta, dc_delta_job);
DC_DECLARE_KERNEL(learn_fused, dc_fused_job);
