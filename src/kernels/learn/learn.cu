/* The learning kernels that give each value a thread. */
#include "kernels/items.cuh"
#include "kernels/learn/learn.h"

static __device__ void map_column(const dc_columns_job *job, int64_t index) {
    const double value = dc_columns_value(job, index, index % job->columns);
    dc_real_set(job->out, job->to, index, job->with_tanh ? tanh(value) : value);
}

DC_ITEM_KERNEL(learn_columns, job->columns * job->rows, map_column)
DC_ITEM_KERNEL(learn_delta, job->columns * job->rows, dc_delta_step)
