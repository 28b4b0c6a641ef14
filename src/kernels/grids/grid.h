/* The kernels on a rank's block of a grid.
 *
 * A block is stored with a halo round it, the last axis without gaps. A 2-D grid has a middle axis
 * of extent 1, without a halo, so that kernels always march along axis 0. Bricks here count from
 * the first stored cell. */
#pragma once

#include "base/brick.h"
#include "base/precision.h"
#include "base/window.h"
#include "device/kernel.h"

/* Stored rows begin on multiples of this many reals. */
enum { DC_ROW_ALIGNMENT = 4 };

/* Cell (i, j, k) is at first + i stride[0] + j stride[1] + k stride[2]. */
typedef struct {
    int64_t first, stride[DC_AXES];
} dc_strided_view;

DC_INLINE int64_t dc_view_place(const dc_strided_view *view, int64_t z, int64_t y, int64_t x) {
    return view->first + z * view->stride[0] + y * view->stride[1] + x * view->stride[2];
}

typedef struct {
    dc_strided_view from, to;
    int64_t count[DC_AXES];
} dc_piece;

enum { DC_MOST_WINDOWS = 26 };

/* Copies pieces that do not overlap. */
typedef struct {
    dc_precision precision;
    const void *from;
    void *to;
    const dc_piece *pieces; /* on the device */
    int64_t count, largest; /* the number of pieces, and the cells of the largest */
    /* Without `to` or `from`, these stand for the packed pieces, and only the cells in them move.
     * No piece lies in two. */
    int window_count;
    dc_window windows[DC_MOST_WINDOWS];
} dc_move_job;

/* What a job moves of one piece. Its cells count in the order of the indices. */
typedef struct {
    dc_piece piece;
    dc_range cells;
    const void *from;
    void *to;
} dc_piece_move;

DC_INLINE dc_piece_move dc_move_of(const dc_move_job *job, int64_t index) {
    const dc_piece piece = job->pieces[index];
    const int64_t cells = piece.count[0] * piece.count[1] * piece.count[2];
    const int shift = job->precision == DC_SINGLE ? 2 : 3;
    dc_piece_move move = {piece, {0, job->window_count ? 0 : cells}, job->from, job->to};
    for (int i = 0; i < job->window_count && !move.cells.count; i++) {
        const dc_window window = job->windows[i];
        const int64_t first =
            (job->from ? piece.to : piece.from).first - (window.bytes.first >> shift);
        const dc_range all = {0, cells}, shown = {-first, window.bytes.count >> shift};
        move.cells = dc_range_overlap(all, shown);
        if (job->from) {
            move.to = window.memory;
            move.piece.to.first = first;
        } else {
            move.from = window.memory;
            move.piece.from.first = first;
        }
    }
    return move;
}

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
