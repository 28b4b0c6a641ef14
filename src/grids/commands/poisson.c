#include "arrays/commands/arrays.h"
#include "grids/commands/boundary.h"
#include "grids/commands/fields.h"
#include "grids/outputs.h"
#include "grids/poisson/solver.h"
#include "grids/poisson/verify.h"
#include "io/output.h"
#include "io/xdmf.h"
#include "run/record.h"
#include "run/resources.h"

static DC_DEFINE_OPTION(opt_k_0, "Grid", "conductivity-0", DC_TEXT, "K",
                        "in its place along axis 0", .traits = DC_NUMBER_OR_INPUT);
static DC_DEFINE_OPTION(opt_k_1, "Grid", "conductivity-1", DC_TEXT, "K", "along axis 1",
                        .traits = DC_NUMBER_OR_INPUT);
static DC_DEFINE_OPTION(opt_k_2, "Grid", "conductivity-2", DC_TEXT, "K", "along axis 2",
                        .traits = DC_NUMBER_OR_INPUT);
static DC_DEFINE_OPTION(opt_flux_output, "Output", "flux-output", DC_TEXT, "FILE",
                        "write -k grad u too, with a first axis for its components",
                        .traits = DC_NOT_IN_STUDY);
static DC_DEFINE_OPTION(opt_remove_mean, "Grid", "remove-mean", DC_FLAG, NULL,
                        "subtract the mean of f in a closed region, so that it balances");
static DC_DEFINE_OPTION(opt_rtol, "Grid", "rtol", DC_POSITIVE, "SHARE",
                        "stop at this residual, relative to f", "1e-10");
static DC_DEFINE_OPTION(
    opt_multigrid, "Grid", "multigrid", DC_CHOICE, "NAME",
    "auto changes to algebraic in a rough medium; geometric has the same bits on any ranks", "auto",
    DC_CHOICES("auto", "geometric", "algebraic"));
static DC_DEFINE_OPTION(opt_max_cycles, "Grid", "max-cycles", DC_INTEGER, "N",
                        "give up after this many multigrid cycles", "1000", .least = 1,
                        .most = INT64_MAX);

/* A GPU repays its start-up time from about this many cells. */
#define GPU_CELLS 4000000

/* If rounding stops the solve above this residual, the user gets a warning. */
#define POOR_RESIDUAL 1e-4

typedef struct {
    dc_job *job;
    const char *output; /* or NULL */
    dc_poisson_problem problem;
    dc_poisson_solver solver;
    dc_array_sink sink, flux_sink;
    dc_array written;
} poisson_job;

static dc_memory_need need(const void *argument, int ranks) {
    const poisson_job *poisson = argument;
    dc_poisson_problem problem = poisson->problem;
    dc_grid_split(&problem.grid, ranks);
    dc_memory_need need = dc_poisson_need(&problem, dc_job_on_gpu(poisson->job));
    if (dc_job_has(poisson->job, &dc_opt_verify))
        need.host += dc_poisson_verify_need(&problem.grid);
    if (dc_job_has(poisson->job, &opt_flux_output))
        need.host += dc_brick_size(dc_grid_block(&problem.grid, 0)) * (int64_t)sizeof(double);
    return need;
}

/* Reads the problem's options. Its grid must be set. */
static dc_status describe(dc_job *job, dc_poisson_problem *problem) {
    dc_error *error = &job->team->error;
    problem->rtol = dc_job_real(job, &opt_rtol);
    problem->most_cycles = dc_job_integer(job, &opt_max_cycles);
    problem->multigrid = (dc_multigrid)dc_job_integer(job, &opt_multigrid);
    problem->removes_mean = dc_job_has(job, &opt_remove_mean);
    if (problem->rtol >= 1)
        return dc_refuse(error, "--rtol must be below 1, as in 1e-6, not %s",
                         dc_job_text(job, &opt_rtol));
    DC_TRY(dc_job_open_boundary(job, &problem->grid, DC_DOUBLE, &problem->f, &problem->boundary));
    DC_TRY(dc_job_open_quantity(job, &dc_opt_conductivity, DC_NOT_NEGATIVE, DC_DOUBLE, &problem->f,
                                &problem->k));
    const dc_option *const along[] = {&opt_k_0, &opt_k_1, &opt_k_2};
    if (problem->grid.dimensions == 2 && dc_job_has(job, &opt_k_2))
        return dc_refuse(error, "--conductivity-2 needs a 3-D field; the axes count from 0");
    for (int axis = 0; axis < DC_COUNT(along) && axis < problem->grid.dimensions; axis++)
        DC_TRY(dc_job_open_quantity(job, along[axis], DC_NOT_NEGATIVE, DC_DOUBLE, &problem->f,
                                    &problem->k_along[dc_grid_axis(&problem->grid, axis)]));
    if (problem->multigrid == DC_MULTIGRID_ALGEBRAIC && !dc_poisson_varies(problem) &&
        problem->f.is_field)
        return dc_refuse(error, "--multigrid algebraic is for a --conductivity that is a field");
    return DC_OK;
}

static dc_shape flux_shape(const dc_grid *grid) {
    dc_shape shape = {grid->dimensions + 1, {grid->dimensions}};
    memcpy(shape.extent + 1, dc_grid_shape(grid).extent, sizeof(int64_t[DC_AXES]));
    return shape;
}

static dc_status check_flux_output(dc_job *job, const dc_grid *grid) {
    const char *path = dc_job_text(job, &opt_flux_output),
               *output = dc_job_text(job, &dc_opt_output);
    const dc_shape shape = flux_shape(grid);
    if (output && !strcmp(dc_resolve_path(path).text, dc_resolve_path(output).text))
        return dc_refuse(&job->team->error, "--flux-output and -o name the same file");
    DC_TRY(dc_sink_check(path, &shape, &job->team->error));
    return dc_output_check(job->team, path, dc_job_has(job, &dc_opt_force));
}

static dc_status check_outputs(const poisson_job *poisson) {
    DC_TRY(dc_sink_check(poisson->output, &poisson->problem.f.array.shape,
                         &poisson->job->team->error));
    DC_TRY(dc_job_check_output(poisson->job));
    if (!dc_wants_xdmf(poisson->output))
        return DC_OK;
    return dc_output_check(poisson->job->team, dc_xdmf_path(poisson->output).text,
                           dc_job_has(poisson->job, &dc_opt_force));
}

static dc_status prepare(poisson_job *poisson) {
    dc_job *job = poisson->job;
    const dc_grid *grid = &poisson->problem.grid;
    DC_TRY(dc_job_open_grid(job, &poisson->problem.f, &poisson->problem.grid));
    DC_TRY(describe(job, &poisson->problem));
    if (poisson->output)
        DC_TRY(check_outputs(poisson));
    if (dc_job_has(job, &opt_flux_output))
        DC_TRY(check_flux_output(job, grid));
    DC_TRY(dc_job_take_device(job, dc_grid_cells(grid) >= GPU_CELLS ? NULL : DC_TOO_SMALL));
    dc_job_plan_grid(job, grid);
    DC_TRY(dc_job_check_memory(job, need, poisson));
    DC_TRY(dc_job_check_room(job, dc_grid_cells(grid) * dc_real_bytes(DC_DOUBLE)));
    dc_job_warn_if_all_fixed(job, grid);
    return dc_poisson_load(&poisson->solver, job->team, &job->device, &poisson->problem);
}

static int64_t spare_memory(const poisson_job *poisson) {
    dc_job *job = poisson->job;
    const dc_memory_need taken = need(poisson, job->team->size);
    return dc_job_room(job).host - taken.host - (dc_job_on_gpu(job) ? 0 : taken.device);
}

static dc_status solve(poisson_job *poisson) {
    dc_job *job = poisson->job;
    dc_team *team = job->team;
    dc_poisson_solver *solver = &poisson->solver;
    dc_team_progress(team, (dc_progress){0});
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    if (dc_poisson_varies(&poisson->problem))
        solver->host_room = spare_memory(poisson);
    const double started = dc_now();
    const dc_status status = dc_poisson_solve(solver);
    job->work_seconds = dc_now() - started;
    job->work = (double)dc_grid_cells(&poisson->problem.grid);
    job->rate_unit = status ? NULL : "cells/s";
    dc_json_set_integer(job->result, "cycles", solver->cycles);
    if (solver->cycles > solver->geometric_cycles)
        dc_json_set_integer(job->result, "algebraic_cycles",
                            solver->cycles - solver->geometric_cycles);
    dc_json_set_real(job->result, "residual", solver->residual);
    dc_json_set_real(job->result, "residual_limit", solver->limit);
    if (solver->regions.count)
        dc_json_set_integer(job->result, "closed_regions", solver->regions.count);
    if (solver->system.singular)
        dc_json_set_real(job->result, "mean_removed", solver->mean);
    if (solver->mean_matters && !poisson->problem.removes_mean)
        dc_team_say(team, DC_WARNING,
                    "removed the mean of f, %g: without a fixed face there is no solution unless "
                    "f adds up to 0",
                    solver->mean);
    if (!status && solver->residual > fmax(POOR_RESIDUAL, poisson->problem.rtol))
        dc_team_say(team, DC_WARNING,
                    "rounding ended the solve at a residual of %.2g: f is small beside k u / dx^2 "
                    "at its largest, so its effect on u may be inexact",
                    solver->residual);
    return status;
}

static dc_status write_flux(poisson_job *poisson) {
    dc_team *team = poisson->job->team;
    const dc_grid *grid = &poisson->problem.grid;
    const dc_poisson_system *system = &poisson->solver.system;
    const int64_t bytes = dc_part_host_bytes(&system->part);
    DC_SCOPED_ARENA(arena);
    double *u = dc_arena_alloc(&arena, 1, bytes, &team->error);
    if (dc_team_agree(team) || !u)
        return team->error.status;
    memcpy(u, system->host, (size_t)bytes);
    DC_TRY(dc_sink_create(team, &poisson->flux_sink, dc_job_text(poisson->job, &opt_flux_output),
                          flux_shape(grid), DC_DOUBLE));
    for (int axis = 0; axis < grid->dimensions; axis++) {
        DC_TRY(dc_poisson_fetch_flux(&poisson->solver, dc_grid_axis(grid, axis), u));
        DC_TRY(dc_brick_write(team, &poisson->flux_sink, axis, grid->extent,
                              system->part.storage.own, system->host));
    }
    memcpy(system->host, u, (size_t)bytes);
    return DC_OK;
}

static dc_status write_and_verify(poisson_job *poisson) {
    dc_job *job = poisson->job;
    dc_team *team = job->team;
    const dc_poisson_solver *solver = &poisson->solver;
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    DC_TRY(dc_poisson_fetch(&poisson->solver));
    double flows[DC_FLOWS];
    dc_links_sum_flows(&solver->system.links, solver->system.host, flows);
    dc_report_flows(job, &solver->system.links, flows);
    if (dc_job_has(job, &opt_flux_output))
        DC_TRY(write_flux(poisson));
    DC_TRY(dc_brick_write(team, &poisson->sink, 0, poisson->problem.grid.extent,
                          solver->system.part.storage.own, solver->system.host));
    if (!dc_job_has(job, &dc_opt_verify))
        return DC_OK;
    dc_profile_enter(&team->profile, DC_PHASE_VERIFY);
    DC_TRY(dc_sink_read_back(team, &poisson->sink, &poisson->written));
    return dc_job_report_check(job, dc_poisson_verify(team, solver, &poisson->written));
}

static void produce(poisson_job *poisson) {
    dc_team *team = poisson->job->team;
    const dc_grid *grid = &poisson->problem.grid;
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    if (!dc_sink_create(team, &poisson->sink, poisson->output, dc_grid_shape(grid), DC_DOUBLE) &&
        !solve(poisson))
        write_and_verify(poisson);
    dc_array_close(team, &poisson->written);
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    dc_sink_finish(team, &poisson->flux_sink);
    if (!dc_sink_finish(team, &poisson->sink) && poisson->output)
        dc_field_save_xdmf(team, poisson->output, grid, DC_DOUBLE, NAN);
}

static dc_status check_line(dc_job *job) {
    dc_poisson_problem problem = {0};
    DC_TRY(dc_job_any_grid(job, &problem.grid));
    DC_TRY(describe(job, &problem));
    return dc_arrays_check_line(job);
}

static dc_status run(dc_job *job) {
    poisson_job poisson = {job, dc_job_text(job, &dc_opt_output)};
    if (!prepare(&poisson) && !dc_job_has(job, &dc_opt_dry_run))
        produce(&poisson);
    dc_array_close(job->team, &poisson.problem.f.array);
    dc_array_close(job->team, &poisson.problem.k.array);
    for (int axis = 0; axis < DC_AXES; axis++)
        dc_array_close(job->team, &poisson.problem.k_along[axis].array);
    dc_boundary_close(job->team, &poisson.problem.boundary);
    dc_arena_free(&poisson.solver.system.links.arena);
    return job->team->error.status;
}

const dc_command dc_poisson_command = {
    .name = "poisson",
    .usage = "F -o FILE",
    .summary = "solve for a steady 2-D or 3-D field",
    .details = "Solves div(k grad u) = f by multigrid, in double. For steady heat, f is minus the "
               "source.\nFILE is .npy, or .h5 with an XDMF file beside it; in 2-D also .mtx, .csv, "
               ".tsv or .txt.\n" DC_FIELD_INPUTS,
    .examples = {"distcompute poisson random:1000x777 --boundary periodic -o u.npy --verify",
                 "mpirun -np 8 distcompute poisson a.npy --dx 0.01 --conductivity 1.4 \\\n"
                 "      --boundary insulated,0=fixed --boundary-values b.h5 -o wall.h5"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &opt_flux_output, &dc_opt_dx, &dc_opt_boundary,
                                  DC_BOUNDARY_OPTIONS, &dc_opt_conductivity, &opt_k_0, &opt_k_1,
                                  &opt_k_2, &opt_remove_mean, &opt_rtol, &opt_multigrid,
                                  &opt_max_cycles, DC_ARRAY_OPTIONS),
    .scaling = {.power = 1, .output = "result.npy"},
    .needs_output = true,
    .check_line = check_line,
    .run = run,
};
