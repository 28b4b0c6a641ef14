/* Direct gravity on the CPU. */
#pragma once

#include "kernels/particles/gravity.h"

/* What the bodies of one tile feel from one other tile: [component][lane]. */
typedef struct {
    _Alignas(64) double value[4][DC_TILE_SINGLE];
} dc_partial_sums;

/* `reaction` is NULL where only the rows feel the force, as when `rows` is `columns`. */
typedef void dc_interaction(const dc_body_tile *rows, const dc_body_tile *columns, int components,
                            dc_partial_sums *action, dc_partial_sums *reaction);

/* One instruction set's kernels for one precision. */
typedef struct {
    dc_interaction *plummer, *spline;
    /* Returns the first lane whose value did not fit and was left out, or -1. */
    int (*deposit)(int64_t *sums, const dc_partial_sums *partial, int components, int count);
} dc_tile_kernels;
