#include "base/block.h"

#include <string.h>

enum { SIDE = 16 };

static inline void transpose(char *restrict to, int64_t to_stride, const char *restrict from,
                             int64_t from_stride, int64_t rows, int64_t columns, int64_t width) {
    for (int64_t left = 0; left < columns; left += SIDE)
        for (int64_t top = 0; top < rows; top += SIDE)
            for (int64_t column = left; column < dc_min(left + SIDE, columns); column++)
                for (int64_t row = top; row < dc_min(top + SIDE, rows); row++)
                    memcpy(to + (column * to_stride + row) * width,
                           from + (row * from_stride + column) * width, (size_t)width);
}

void dc_rows_transpose(dc_rows to, dc_rows from, int64_t rows, int64_t columns) {
    if (to.precision == DC_SINGLE)
        transpose(to.reals, to.stride, from.reals, from.stride, rows, columns, sizeof(float));
    else
        transpose(to.reals, to.stride, from.reals, from.stride, rows, columns, sizeof(double));
}
