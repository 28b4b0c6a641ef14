#include "grids/commands/field_run.h"
#include "run/record.h"
#include "run/resources.h"

#include <float.h>

static DC_DEFINE_OPTION(opt_heat_capacity, "Grid", "heat-capacity", DC_TEXT, "C",
                        "for each volume: a number or a field", "1", .traits = DC_NUMBER_OR_INPUT);
static DC_DEFINE_OPTION(opt_source, "Grid", "source", DC_TEXT, "Q",
                        "heat for each volume and time: a number or a field",
                        .traits = DC_NUMBER_OR_INPUT);
static DC_DEFINE_OPTION(
    opt_tolerance, "Grid", "tolerance", DC_POSITIVE, "SHARE",
    "of the field's range, that implicit steps, or rounding in single, may cost", "0.001");
static DC_DEFINE_OPTION(opt_method, "Grid", "method", DC_CHOICE, "NAME",
                        "auto is implicit where that is cheaper, unless --dt or --steps is given",
                        "auto", DC_CHOICES("auto", "explicit", "implicit"));

enum { AUTO, EXPLICIT, IMPLICIT };

/* An implicit run costs about as much as so many explicit steps, and more for each snapshot and for
 * traces. Where several steps share a pass over memory, they are so many times cheaper. */
#define IMPLICIT_COST 2e4
#define SNAPSHOT_COST 1e3
#define TRACES_COST 4e4
#define FUSED_GAIN 4

/* The intervals of an implicit run's traces. */
enum { TRACE_INTERVALS = 1000 };

/* Each step's rounding adds to the error, until diffusion has carried it to a fixed face. This is
 * how many steps' worth can gather, by the maximum principle. */
static double steps_remembered(const dc_field_problem *problem, double steps) {
    const dc_grid *grid = &problem->grid;
    const dc_quantity *k = &problem->quantity[DC_MEDIUM],
                      *capacity = &problem->quantity[DC_CAPACITY];
    for (int axis = 0; axis < DC_AXES && !k->is_field; axis++) {
        const int fixed = (grid->face[axis][0] == DC_FIXED) + (grid->face[axis][1] == DC_FIXED);
        if (!fixed)
            continue;
        const double reach = (double)grid->extent[axis] * grid->spacing[axis] / fixed;
        steps = fmin(steps, reach * reach * capacity->most / (2 * k->number * problem->dt));
    }
    return steps;
}

static dc_status check_rounding(const dc_field_job *field) {
    dc_job *job = field->job;
    const dc_field_problem *problem = &field->problem;
    const dc_quantity *quantity = problem->quantity, *source = &quantity[DC_HEAT_SOURCE],
                      *flux = &problem->boundary.flux;
    const double *dx = problem->grid.spacing;
    const bool single = problem->precision == DC_SINGLE;
    const double all_steps = (double)dc_timeline_steps(&field->run.run.timeline),
                 steps = steps_remembered(problem, all_steps);
    const double gain =
        problem->dt *
        (fmax(source->most, -source->least) + fmax(flux->most, -flux->least) / fmin(dx[0], dx[2])) /
        quantity[DC_CAPACITY].least;
    const double size = fmax(problem->hottest, -problem->coldest),
                 range = problem->hottest - problem->coldest + steps * gain;
    const double loss = steps * (size + steps * gain) * FLT_EPSILON / 2;
    if (single && range > 0 && loss > dc_job_real(job, &opt_tolerance) * range)
        return dc_refuse(&job->team->error,
                         "single precision rounds away small changes to values near %.3g: after "
                         "%.0f step%s the field may be off by %.2g, in a range of %.3g; use "
                         "--precision double",
                         size + steps * gain, all_steps, all_steps > 1 ? "s" : "", loss, range);
    if (gain > 0 && gain < 100 * size * (single ? FLT_EPSILON : DBL_EPSILON))
        dc_team_say(job->team, DC_WARNING,
                    "the source adds only %.2g a step to values of %.3g, so rounding will lose "
                    "some or all of it; %ssubtract a constant to bring the field nearer 0",
                    gain, size, single ? "use --precision double, or " : "");
    return DC_OK;
}

static dc_status describe_medium(dc_field_job *field) {
    dc_job *job = field->job;
    dc_field_problem *problem = &field->problem;
    if (dc_job_integer(job, &opt_method) == IMPLICIT && dc_job_has(job, &dc_opt_steps))
        return dc_refuse(&job->team->error,
                         "--method implicit chooses its own steps, so it needs --until T");
    if (dc_job_integer(job, &opt_method) == IMPLICIT && problem->precision == DC_SINGLE)
        return dc_refuse(&job->team->error,
                         "--method implicit works in double precision only; leave out --precision");
    DC_TRY(dc_field_quantity(field, DC_MEDIUM, &dc_opt_conductivity, DC_NOT_NEGATIVE));
    DC_TRY(dc_field_quantity(field, DC_CAPACITY, &opt_heat_capacity, DC_ABOVE_ZERO));
    DC_TRY(dc_field_quantity(field, DC_HEAT_SOURCE, &opt_source, DC_ANY_SIGN));
    return dc_job_open_boundary(job, &problem->grid, problem->precision,
                                &problem->quantity[DC_FIELD_NOW], &problem->boundary);
}

static dc_status describe(dc_field_job *field) {
    DC_TRY(describe_medium(field));
    return dc_field_survey(field);
}

static dc_memory_need implicit_need(const void *argument, int ranks) {
    const dc_field_job *field = argument;
    dc_field_problem problem = field->problem;
    dc_grid_split(&problem.grid, ranks);
    dc_memory_need need = dc_implicit_need(&problem, dc_job_on_gpu(field->job));
    need.host += dc_march_need(&problem).host;
    return dc_with_live_sample(need, field->job, dc_grid_cells(&problem.grid));
}

/* It does not depend on the ranks or the device, so neither do the bits. */
static bool implicit_pays(const dc_field_job *field, double limit) {
    const dc_job *job = field->job;
    const dc_quantity *k = &field->problem.quantity[DC_MEDIUM];
    const double until = dc_job_real(job, &dc_opt_until),
                 every = dc_job_real(job, &dc_opt_snapshot_every);
    const bool traces = dc_job_has(job, &dc_opt_receivers);
    const bool fused = dc_is_plain_heat(&field->run.march.stencil) && !traces;
    const double cost =
        IMPLICIT_COST + (every > 0 ? SNAPSHOT_COST * until / every : 0) + traces * TRACES_COST;
    return !dc_job_first_given(job, DC_OPTIONS(&dc_opt_dt, &dc_opt_steps)) &&
           field->problem.precision == DC_DOUBLE &&
           dc_is_solvable_contrast(k->least_positive, k->most) &&
           until / limit > (fused ? FUSED_GAIN : 1) * cost;
}

static dc_status choose_method(dc_field_job *field, double limit) {
    dc_job *job = field->job;
    dc_state *state = &field->run.run.checkpointer.state;
    const int64_t asked = dc_job_integer(job, &opt_method);
    const bool implicit = asked != AUTO ? asked == IMPLICIT
                          : field->earlier.found
                              ? field->earlier.implicit && !dc_job_has(job, &dc_opt_steps) &&
                                    field->problem.precision == DC_DOUBLE
                              : implicit_pays(field, limit);
    json_object_set_new(job->options, "method", json_string(implicit ? "implicit" : "explicit"));
    dc_state_fix_text(state, "--method", implicit ? "implicit" : "");
    if (!implicit)
        return DC_OK;
    const double until = dc_job_real(job, &dc_opt_until);
    if (asked == AUTO && !field->earlier.found)
        dc_team_say(job->team, DC_NOTE,
                    "using --method implicit, as explicit steps would number %.2g", until / limit);
    dc_device_release(&job->device, field->before_march);
    DC_TRY(dc_job_check_memory(job, implicit_need, field));
    json_object_del(job->options, "block-steps");
    field->problem.trace_interval = field->earlier.trace_interval > 0
                                        ? field->earlier.trace_interval
                                    : until > 0 ? until / TRACE_INTERVALS
                                                : 1;
    field->implicit =
        (dc_implicit){dc_job_real(job, &opt_tolerance),
                      dc_job_has(job, &dc_opt_dt) ? dc_job_real(job, &dc_opt_dt) : INFINITY};
    dc_state_fix_real(state, "--tolerance", field->implicit.tolerance);
    dc_state_fix_real(state, DC_INTERVAL_SETTING, field->problem.trace_interval);
    field->run.implicit = &field->implicit;
    return dc_implicit_load(&field->implicit, job->team, &job->device, &field->problem);
}

static dc_status accept_run(dc_field_job *field) {
    if (!field->run.implicit)
        DC_TRY(check_rounding(field));
    return dc_job_find_checkpoint(field->job, &field->run.run);
}

static dc_status check_line(dc_job *job) {
    return dc_field_check_line(job, describe_medium);
}

static dc_status run(dc_job *job) {
    return dc_run_field(job, &(dc_equation){describe, choose_method, NULL, accept_run});
}

const dc_command dc_heat_command = {
    .name = "heat",
    .usage = "U (--until T | --steps N) -o DIR",
    .summary = "let heat spread through a 2-D or 3-D field",
    .details =
        "Steps C du/dt = div(k grad u) + source from the field U. DIR gets final.npy, totals.csv,\n"
        "record.json, checkpoints, and any snapshots and pictures. Without --dt it chooses its "
        "steps.\nA face may also be convective or flux.\n" DC_FIELD_INPUTS,
    .examples =
        {"distcompute heat random:500x500 --steps 2000 --boundary periodic --pictures -o plate",
         "mpirun -np 8 distcompute heat a.npy --dx 0.01 --conductivity 1.4 --heat-capacity 2e6 \\\n"
         "      --boundary insulated,0=fixed --until 86400 --snapshot-every 3600 -o wall"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(
        DC_FIELD_RUN_OPTIONS(&dc_opt_conductivity, &opt_heat_capacity, &opt_source,
                             DC_BOUNDARY_OPTIONS, &dc_opt_receivers, &opt_method, &opt_tolerance)),
    .scaling = {.power = 1, .output = "run", .answer = "run/final.npy", .pinned = &opt_method},
    .needs_output = true,
    .output_is_folder = true,
    .check_line = check_line,
    .run = run,
    .plots = dc_field_plots,
};
