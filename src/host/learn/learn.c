#include "host/learn/learn.h"

#include "host/variants.h"

#include <omp.h>

/* Fewer values than this do not pay for waking the threads. */
enum { SHARED_VALUES = 1 << 16 };

DC_SIMD_LOOPS(const dc_learn_loops, learn);

DC_KERNEL(learn_columns) {
#pragma omp parallel if (job->rows * job->columns >= SHARED_VALUES)
    loops[device->isa][job->from]->columns(
        job, dc_split(job->rows, omp_get_num_threads(), omp_get_thread_num()));
}

DC_KERNEL(learn_delta) {
#pragma omp parallel for if (job->rows * job->columns >= SHARED_VALUES)
    for (int64_t i = 0; i < job->rows * job->columns; i++)
        dc_delta_step(job, i);
}

DC_KERNEL(learn_fused) {
    const int64_t parts = dc_fused_parts(job->rows),
                  count = 1 + dc_parameters_before(&job->network, job->network.layers);
#pragma omp parallel for if (parts > 16)
    for (int64_t part = 0; part < parts; part++)
        loops[device->isa][job->precision]->fused(job, dc_split(job->rows, parts, part),
                                                  job->partial + part * count);
    for (int64_t i = 0; i < count; i++) {
        job->sums[i] = 0;
        for (int64_t part = 0; part < parts; part++)
            job->sums[i] += job->partial[part * count + i];
    }
}
