/* The CPU's BLAS and LAPACK, as a module: linked in, it would start its threads for every command.
 */
#include "host/blas.h"

#include <cblas.h>
#include <lapacke.h>
#include <stdlib.h>

/* CBLAS has no call for this, so try each library's own. Others follow OpenMP's setting. */
void openblas_set_num_threads(int threads) __attribute__((weak)); /* NOLINT: redeclared as weak */
void bli_thread_set_num_threads(int64_t threads) __attribute__((weak));

static void set_threads(int threads) {
    if (openblas_set_num_threads)
        openblas_set_num_threads(threads);
    if (bli_thread_set_num_threads)
        bli_thread_set_num_threads(threads);
}

static void multiply(const dc_array_job *job, dc_range rows, dc_range columns) {
    const int m = (int)rows.count, n = (int)columns.count, k = (int)job->depth;
    const int a_turn = job->a_transposed ? CblasTrans : CblasNoTrans,
              a_stride = job->a_stride       ? (int)job->a_stride
                         : job->a_transposed ? (int)job->rows
                                             : k;
    const int b_turn = job->b_transposed ? CblasTrans : CblasNoTrans, stride = (int)job->columns,
              b_stride = job->b_transposed ? k : stride;
    const int64_t width = dc_real_bytes(job->precision);
    const void *a = (const char *)job->a + rows.first * (job->a_transposed ? 1 : a_stride) * width;
    const void *b = (const char *)job->b + columns.first * (job->b_transposed ? k : 1) * width;
    void *out = (char *)job->out + (rows.first * stride + columns.first) * width;
    if (job->precision == DC_SINGLE)
        cblas_sgemm(CblasRowMajor, a_turn, b_turn, m, n, k, 1, a, a_stride, b, b_stride,
                    job->accumulate, out, stride);
    else if (job->upper && rows.first == columns.first && m == n)
        cblas_dsyrk(CblasRowMajor, CblasUpper, a_turn, n, k, 1, a, a_stride, job->accumulate, out,
                    stride);
    else
        cblas_dgemm(CblasRowMajor, a_turn, b_turn, m, n, k, 1, a, a_stride, b, b_stride,
                    job->accumulate, out, stride);
}

/* LAPACK counts by columns, where our upper triangle is its lower one. That saves it a copy. */
static int eigen(double *matrix, int size, int count, double *values, double *vectors) {
    lapack_int found = 0, *support = calloc(2 * (size_t)size, sizeof *support);
    lapack_int code = !support ? LAPACK_WORK_MEMORY_ERROR
                               : LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'L', size, matrix, size,
                                                0, 0, size - count + 1, size, 0, &found, values,
                                                vectors, size, support);
    free(support);
    return code ? code : count - found;
}

static int orthonormalise(double *matrix, int rows, int columns) {
    double *factors = calloc((size_t)rows, sizeof *factors);
    lapack_int code =
        !factors ? LAPACK_WORK_MEMORY_ERROR
                 : LAPACKE_dgeqrf(LAPACK_COL_MAJOR, columns, rows, matrix, columns, factors);
    if (!code)
        code = LAPACKE_dorgqr(LAPACK_COL_MAJOR, columns, rows, rows, matrix, columns, factors);
    free(factors);
    return code;
}

const dc_blas dc_module_blas = {.set_threads = set_threads,
                                .multiply = multiply,
                                .eigen = eigen,
                                .orthonormalise = orthonormalise};
