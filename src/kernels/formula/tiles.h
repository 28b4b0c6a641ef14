/* A rank's rows of a table in memory, laid out for a formula. */
#pragma once

#include "base/sizes.h"

enum { DC_TILE_ROWS = 256 };

/* A tile holds each field of its rows in turn. */
typedef struct {
    double *values;
    dc_range own; /* in the table */
    int64_t fields;
} dc_row_tiles;

DC_INLINE int64_t dc_tiles_for(int64_t rows) {
    return dc_ceil_div(rows, DC_TILE_ROWS);
}

static inline int64_t dc_row_tiles_bytes(int64_t rows, int64_t fields) {
    return dc_size_product(dc_tiles_for(rows), fields * DC_TILE_ROWS * (int64_t)sizeof(double));
}

/* `row` counts from the rank's first. */
DC_INLINE double *dc_field_at(const dc_row_tiles *tiles, int64_t row, int64_t field) {
    return tiles->values + (row / DC_TILE_ROWS * tiles->fields + field) * DC_TILE_ROWS +
           row % DC_TILE_ROWS;
}
