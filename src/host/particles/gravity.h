/* Direct gravity on the CPU. */
#pragma once

#include "kernels/particles/gravity.h"

extern const dc_gravity_kernels dc_host_gravity;

/* What the bodies of one tile feel from one other tile: [component][lane]. */
typedef struct {
    _Alignas(64) double value[4][DC_TILE_SINGLE];
} dc_partial_sums;

/* One instruction set's kernels for one precision. */
typedef struct {
    /* `reaction` is NULL where only the rows feel the force, as when `rows` is `columns`. */
    void (*interact)(const dc_body_tile *rows, const dc_body_tile *columns, int components,
                     dc_partial_sums *action, dc_partial_sums *reaction);
    /* Returns the first lane whose value did not fit and was left out, or -1. */
    int (*deposit)(int64_t *sums, const dc_partial_sums *partial, int components, int count);
} dc_tile_kernels;

extern const dc_tile_kernels dc_gravity_portable_single, dc_gravity_portable_double;
extern const dc_tile_kernels dc_gravity_avx2_single, dc_gravity_avx2_double;
extern const dc_tile_kernels dc_gravity_avx512_single, dc_gravity_avx512_double;
