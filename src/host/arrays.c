#include "host/arrays.h"

#include "backend/choice.h"
#include "base/block.h"

static const dc_array_loops *const loops[DC_ISAS][2] = {
    [DC_ISA_PORTABLE] = {&dc_arrays_portable_single, &dc_arrays_portable_double},
#ifdef __x86_64__
    [DC_ISA_AVX2] = {&dc_arrays_avx2_single, &dc_arrays_avx2_double},
    [DC_ISA_AVX512] = {&dc_arrays_avx512_single, &dc_arrays_avx512_double},
#endif
};

static void copy(dc_device *device, dc_stream stream, const dc_array_job *job) {
    memcpy(job->out, job->a, (size_t)(job->rows * job->columns * dc_real_bytes(job->precision)));
}

static void add(dc_device *device, dc_stream stream, const dc_array_job *job) {
    loops[device->isa][job->precision]->add(job);
}

static void transpose(dc_device *device, dc_stream stream, const dc_array_job *job) {
    dc_rows_transpose((dc_rows){job->out, job->rows, job->precision},
                      (dc_rows){(void *)job->a, job->columns, job->precision}, job->rows,
                      job->columns);
}

static void moments(dc_device *device, dc_stream stream, const dc_array_job *job) {
    memset(job->out, 0, sizeof(dc_moments));
    loops[device->isa][job->precision]->moments(job->a, job->rows * job->columns, job->out);
}

static void start_blas(dc_device *device, int threads) {
    const dc_blas *blas = dc_load_module("libdistcompute_blas.so", DC_BLAS_SYMBOL, &device->error);
    device->blas = blas;
    if (blas)
        blas->set_threads(threads);
}

static void multiply(dc_device *device, dc_stream stream, const dc_array_job *job) {
    ((const dc_blas *)device->blas)->multiply(job);
}

const dc_array_kernels dc_host_arrays = {.copy = copy,
                                         .add = add,
                                         .transpose = transpose,
                                         .moments = moments,
                                         .start_blas = start_blas,
                                         .multiply = multiply};
