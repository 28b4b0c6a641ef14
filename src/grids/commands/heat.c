#include "grids/commands/field_run.h"

#include <float.h>

static DC_DEFINE_OPTION(opt_heat_capacity, "Grid", "heat-capacity", DC_TEXT, "C",
                        "for each volume: a number or a field", "1", .traits = DC_NUMBER_OR_INPUT);
static DC_DEFINE_OPTION(opt_source, "Grid", "source", DC_TEXT, "Q",
                        "heat for each volume and time: a number or a field",
                        .traits = DC_NUMBER_OR_INPUT);
static DC_DEFINE_OPTION(opt_tolerance, "Grid", "tolerance", DC_POSITIVE, "SHARE",
                        "of the field's range, that rounding in single may cost", "0.001");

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
                      *u = &quantity[DC_FIELD_NOW];
    const bool single = problem->precision == DC_SINGLE;
    const double all_steps = (double)dc_timeline_steps(&field->run.run.timeline),
                 steps = steps_remembered(problem, all_steps);
    const double gain =
        problem->dt * fmax(source->most, -source->least) / quantity[DC_CAPACITY].least;
    const double size = fmax(u->most, -u->least), range = u->most - u->least + steps * gain;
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

static dc_status describe(dc_field_job *field) {
    DC_TRY(dc_field_quantity(field, DC_MEDIUM, &dc_opt_conductivity, DC_NOT_NEGATIVE));
    DC_TRY(dc_field_quantity(field, DC_CAPACITY, &opt_heat_capacity, DC_ABOVE_ZERO));
    return dc_field_quantity(field, DC_HEAT_SOURCE, &opt_source, DC_ANY_SIGN);
}

static dc_status accept_run(dc_field_job *field) {
    DC_TRY(check_rounding(field));
    return dc_job_find_checkpoint(field->job, &field->run.run);
}

static dc_status check_line(dc_job *job) {
    return dc_field_check_line(job, describe);
}

static dc_status run(dc_job *job) {
    return dc_run_field(job, &(dc_equation){describe, NULL, accept_run});
}

const dc_command dc_heat_command = {
    .name = "heat",
    .usage = "U (--until T | --steps N) -o DIR",
    .summary = "let heat spread through a 2-D or 3-D field",
    .details =
        "Steps C du/dt = div(k grad u) + source from the field U. DIR gets final.npy, totals.csv,\n"
        "record.json, checkpoints, and any snapshots and pictures. Without --dt it takes a stable "
        "one.\n" DC_FIELD_INPUTS,
    .examples =
        {"distcompute heat random:500x500 --steps 2000 --boundary periodic --pictures -o plate",
         "mpirun -np 8 distcompute heat a.npy --dx 0.01 --conductivity 1.4 --heat-capacity 2e6 \\\n"
         "      --boundary insulated,0=fixed --until 86400 --snapshot-every 3600 -o wall"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(DC_FIELD_RUN_OPTIONS(&dc_opt_conductivity, &opt_heat_capacity,
                                                       &opt_source, &opt_tolerance)),
    .scaling = {.power = 1, .output = "run", .answer = "run/final.npy"},
    .needs_output = true,
    .output_is_folder = true,
    .check_line = check_line,
    .run = run,
    .plots = dc_field_plots,
};
