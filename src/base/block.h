/* Index ranges of a matrix, and strided rows in memory. */
#pragma once

#include "base/precision.h"
#include "base/sizes.h"

typedef struct {
    dc_range rows, columns;
} dc_rectangle;

/* Row r begins `stride` reals after row r - 1. */
typedef struct {
    void *reals;
    int64_t stride;
    dc_precision precision;
} dc_rows;

static inline int64_t dc_rectangle_size(dc_rectangle rectangle) {
    return rectangle.rows.count * rectangle.columns.count;
}

static inline dc_rectangle dc_rectangle_transposed(dc_rectangle rectangle) {
    dc_rectangle transposed = {rectangle.columns, rectangle.rows};
    return transposed;
}

static inline dc_rows dc_rows_at(dc_rows rows, int64_t row, int64_t column) {
    rows.reals = (char *)rows.reals + (row * rows.stride + column) * dc_real_bytes(rows.precision);
    return rows;
}

/* to[c][r] = from[r][c], in squares that fit the cache. Both have one precision. */
void dc_rows_transpose(dc_rows to, dc_rows from, int64_t rows, int64_t columns);
