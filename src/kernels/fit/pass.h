/* One pass of a fit over a rank's rows. The formula's first `width` results make a tall matrix, of
 * whose QR decomposition it finds the triangle. It sums the other results. */
#pragma once

#include "device/kernel.h"
#include "kernels/formula/program.h"
#include "kernels/formula/tiles.h"

/* Enough for the gradient and half the Hessian of 100 parameters. */
enum { DC_MOST_RESULTS = 102 * 102 / 2 };

/* Below this, a column's squares have lost their digits. It is then as good as zero. */
#define DC_LEAST_SQUARE 1e-290

/* A symbol's place is its field. */
typedef struct {
    dc_formula_code code;
    dc_row_tiles rows;
    int width, sums;
    /* Each part takes its share of the tiles, and gets a triangle in C order and then the sums. */
    int parts;
    double *totals;
    int64_t stride; /* between two parts' totals */

    /* For the CPU. */
    int threads;
    double *workspace; /* a tile of all results for each thread */
} dc_pass_job;

/* On a card a warp takes a part. */
enum { DC_PASS_WARPS = 4 };

DC_DECLARE_KERNEL(fit_pass, dc_pass_job);
