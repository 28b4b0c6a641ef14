/* Turns a tile of rows' products into the values of a support vector machine's kernel function. */
#pragma once

#include "base/sizes.h"
#include "device/kernel.h"
#include "kernels/formula/item.h"

/* The function's first symbols. */
enum { DC_SIMILARITY_D2, DC_SIMILARITY_DOT, DC_SIMILARITY_SYMBOLS };

typedef struct {
    double *values;
    int64_t rows, columns;
    const double *row_norms, *column_norms; /* squared */
    dc_formula_code code;                   /* for the CPU */
    dc_item_program program;                /* for a card */
} dc_similarity_job;

DC_INLINE double dc_distance2_of_product(double product, double norm, double other_norm) {
    const double square = norm + other_norm - 2 * product;
    return square > 0 ? square : 0;
}

/* There must be a value. */
DC_DECLARE_KERNEL(similarity_values, dc_similarity_job);
