/* The steady problem div(k grad u) = f. */
#pragma once

#include "grids/quantity.h"

#include <float.h>

/* In the order of the choices of --multigrid. */
typedef enum { DC_MULTIGRID_AUTO, DC_MULTIGRID_GEOMETRIC, DC_MULTIGRID_ALGEBRAIC } dc_multigrid;

typedef struct {
    dc_grid grid;
    dc_quantity f, k, boundary_values;
    dc_multigrid multigrid;
    double rtol;
    int64_t most_cycles;
    bool removes_mean; /* of f, from any closed region */
} dc_poisson_problem;

/* Without a fixed face, any constant can be added to u. Not collective. */
static inline bool dc_poisson_is_singular(const dc_grid *grid) {
    for (int axis = 0; axis < DC_AXES; axis++)
        if (grid->face[axis][0] == DC_FIXED || grid->face[axis][1] == DC_FIXED)
            return false;
    return true;
}

/* The cells that lie on no fixed face. Not collective. */
static inline dc_brick dc_poisson_unknowns(const dc_grid *grid) {
    dc_brick cells = dc_brick_of(grid->extent);
    for (int axis = 0; axis < DC_AXES; axis++)
        cells.axis[axis] = dc_range_overlap(cells.axis[axis], dc_grid_active(grid, axis));
    return cells;
}

static inline bool dc_poisson_is_periodic(const dc_grid *grid) {
    for (int axis = 0; axis < DC_AXES; axis++)
        if (dc_grid_has_axis(grid, axis) && grid->face[axis][0] != DC_PERIODIC)
            return false;
    return true;
}

/* Whether the mean of f in a closed region is more than rounding leaves, given the largest
 * magnitude of f there and its root mean square. Not collective. */
static inline bool dc_poisson_is_unbalanced(const dc_poisson_problem *problem, double mean,
                                            double largest, double rms) {
    const bool single = problem->f.array.precision == DC_SINGLE;
    return fabs(mean) > fmax(16 * DBL_EPSILON * largest, single ? 4 * FLT_EPSILON * rms : 0);
}
