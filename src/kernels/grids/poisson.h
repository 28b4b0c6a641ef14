/* The kernels of the Poisson solver: one loop over cells, and a formula for each operation.
 *
 * A is -div(k grad) and any leaks, in double. Cells count as in their level's whole grid, and
 * fields are stored as kernels/grids/grid.h says, with a halo of one cell.
 * kernels/grids/poisson_cell.h has the formulas. */
#pragma once

#include "base/brick.h"
#include "base/exact_sum.h"
#include "device/kernel.h"

/* The form: what a loop must know at compile time, as bits. */
enum {
    DC_POISSON_3D = 1,
    DC_POISSON_VARIED = 2, /* k is a field */
    DC_POISSON_LEAKS = 4,  /* and the diagonal has a field of its own */
    DC_POISSON_AXIS_1 = 8, /* the axis of the operation, if it is not 0 */
    DC_POISSON_AXIS_2 = 16,
    DC_POISSON_FORMS = 24,

    DC_POISSON_ON_A = DC_POISSON_3D | DC_POISSON_VARIED | DC_POISSON_LEAKS,
    DC_POISSON_ON_AXIS = DC_POISSON_AXIS_1 | DC_POISSON_AXIS_2,
    DC_POISSON_ON_FACES = DC_POISSON_VARIED | DC_POISSON_ON_AXIS
};

/* Each operation's name, the bits of the form that matter to it, and whether it adds to a tally. */
#define DC_POISSON_OPERATIONS(X)                                                                   \
    X(START, DC_POISSON_ON_A, false)                                                               \
    X(RELAX, DC_POISSON_ON_A, false)                                                               \
    X(DEFECT, DC_POISSON_ON_A, false)                                                              \
    X(RESTRICT, DC_POISSON_ON_FACES, false)                                                        \
    X(PROLONG, DC_POISSON_ON_FACES, false)                                                         \
    X(CORRECT, DC_POISSON_ON_FACES, false)                                                         \
    X(COMBINE, 0, false)                                                                           \
    X(PRODUCT, 0, false)                                                                           \
    X(SELF, DC_POISSON_3D, false)                                                                  \
    X(LEAST, DC_POISSON_3D, false)                                                                 \
    X(FLUX, DC_POISSON_3D | DC_POISSON_ON_FACES, false)                                            \
    X(HARMONIC, DC_POISSON_ON_AXIS, false)                                                         \
    X(IN_SERIES, DC_POISSON_ON_AXIS, false)                                                        \
    X(IN_PARALLEL, DC_POISSON_ON_AXIS, false)                                                      \
    X(RESIDUAL, DC_POISSON_ON_A, true)                                                             \
    X(ENERGY, DC_POISSON_ON_A, true)                                                               \
    X(DOT, 0, true)                                                                                \
    X(TOTAL, 0, true)                                                                              \
    X(DIAGONAL, DC_POISSON_ON_A, true)                                                             \
    X(SHARE, DC_POISSON_3D | DC_POISSON_ON_AXIS, true)

#define DC_POISSON_ENUMERATOR(name, bits, sums) DC_POISSON_##name,
typedef enum { DC_POISSON_OPERATIONS(DC_POISSON_ENUMERATOR) } dc_poisson_operation;

/* The matrix A on one level, and how a rank stores that level. */
typedef struct {
    int64_t origin[DC_AXES], plane, pitch;
    /* The conductance between a cell and the next. For a varied k these are fields. Else they are
     * tables along their axis, to be multiplied by the cell's widths along the other axes. */
    const double *face[DC_AXES], *width[DC_AXES];
    const double *leak;
} dc_poisson_matrix;

/* A sum that does not depend on its order. Each term is cut into two slices, which are whole
 * multiples of two powers of 2, and DC_SLICE_TERMS slices add up in a double without rounding. That
 * holds if no term is above the bound for which the cuts were made. */
enum { DC_SLICE_BITS = 40, DC_SLICE_TERMS = 4096 };

typedef struct {
    dc_exact_sum sum;
    uint64_t largest; /* the bits of the largest magnitude of a term */
} dc_poisson_tally;

/* The `short_interval` of an axis that is halved evenly. */
#define DC_NO_SHORT_INTERVAL (INT64_C(1) << 60)

typedef struct {
    dc_poisson_operation operation;
    int form;
    dc_brick region;
    dc_poisson_matrix level, coarse;
    const double *a, *b;
    double *out;
    double factor, shift;
    int colour;             /* the parity of z + y + x */
    int other_axes;         /* as bits */
    int64_t short_interval; /* the coarse cell that has no fine cell between it and the next */
    double cut[2];          /* adding one of these, and taking it away, leaves a slice */
    dc_poisson_tally *tally;
} dc_poisson_job;

/* A coarse level keeps every other cell along one axis. */
DC_INLINE int64_t dc_fine_place(int64_t coarse, int64_t short_interval) {
    return 2 * coarse - (coarse > short_interval);
}

/* Twice the place on the coarse level, so odd for a cell that is not kept. */
DC_INLINE int64_t dc_coarse_halves(int64_t fine, int64_t short_interval) {
    return fine + (fine > 2 * short_interval);
}

/* The region must not be empty. */
DC_DECLARE_KERNEL(poisson_multigrid, dc_poisson_job);
