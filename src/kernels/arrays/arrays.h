/* The kernels on tiles of arrays. A tile's rows follow each other without gaps. */
#pragma once

#include "base/moments.h"
#include "base/precision.h"
#include "base/sizes.h"
#include "device/backend.h"

/* `a` has `rows` by `columns` reals, but in a product. */
typedef struct {
    dc_precision precision;
    int64_t rows, columns;
    const void *a, *b;
    void *out;
    double number;           /* for `add`, where `b` is NULL */
    int64_t depth;           /* for `multiply`: the columns of `a`, and the rows of `b` */
    bool accumulate;         /* for `multiply`: adds to `out` */
    bool a_turned, b_turned; /* for `multiply`: what is stored is the transpose */
    bool upper; /* for `multiply` of `a` and its transpose: the lower triangle may be left out */
} dc_array_job;

enum { DC_OPENMP_THREADS = 0 };

typedef void (*dc_array_kernel)(dc_device *device, dc_stream stream, const dc_array_job *job);

/* The CPU's run on the calling thread alone, but for `multiply`, and many threads may call them. */
typedef struct dc_array_kernels {
    dc_array_kernel copy, add, transpose;
    dc_array_kernel moments; /* `out` is a dc_moments, which it sets */
    /* Loads the vendor's BLAS, which costs time and memory. It must come before `multiply`.
     * With DC_OPENMP_THREADS, the CPU's products are cut into tiles for OpenMP's threads. That is
     * for small products between OpenMP's loops, where two sets of threads would spin against each
     * other. */
    void (*start_blas)(dc_device *device, int threads);
    dc_array_kernel multiply;
} dc_array_kernels;

/* The one symbol of the module that holds the CPU's BLAS, a `const dc_blas`. */
#define DC_BLAS_SYMBOL "dc_module_blas"

typedef struct {
    void (*set_threads)(int threads);
    /* Works out only that rectangle of `out`. */
    void (*multiply)(const dc_array_job *job, dc_range rows, dc_range columns);
    /* The `count` largest eigenvalues of the upper triangle, which it destroys, in rising order,
     * and their vectors as rows. `values` has room for `size`. These two return LAPACK's code. */
    int (*eigen)(double *matrix, int size, int count, double *values, double *vectors);
    /* Makes each row a unit vector at right angles to those before it, even a row of zeros. */
    int (*orthonormalise)(double *matrix, int rows, int columns);
} dc_blas;

/* Of values in the host's memory, by the rank's threads. */
dc_moments dc_host_moments(dc_isa isa, int64_t count, const double *values);
