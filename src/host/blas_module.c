/* The CPU's BLAS, as a module: linked in, it would start its threads for every command. */
#include "backend/arrays.h"

#include <cblas.h>
#include <stddef.h>

/* CBLAS has no call for this, so try each library's own. Others follow OpenMP's setting. */
void openblas_set_num_threads(int threads) __attribute__((weak)); /* NOLINT: redeclared as weak */
void bli_thread_set_num_threads(int64_t threads) __attribute__((weak));

static void set_threads(int threads) {
    if (openblas_set_num_threads)
        openblas_set_num_threads(threads);
    if (bli_thread_set_num_threads)
        bli_thread_set_num_threads(threads);
}

static void multiply(const dc_array_job *job) {
    const int m = (int)job->rows, n = (int)job->columns, k = (int)job->depth;
    if (job->precision == DC_SINGLE)
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, job->a, k, job->b, n,
                    job->accumulate, job->out, n);
    else
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, job->a, k, job->b, n,
                    job->accumulate, job->out, n);
}

const dc_blas dc_module_blas = {.set_threads = set_threads, .multiply = multiply};
