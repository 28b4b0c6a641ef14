/* The steady problem div(k grad u) = f. */
#pragma once

#include "grids/boundary.h"

#include <float.h>

/* In the order of the choices of --multigrid. */
typedef enum { DC_MULTIGRID_AUTO, DC_MULTIGRID_GEOMETRIC, DC_MULTIGRID_ALGEBRAIC } dc_multigrid;

typedef struct {
    dc_grid grid;
    dc_quantity f, k;
    dc_quantity k_along[DC_AXES]; /* each that has a name takes the place of k */
    dc_boundary boundary;
    bool has_capacity; /* it is a step of heat, which adds to every cell's diagonal */
    dc_multigrid multigrid;
    double rtol;
    int64_t most_cycles;
    bool removes_mean; /* of f, from any closed region */
} dc_poisson_problem;

/* None of these is collective. */

static inline const dc_quantity *dc_conductivity_along(const dc_poisson_problem *problem,
                                                       int axis) {
    return problem->k_along[axis].name ? &problem->k_along[axis] : &problem->k;
}

/* Whether the options bring terms on the diagonal of the matrix. */
static inline bool dc_poisson_leaks(const dc_poisson_problem *problem) {
    return problem->has_capacity || problem->boundary.mask.name ||
           dc_has_face(&problem->grid, DC_CONVECTIVE);
}

/* Whether the conductances are stored as fields. */
static inline bool dc_poisson_varies(const dc_poisson_problem *problem) {
    const dc_quantity *along = problem->k_along;
    return problem->k.is_field || along[0].name || along[1].name || along[2].name ||
           dc_poisson_leaks(problem);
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
