/* Conjugate gradients, with one V-cycle as the preconditioner. */
#pragma once

#include "grids/poisson/algebraic.h"
#include "grids/poisson/regions.h"

/* It solves A u = b, where b is -f. Both sides are scaled by powers of 2, so that any units work.
 * Its memory belongs to the device. */
typedef struct {
    dc_poisson_system system; /* the finest level's b is the residual */
    double *u, *b, *direction;
    int u_exponent, b_exponent; /* the true values are 2^exponent times the stored ones */

    dc_algebraic algebraic;
    int64_t host_room; /* the bytes that it may take on each rank */

    int64_t cycles, geometric_cycles;
    /* The residual's norm and the tolerance for it, both relative to the norm of f. If f is 0, they
     * are relative to the initial residual. */
    double residual, limit;
    double mean;       /* subtracted from f, if no face is fixed */
    bool mean_matters; /* the mean was larger than rounding error */
    dc_regions regions;
    double *removed;   /* from f in each cell of the block, if there are closed regions */
    double largest[8]; /* term of each kind of sum, when it was last taken */
} dc_poisson_solver;

/* Not collective. */
dc_memory_need dc_poisson_need(const dc_poisson_problem *problem, bool on_gpu);

/* For a system that is loaded. */
dc_status dc_poisson_allocate(dc_poisson_solver *solver);

/* Reads and checks the fields, and puts them on the device. */
dc_status dc_poisson_load(dc_poisson_solver *solver, dc_team *team, dc_device *device,
                          dc_poisson_problem *problem);

/* For a singular system: removes the mean of f, or refuses one that may not be removed.
 * dc_poisson_load does this. */
dc_status dc_poisson_balance(dc_poisson_solver *solver);

/* Fails if the residual is still above its limit after the most cycles. */
dc_status dc_poisson_solve(dc_poisson_solver *solver);

/* For a matrix with leaks, whose levels are built. It improves u until a cycle changes no cell by
 * more than `tolerance`, or by more than `share` of what the first one did. */
dc_status dc_poisson_refine(dc_poisson_solver *solver, double tolerance, double share);

/* Downloads the solution to the system's `host`, in the user's units. */
dc_status dc_poisson_fetch(dc_poisson_solver *solver);

/* The same for -k du/dx along an axis: the mean over each free cell's two faces, and else 0. `u` is
 * the block that was fetched. */
dc_status dc_poisson_fetch_flux(dc_poisson_solver *solver, int axis, const double *u);
