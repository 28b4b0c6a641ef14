/* The triangle R of a tall matrix's QR decomposition, found a tile of rows at a time. */
#pragma once

#include "device/backend.h"
#include "kernels/formula/tiles.h"

/* Between a tile's columns. A power of two would map them all to the same lines of the cache. */
enum { DC_COLUMN_STRIDE = DC_TILE_ROWS + 8 };

typedef struct {
    /* Turns the triangle of some rows, `width` by `width` in C order, into that of these too. It
     * destroys the tile, which must begin on a cache line. */
    void (*absorb)(double *triangle, int width, double *tile, int64_t rows);
    double (*sum)(const double *values, int64_t count);
} dc_triangle_loops;

const dc_triangle_loops *dc_host_triangle_loops(dc_isa isa);
