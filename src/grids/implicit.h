/* Heat in steps of any length: TR-BDF2, which is of second order and L-stable, on the multigrid
 * solver. Each step is chosen for its error. The bits are the same on any ranks and devices. */
#pragma once

#include "grids/poisson/solver.h"
#include "grids/problem.h"
#include "grids/seismogram.h"
#include "run/timeline.h"

/* The caller sets the members before the gap. Its memory belongs to the device, but for that of the
 * system's links. It must not be moved. */
typedef struct {
    double tolerance;          /* of the result, as a share of the field's range */
    double longest;            /* step; or infinity */
    dc_seismogram *seismogram; /* or NULL */

    const dc_field_problem *problem;
    dc_poisson_problem steady;
    dc_poisson_solver solver;
    /* C, the sources and the walls' leaks, as the matrix is scaled; and 1 for each free cell. */
    double *capacity, *source, *leak, *free;
    double *start, *stage, *rate, *scratch[2];
    double capacity_sum, leak_sum; /* the matrix's entries add up to these, for 1 / time and 1 */
    double time, next_step;        /* which is 0 before the first */
    double largest;                /* term of the last sum */
    int64_t rejected;
} dc_implicit;

/* Not collective. */
dc_memory_need dc_implicit_need(const dc_field_problem *problem, bool on_gpu);

/* The problem's quantities have been read once before, so that their extremes are known. */
dc_status dc_implicit_load(dc_implicit *implicit, dc_team *team, dc_device *device,
                           dc_field_problem *problem);

/* These move the field between the device and a block on the host. */
dc_status dc_implicit_restore(dc_implicit *implicit, const double *block);
dc_status dc_implicit_fetch(dc_implicit *implicit, double *block);

/* As in dc_stepper. The last step ends at `until`. It leaves an agreed error in the team. */
void dc_implicit_advance(dc_implicit *implicit, double until, double seconds, dc_advance *advance);
