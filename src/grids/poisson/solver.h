/* Conjugate gradients, with one V-cycle as the preconditioner. */
#pragma once

#include "grids/poisson/algebraic.h"
#include "grids/poisson/problem.h"

/* It solves A u = b, where b is -f. Both sides are scaled by powers of 2, so that any units work.
 * Its memory belongs to the device. */
typedef struct {
    const dc_poisson_problem *problem;
    dc_level *finest; /* its b is the residual */
    dc_grid_part part;
    double *host; /* the rank's block: in the end, the solution */
    double *u, *b, *direction;
    double weight[DC_AXES];
    int u_exponent, b_exponent; /* the true values are 2^exponent times the stored ones */

    dc_algebraic algebraic;
    int64_t host_room; /* the bytes that it may take on each rank */

    int64_t cycles, geometric_cycles;
    /* The residual's norm and the tolerance for it, both relative to the norm of f. If f is 0, they
     * are relative to the initial residual. */
    double residual, limit;
    double mean;       /* subtracted from f, if no face is fixed */
    bool mean_matters; /* the mean was larger than rounding error */
} dc_poisson_solver;

/* Not collective. */
dc_memory_need dc_poisson_need(const dc_poisson_problem *problem, bool on_gpu);

/* Reads and checks the fields, and puts them on the device. */
dc_status dc_poisson_load(dc_poisson_solver *solver, dc_team *team, dc_device *device,
                          dc_poisson_problem *problem);

/* For a problem without fixed cells: removes the mean of f, or refuses one that may not be removed.
 * dc_poisson_load does this. */
dc_status dc_poisson_balance(dc_poisson_solver *solver);

/* Fails if the residual is still above its limit after the most cycles. */
dc_status dc_poisson_solve(dc_poisson_solver *solver);

/* Downloads the solution to `host`, in the user's units. */
dc_status dc_poisson_fetch(dc_poisson_solver *solver);
