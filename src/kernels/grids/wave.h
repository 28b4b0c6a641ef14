/* The kernels of a wave, on a block that is stored as kernels/grids/grid.h says.
 *
 * A step is one plain pass over all cells. Passes over a few cells then add what walls and
 * absorbing layers change, and one over all what the density does. kernels/grids/wave_cell.h has
 * the formulas. */
#pragma once

#include "kernels/grids/grid.h"

/* A stencil of order 2n reaches n cells to each side. */
enum { DC_LONGEST_REACH = 4 };

/* Steps `region`. Its cells outside `active` keep their values. */
typedef struct {
    dc_precision precision;
    int reach; /* 1, 2 or 4 */
    bool three;
    int64_t extent[DC_AXES]; /* of the storage */
    dc_brick region, active;
    const void *in, *before; /* `before` may be `out` */
    void *out;
    int64_t out_shift;   /* the cell that `out` begins with */
    const void *speed;   /* or NULL. It is negated where the stencil would reach through a wall. */
    const void *density; /* or NULL */
    double weight[DC_AXES][DC_LONGEST_REACH]; /* of the second differences over 1, 2, ... cells */
    double blend[3]; /* `out` gets these shares of the wave before, now and next */
    bool trial;      /* the layers' memory stays as it is */
} dc_wave_job;

/* A cell of an absorbing layer has a filter for its low face, its middle and its high face. Its
 * state is the wave now, the wave before, and each filter's memory. */
enum { DC_LAYER_FILTERS = 3, DC_LAYER_VALUES = 2 + DC_LAYER_FILTERS };

typedef enum {
    DC_WAVE_ABSORB,  /* adds a layer's terms to `out` */
    DC_WAVE_REFLECT, /* fills `out` beyond the axis's fixed faces; the region is one cell thick */
    DC_WAVE_MIRROR,  /* likewise, but upright */
    DC_WAVE_WEIGH,   /* adds to `out` what the density's changes do */
    DC_WAVE_MARK,    /* negates the speed, in `out`, near walls: cells whose speed is 0 */
    DC_WAVE_BOUNCE,  /* adds the acceleration of those cells to `out` */
    DC_WAVE_EXTEND,  /* copies the cells of `out` at `edge` along the axis */
    DC_WAVE_PACK,    /* copies a layer's state to `packed` */
    DC_WAVE_UNPACK   /* and back */
} dc_wave_operation;

typedef struct {
    dc_wave_job wave;
    dc_wave_operation operation;
    int axis;
    int64_t edge;
    dc_brick layer;      /* it holds the region */
    void *memory;        /* for each filter, a value for each cell of the layer */
    const void *filters; /* for each filter, its gains along the axis and then its decays */
    void *packed;        /* DC_LAYER_VALUES for each cell */
    double flux_weight[DC_LONGEST_REACH]; /* of the differences across a face, from the inside */
} dc_wave_edge_job;

/* Their regions must not be empty. */
DC_DECLARE_KERNEL(wave_step, dc_wave_job);
DC_DECLARE_KERNEL(wave_edge, dc_wave_edge_job);
