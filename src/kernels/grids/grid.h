/* The kernels on a rank's block of a grid.
 *
 * A block is stored with a halo round it, the last axis without gaps. A 2-D grid has a middle axis
 * of extent 1, without a halo, so that kernels always march along axis 0. Bricks here count from
 * the first stored cell. */
#pragma once

#include "base/brick.h"
#include "base/precision.h"
#include "device/kernel.h"

/* Stored rows begin on multiples of this many reals. */
enum { DC_ROW_ALIGNMENT = 4 };

/* Cell (i, j, k) is at first + i stride[0] + j stride[1] + k stride[2]. */
typedef struct {
    int64_t first, stride[DC_AXES];
} dc_strided_view;

typedef struct {
    dc_strided_view from, to;
    int64_t count[DC_AXES];
} dc_piece;

/* Copies pieces that do not overlap. */
typedef struct {
    dc_precision precision;
    const void *from;
    void *to;
    const dc_piece *pieces; /* on the device */
    int64_t count, largest; /* the number of pieces, and the cells of the largest */
} dc_move_job;

/* The terms of a cell's update, as bits. With none but DC_FORM_3D, it is "plain heat": heat with
 * constant coefficients. */
enum {
    DC_FORM_3D = 1,
    DC_FORM_MEDIUM = 2,
    DC_FORM_CAPACITY = 4,
    DC_FORM_SOURCE = 8,
    DC_FORM_LOSS = 16,
    DC_FORM_RATE = 32, /* gives each cell's diagonal weight, in place of a step */
};

/* Steps heat in `region`. Its cells outside `active` keep their values. kernels/grids/stencil.h has
 * the formulas.
 */
typedef struct {
    dc_precision precision;
    int form;
    int steps; /* 1, or a power of two up to dc_most_fused; `in` must reach as far round `region` */
    int64_t extent[DC_AXES]; /* of the storage */
    dc_brick region, active;
    const void *in;
    void *out;
    int64_t out_shift; /* the cell that `out` begins with */
    double weight[DC_AXES];

    const void *medium;  /* 1 / 2k */
    bool extreme_medium; /* some k above 0 lies beyond 2^±290 */
    const void *inverse_capacity, *source;
    const void *loss; /* to the surroundings, for each degree */
    double source_weight, even_source;
} dc_stencil_job;

DC_INLINE bool dc_is_plain_heat(const dc_stencil_job *job) {
    return job->form <= DC_FORM_3D && job->even_source == 0;
}

enum { DC_MOST_FUSED_2D = 8, DC_MOST_FUSED_3D = 4 };

/* The steps that one pass over memory can take. */
DC_INLINE int dc_most_fused(const dc_stencil_job *job) {
    return !dc_is_plain_heat(job)   ? 1
           : job->form & DC_FORM_3D ? (int)DC_MOST_FUSED_3D
                                    : (int)DC_MOST_FUSED_2D;
}

DC_DECLARE_KERNEL(grid_move, dc_move_job);
DC_DECLARE_KERNEL(grid_stencil, dc_stencil_job);
