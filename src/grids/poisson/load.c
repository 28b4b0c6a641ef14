/* Converts the user's fields to the solver's scaled ones, and the solution back. */
#include "grids/poisson/hierarchy.h"
#include "grids/poisson/solver.h"
#include "mpi/agree.h"

#include <float.h>

/* The largest allowed ratio of two conductances. It keeps the squares of u within the range of
 * doubles. */
#define WIDEST_CONTRAST 1e100

/* The largest allowed ratio of two values of k. Beyond it, rounding hides the flux into a region
 * that the lowest k encloses. The 0.1% of slack admits pairs such as 1e-7 and 1e3, even if they
 * were saved as floats. */
#define WIDEST_K_CONTRAST 1.001e10

/* NO_EXPONENT stands for the exponent of 0, and is below that of any ratio of doubles. */
enum { NO_EXPONENT = -10000, PARALLEL_CELLS = 65536 };

dc_memory_need dc_poisson_need(const dc_poisson_problem *problem, bool on_gpu) {
    const dc_storage storage = dc_grid_storage(&problem->grid, 0, 1);
    dc_memory_need need = dc_hierarchy_need(problem->grid, problem->k.is_field, on_gpu);
    need.host += dc_brick_size(storage.own) * (int64_t)sizeof(double) +
                 (on_gpu ? 2 * dc_slab_bytes(&storage, DC_DOUBLE) : 0);
    need.device += 3 * storage.size * (int64_t)sizeof(double);
    return need;
}

/* Multiplies the host's block by sign * 2^exponent. Returns whether all of it is finite. */
static bool rescale(const dc_poisson_solver *solver, double sign, int exponent) {
    const int within = (int)dc_max(-3000, dc_min(3000, exponent));
    const double third = ldexp(1, within / 3), rest = ldexp(sign, within - within / 3 * 2);
    const int64_t cells = dc_brick_size(solver->part.storage.own);
    double *values = solver->host;
    int finite = 1;
#pragma omp parallel for reduction(& : finite) if (cells > PARALLEL_CELLS)
    for (int64_t cell = 0; cell < cells; cell++) {
        values[cell] = values[cell] * third * third * rest;
        finite &= fabs(values[cell]) <= DBL_MAX;
    }
    return finite;
}

/* Reads a field, and keeps either its unknowns' cells or its fixed ones. `exponent` becomes that of
 * the largest value kept. */
static dc_status read_cells(dc_poisson_solver *solver, dc_quantity *quantity, bool of_unknowns,
                            int *exponent) {
    dc_team *team = solver->finest->team;
    const dc_grid *grid = &solver->problem->grid;
    DC_TRY(dc_quantity_read(team, grid, quantity, DC_DOUBLE, solver->host));
    const dc_brick unknowns = dc_poisson_unknowns(grid);
    const dc_range *own = solver->part.storage.own.axis;
    const int64_t rows = own[0].count * own[1].count, width = own[2].count;
    double largest = 0;
#pragma omp parallel for reduction(max : largest) if (rows * width > PARALLEL_CELLS)
    for (int64_t row = 0; row < rows; row++) {
        const bool inner = dc_range_holds(unknowns.axis[0], own[0].first + row / own[1].count) &&
                           dc_range_holds(unknowns.axis[1], own[1].first + row % own[1].count);
        double *values = solver->host + row * width;
        for (int64_t x = 0; x < width; x++) {
            if ((inner && dc_range_holds(unknowns.axis[2], own[2].first + x)) != of_unknowns)
                values[x] = 0;
            largest = fabs(values[x]) > largest ? fabs(values[x]) : largest;
        }
    }
    largest = dc_team_allreduce_real(team, DC_MAX, largest);
    *exponent = largest > 0 ? ilogb(largest) : NO_EXPONENT;
    return DC_OK;
}

/* Loads k, scaled so that the largest conductance is near 1. `exponent` becomes the binary exponent
 * of that scale. */
static dc_status load_medium(dc_poisson_solver *solver, dc_quantity *k, int *exponent) {
    dc_team *team = solver->finest->team;
    const dc_grid *grid = &solver->problem->grid;
    if (k->is_field)
        DC_TRY(dc_quantity_read(team, grid, k, DC_DOUBLE, solver->host));
    if (k->most / k->least > WIDEST_K_CONTRAST)
        return dc_refuse(&team->error,
                         "--conductivity goes from %g to %g, and doubles resolve a factor of %.1g "
                         "at most; raise the least values, or lower the largest",
                         k->least, k->most, WIDEST_K_CONTRAST);
    double finest = INFINITY, coarsest = 0;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        finest = fmin(finest, grid->spacing[dc_grid_axis(grid, axis)]);
        coarsest = fmax(coarsest, grid->spacing[dc_grid_axis(grid, axis)]);
    }
    if (k->most / k->least * pow(coarsest / finest, 2) > WIDEST_CONTRAST)
        return dc_refuse(&team->error,
                         "with --conductivity from %g to %g and --dx from %g to %g, k / dx^2 spans "
                         "more than a factor of %g; bring the extremes closer",
                         k->least, k->most, finest, coarsest, WIDEST_CONTRAST);
    const int k_exponent = ilogb(k->most), dx_exponent = ilogb(finest);
    *exponent = k_exponent - 2 * dx_exponent;
    for (int axis = 0; axis < DC_AXES; axis++) {
        const double dx = ldexp(grid->spacing[axis], -dx_exponent);
        solver->weight[axis] = (k->is_field ? 1 : ldexp(k->number, -k_exponent)) / (dx * dx);
    }
    if (!k->is_field)
        return DC_OK;
    rescale(solver, 1, -k_exponent);
    const int64_t cells = dc_brick_size(solver->part.storage.own);
#pragma omp parallel for if (cells > PARALLEL_CELLS)
    for (int64_t cell = 0; cell < cells; cell++)
        solver->host[cell] = 0.5 / solver->host[cell];
    dc_part_upload(&solver->part, solver->finest->x, solver->host);
    return DC_OK;
}

static dc_status allocate(dc_poisson_solver *solver, dc_team *team, dc_device *device) {
    const dc_poisson_problem *problem = solver->problem;
    solver->finest = dc_level_create(team, device, &problem->grid, problem->k.is_field);
    if (!solver->finest)
        return team->error.status;
    solver->finest->sums =
        (dc_sum_buffers){dc_device_alloc(device, DC_DEVICE_MEMORY, sizeof(dc_poisson_tally)),
                         dc_device_alloc(device, DC_PINNED_MEMORY, sizeof(dc_poisson_tally)),
                         dc_event_create(device, "sum downloaded")};
    dc_part_create(&solver->part, device, solver->finest->storage, DC_DOUBLE);
    solver->host =
        dc_arena_alloc(&device->arena, 1, dc_part_host_bytes(&solver->part), &device->error);
    solver->u = dc_level_field(solver->finest);
    solver->b = dc_level_field(solver->finest);
    solver->direction = dc_level_field(solver->finest);
    return dc_agree_on_device(team, device);
}

dc_status dc_poisson_load(dc_poisson_solver *solver, dc_team *team, dc_device *device,
                          dc_poisson_problem *problem) {
    *solver = (dc_poisson_solver){problem};
    DC_TRY(allocate(solver, team, device));
    int medium = 0, fixed = NO_EXPONENT, source = NO_EXPONENT;
    DC_TRY(load_medium(solver, &problem->k, &medium));
    /* The boundary values are kept in `direction` until the scale of u is known, which depends on f
     * too. */
    if (problem->boundary_values.is_field || problem->boundary_values.number != 0) {
        DC_TRY(read_cells(solver, &problem->boundary_values, false, &fixed));
        if (fixed == NO_EXPONENT &&
            (problem->boundary_values.least != 0 || problem->boundary_values.most != 0))
            return dc_refuse(&team->error,
                             "%s is 0 on every fixed face, and its other values would all be "
                             "dropped: --boundary-values count only in fixed cells",
                             problem->boundary_values.array.name);
        rescale(solver, 1, -fixed);
        dc_part_upload(&solver->part, solver->direction, solver->host);
    }
    DC_TRY(read_cells(solver, &problem->f, true, &source));
    solver->u_exponent = (int)dc_max(fixed, source - medium);
    solver->b_exponent = solver->u_exponent + medium;
    rescale(solver, -1, -solver->b_exponent);
    dc_part_upload(&solver->part, solver->b, solver->host);
    dc_poisson_job job =
        dc_level_job(solver->finest, DC_POISSON_COMBINE, solver->u, solver->direction, solver->u);
    job.region = dc_brick_of(problem->grid.extent);
    job.factor = ldexp(1, fixed - solver->u_exponent);
    dc_level_run(solver->finest, job);
    dc_clear(device, DC_STREAM_COMPUTE, solver->direction, dc_part_field_bytes(&solver->part));
    return dc_poisson_is_singular(&problem->grid) ? dc_poisson_balance(solver)
                                                  : dc_agree_on_device(team, device);
}

dc_status dc_poisson_fetch(dc_poisson_solver *solver) {
    dc_team *team = solver->finest->team;
    dc_part_download(&solver->part, solver->u, solver->host);
    DC_TRY(dc_agree_on_device(team, solver->part.device));
    if (!rescale(solver, 1, solver->u_exponent))
        dc_error_set(&team->error, DC_FAILED,
                     "the solution lies beyond the range of double precision; use other units");
    return dc_team_agree(team);
}
