#include "host/learn/learn.h"

#include <omp.h>

/* Fewer do not pay for waking the threads. */
enum { SHARED_VALUES = 1 << 16 };

static const dc_learn_loops *const loops[DC_ISAS][2] = {
    [DC_ISA_PORTABLE] = {&dc_learn_portable_single, &dc_learn_portable_double},
#ifdef __x86_64__
    [DC_ISA_AVX2] = {&dc_learn_avx2_single, &dc_learn_avx2_double},
    [DC_ISA_AVX512] = {&dc_learn_avx512_single, &dc_learn_avx512_double},
#endif
};

static void columns(dc_device *device, dc_stream stream, const dc_columns_job *job) {
#pragma omp parallel if (job->rows * job->columns >= SHARED_VALUES)
    loops[device->isa][job->from]->columns(
        job, dc_split(job->rows, omp_get_num_threads(), omp_get_thread_num()));
}

static void slope(dc_device *device, dc_stream stream, const dc_slope_job *job) {
#pragma omp parallel for if (job->rows * job->columns >= SHARED_VALUES)
    for (int64_t i = 0; i < job->rows * job->columns; i++)
        dc_slope_step(job, i);
}

static void fused(dc_device *device, dc_stream stream, const dc_fused_job *job) {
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

const dc_learn_kernels dc_host_learn = {.columns = columns, .slope = slope, .fused = fused};
