/* Converts the user's f and boundary values to the solver's scaled ones, and the solution back. */
#include "grids/poisson/solver.h"
#include "mpi/agree.h"

/* NO_EXPONENT stands for the exponent of 0, and is below that of any ratio of doubles. */
enum { NO_EXPONENT = -10000, PARALLEL_CELLS = 65536 };

dc_memory_need dc_poisson_need(const dc_poisson_problem *problem, bool on_gpu) {
    dc_memory_need need = dc_poisson_system_need(problem, on_gpu);
    need.device += 3 * dc_grid_storage(&problem->grid, 0, 1).size * (int64_t)sizeof(double);
    return need;
}

/* Keeps either the unknowns' cells of the host's block, or the others. */
static void keep_cells(const dc_poisson_system *system, bool of_unknowns) {
    const dc_brick unknowns = dc_grid_unknowns(&system->problem->grid);
    const dc_range *own = system->part.storage.own.axis;
    const int64_t rows = own[0].count * own[1].count, width = own[2].count;
#pragma omp parallel for if (rows * width > PARALLEL_CELLS)
    for (int64_t row = 0; row < rows; row++) {
        const bool inner = dc_range_holds(unknowns.axis[0], own[0].first + row / own[1].count) &&
                           dc_range_holds(unknowns.axis[1], own[1].first + row % own[1].count);
        for (int64_t x = 0, cell = row * width; x < width; x++, cell++)
            if (of_unknowns != (system->idle
                                    ? !system->idle[cell]
                                    : inner && dc_range_holds(unknowns.axis[2], own[2].first + x)))
                system->host[cell] = 0;
    }
}

/* That of the largest value in the hosts' blocks. */
static int exponent_of_blocks(const dc_poisson_system *system) {
    const int64_t cells = dc_brick_size(system->part.storage.own);
    double largest = 0;
#pragma omp parallel for reduction(max : largest) if (cells > PARALLEL_CELLS)
    for (int64_t cell = 0; cell < cells; cell++)
        largest = fabs(system->host[cell]) > largest ? fabs(system->host[cell]) : largest;
    largest = dc_team_allreduce_real(system->finest->team, DC_MAX, largest);
    return largest > 0 ? ilogb(fmin(largest, DBL_MAX)) : NO_EXPONENT;
}

/* They are kept in `direction` until the scale of u is known, which depends on f too. */
static dc_status load_values(dc_poisson_solver *solver, int *exponent) {
    dc_poisson_system *system = &solver->system;
    dc_team *team = system->finest->team;
    dc_quantity *values = &system->problem->boundary.values;
    if (!values->is_field && values->number == 0)
        return DC_OK;
    DC_TRY(dc_quantity_read(team, &system->problem->grid, values, DC_DOUBLE, system->host));
    DC_TRY(dc_links_take_values(&system->links, values, system->host));
    keep_cells(system, false);
    *exponent = exponent_of_blocks(system);
    if (*exponent == NO_EXPONENT && (values->least != 0 || values->most != 0))
        return dc_refuse(&team->error,
                         "%s is 0 in every fixed cell, and its other values would all be dropped: "
                         "--boundary-values count only on fixed faces, and in the mask of --fixed",
                         values->is_field ? values->array.name : "--boundary-values");
    dc_rescale_block(system, 1, -*exponent);
    dc_part_upload(&system->part, solver->direction, system->host);
    return DC_OK;
}

/* A closed region's first cell gets a leak. Nothing flows through it, once the region balances. */
static void ground_regions(dc_poisson_solver *solver) {
    dc_poisson_system *system = &solver->system;
    const dc_brick own = system->links.own;
    dc_level *level = system->finest;
    dc_level_run(level, dc_level_job(level, DC_POISSON_SELF, NULL, NULL, level->b));
    dc_part_download(&system->part, level->b, solver->removed);
    dc_clear(level->device, DC_STREAM_COMPUTE, level->b, dc_part_field_bytes(&system->part));
    for (int64_t cell = 0; cell < dc_brick_size(own); cell++)
        if (solver->regions.name[cell] == (double)dc_brick_index(own, level->grid.extent, cell))
            system->host[cell] = solver->removed[cell] > 0 ? solver->removed[cell] : 1;
}

static dc_status load_leaks(dc_poisson_solver *solver) {
    dc_poisson_system *system = &solver->system;
    dc_device *device = system->finest->device;
    if (system->has_zeros)
        DC_TRY(dc_regions_find(&solver->regions, system));
    if (solver->regions.count)
        solver->removed =
            dc_arena_alloc(&device->arena, 1, dc_part_host_bytes(&system->part), &device->error);
    DC_TRY(dc_agree_on_device(system->finest->team, device));
    if (!solver->regions.count && (system->singular || !dc_poisson_leaks(system->problem)))
        return DC_OK;
    dc_find_leaks(system);
    if (solver->regions.count)
        ground_regions(solver);
    dc_upload_leaks(system);
    return DC_OK;
}

/* Takes each closed region's mean out of the host's f, or refuses one that may not be removed. */
static dc_status balance_regions(dc_poisson_solver *solver) {
    dc_poisson_system *system = &solver->system;
    const dc_poisson_problem *problem = system->problem;
    dc_team *team = system->finest->team;
    double largest, mean = 0;
    DC_TRY(dc_regions_average(&solver->regions, system, system->host, solver->removed, &largest));
    int64_t own = INT64_MAX;
    for (int64_t cell = dc_brick_size(system->links.own) - 1; cell >= 0; cell--) {
        system->host[cell] -= solver->removed[cell];
        if (!dc_poisson_is_unbalanced(problem, solver->removed[cell], largest, largest))
            continue;
        own = dc_brick_index(system->links.own, problem->grid.extent, cell);
        mean = solver->removed[cell];
    }
    const int64_t first = dc_team_allreduce_integer(team, DC_MIN, own);
    if (first == INT64_MAX || problem->removes_mean)
        return DC_OK;
    return dc_refuse(&team->error,
                     "cells without conductivity close off the region around the index %s, where f "
                     "has a mean of %g, so it has no steady state; hold a cell of it with --fixed, "
                     "balance the sources, or give --remove-mean",
                     dc_grid_say_cell(&problem->grid, first).text,
                     dc_team_allreduce_real(team, DC_SUM, own == first ? mean : 0));
}

dc_status dc_poisson_load(dc_poisson_solver *solver, dc_team *team, dc_device *device,
                          dc_poisson_problem *problem) {
    *solver = (dc_poisson_solver){0};
    dc_poisson_system *system = &solver->system;
    DC_TRY(dc_poisson_system_load(system, team, device, problem));
    DC_TRY(dc_poisson_allocate(solver));
    DC_TRY(load_leaks(solver));
    int fixed = NO_EXPONENT;
    DC_TRY(load_values(solver, &fixed));
    DC_TRY(dc_quantity_read(team, &problem->grid, &problem->f, DC_DOUBLE, system->host));
    keep_cells(system, true);
    dc_add_supplies(system, -1);
    if (solver->regions.count)
        DC_TRY(balance_regions(solver));
    solver->u_exponent = (int)dc_max(fixed, exponent_of_blocks(system) - system->exponent);
    solver->b_exponent = solver->u_exponent + system->exponent;
    dc_rescale_block(system, -1, -solver->b_exponent);
    dc_part_upload(&system->part, solver->b, system->host);
    dc_poisson_job job =
        dc_level_job(system->finest, DC_POISSON_COMBINE, solver->u, solver->direction, solver->u);
    job.region = dc_brick_of(problem->grid.extent);
    job.factor = ldexp(1, fixed - solver->u_exponent);
    dc_level_run(system->finest, job);
    dc_clear(device, DC_STREAM_COMPUTE, solver->direction, dc_part_field_bytes(&system->part));
    return system->singular ? dc_poisson_balance(solver) : dc_agree_on_device(team, device);
}

static dc_status centre_regions(dc_poisson_solver *solver) {
    dc_poisson_system *system = &solver->system;
    dc_team *team = system->finest->team;
    DC_SCOPED_ARENA(arena);
    double *means = dc_arena_alloc(&arena, 1, dc_part_host_bytes(&system->part), &team->error);
    DC_TRY(dc_team_agree(team));
    DC_TRY(dc_regions_average(&solver->regions, system, system->host, means, &(double){0}));
    for (int64_t cell = 0; means && cell < dc_brick_size(system->links.own); cell++)
        system->host[cell] -= means[cell];
    return DC_OK;
}

dc_status dc_poisson_fetch(dc_poisson_solver *solver) {
    dc_poisson_system *system = &solver->system;
    dc_team *team = system->finest->team;
    dc_part_download(&system->part, solver->u, system->host);
    DC_TRY(dc_agree_on_device(team, system->part.device));
    if (solver->regions.count)
        DC_TRY(centre_regions(solver));
    if (!dc_rescale_block(system, 1, solver->u_exponent))
        dc_error_set(&team->error, DC_FAILED,
                     "the solution lies beyond the range of double precision; use other units");
    return dc_team_agree(team);
}

dc_status dc_poisson_fetch_flux(dc_poisson_solver *solver, int axis, const double *u) {
    dc_poisson_system *system = &solver->system;
    dc_level *level = system->finest;
    const dc_links *links = &system->links;
    const double dx = level->grid.spacing[axis];
    dc_poisson_job job = dc_level_job(level, DC_POISSON_FLUX, solver->u, NULL, level->x);
    job.form = level->form | axis * DC_POISSON_AXIS_1;
    job.factor = dx / 2;
    dc_halo_fill(&level->halo, solver->u);
    dc_clear(level->device, DC_STREAM_COMPUTE, level->x, dc_part_field_bytes(&system->part));
    dc_level_run(level, job);
    dc_part_download(&system->part, level->x, system->host);
    dc_rescale_block(system, 1, solver->b_exponent);
    for (const dc_link *link = links->list; link < links->list + links->count; link++)
        if (link->side / 2 == axis && !dc_leads_to_face(links, link))
            system->host[link->cell] +=
                (link->side % 2 ? -dx : dx) / 2 *
                (link->conductance * (link->level - u[link->cell]) + link->supply);
    return dc_agree_on_device(level->team, level->device);
}
