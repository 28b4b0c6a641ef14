/* The CPU's BLAS and LAPACK. */
#pragma once

#include "kernels/arrays/arrays.h"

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

/* Loads the module and sets its threads; or returns NULL, with `error` set. */
const dc_blas *dc_load_blas(int threads, dc_error *error);
