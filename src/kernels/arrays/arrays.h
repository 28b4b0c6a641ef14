/* The kernels on tiles of arrays. A tile's rows follow each other without gaps. */
#pragma once

#include "base/moments.h"
#include "base/precision.h"
#include "base/sizes.h"
#include "device/kernel.h"

/* `a` has `rows` by `columns` reals, except in a product, where that is the shape of `out`. */
typedef struct {
    dc_precision precision;
    int64_t rows, columns;
    const void *a, *b;
    void *out;
    double number;                   /* for `add`, where `b` is NULL */
    int64_t depth;                   /* for `multiply`: the columns of `a`, and the rows of `b` */
    bool accumulate;                 /* for `multiply`: adds to `out` */
    bool a_transposed, b_transposed; /* for `multiply`: what is stored is the transpose */
    bool upper; /* for `multiply` of `a` and its transpose: the lower triangle may be left out */
    bool rough; /* for `multiply` in single: a card may cut the factors to 11 bits */
    int64_t a_stride; /* for `multiply`: the length of what is stored of `a`'s rows; or 0 */
} dc_array_job;

/* On a card, tiles must be aligned to 16 bytes. On the CPU, all but the product run on the calling
 * thread alone, and many threads may call them at once. */
DC_DECLARE_KERNEL(array_copy, dc_array_job);
DC_DECLARE_KERNEL(array_add, dc_array_job);
DC_DECLARE_KERNEL(array_transpose, dc_array_job);
/* `out` is a dc_moments, which it sets. */
DC_DECLARE_KERNEL(array_moments, dc_array_job);
/* The back end's `start_blas` must come first. */
DC_DECLARE_KERNEL(array_multiply, dc_array_job);
