/* A rank's rows of a table in memory, laid out for an evaluator. Nothing here is collective. */
#pragma once

#include "io/arrays/array.h"
#include "kernels/formula/program.h"

/* A tile holds each field of its rows in turn. */
typedef struct {
    double *values;
    dc_range own; /* in the table */
    int64_t fields;
} dc_row_tiles;

static inline int64_t dc_tiles_for(int64_t rows) {
    return dc_ceil_div(rows, DC_TILE_ROWS);
}

static inline int64_t dc_row_tiles_bytes(int64_t rows, int64_t fields) {
    return dc_size_product(dc_tiles_for(rows), fields * DC_TILE_ROWS * (int64_t)sizeof(double));
}

/* `row` counts from the rank's first. */
static inline double *dc_field_at(const dc_row_tiles *tiles, int64_t row, int64_t field) {
    return tiles->values + (row / DC_TILE_ROWS * tiles->fields + field) * DC_TILE_ROWS +
           row % DC_TILE_ROWS;
}

/* Reads these columns into the fields from `field` on, with all threads. If `columns` is NULL they
 * are the first `count`. */
dc_status dc_row_tiles_read(const dc_row_tiles *tiles, int64_t field, const dc_array *table,
                            const int64_t *columns, int64_t count, dc_error *error);

/* Refuses the first NaN or missing value among those same fields, and with `advice`, which ends the
 * message, an infinite one too. */
dc_status dc_row_tiles_check(const dc_row_tiles *tiles, int64_t field, const dc_array *table,
                             const int64_t *columns, int64_t count, const char *advice,
                             dc_error *error);

/* Removes the rows that hold anything but finite numbers. */
void dc_row_tiles_drop(dc_row_tiles *tiles);
