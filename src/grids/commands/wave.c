#include "grids/commands/field_run.h"

#include <inttypes.h>

static DC_DEFINE_OPTION(opt_speed, "Grid", "speed", DC_TEXT, "C",
                        "of the wave: a number or a field", "1", .traits = DC_NUMBER_OR_INPUT);
static DC_DEFINE_OPTION(opt_initial_rate, "Grid", "initial-rate", DC_TEXT, "V",
                        "du/dt at the start: a number or a field", .traits = DC_NUMBER_OR_INPUT);

static dc_status choose_layers(dc_field_job *field) {
    dc_job *job = field->job;
    const dc_grid *grid = &field->problem.grid;
    const int64_t width = dc_job_integer(job, &dc_opt_absorbing_width);
    for (int numpy_axis = 0; numpy_axis < grid->dimensions; numpy_axis++) {
        const int axis = dc_grid_axis(grid, numpy_axis);
        const int layers =
            (grid->face[axis][0] == DC_ABSORBING) + (grid->face[axis][1] == DC_ABSORBING);
        if (layers * width >= grid->extent[axis])
            return dc_refuse(&job->team->error,
                             "absorbing layers of %" PRId64
                             " cells would fill axis %d, which has %" PRId64
                             "; lower --absorbing-width, or pad the field",
                             width, numpy_axis, grid->extent[axis]);
        field->problem.absorbing_width = layers ? width : field->problem.absorbing_width;
    }
    if (dc_job_has(job, &dc_opt_absorbing_width) && !field->problem.absorbing_width)
        return dc_refuse(&job->team->error,
                         "--absorbing-width does nothing without an absorbing face; add --boundary "
                         "absorbing");
    return DC_OK;
}

static dc_status describe_medium(dc_field_job *field) {
    field->problem.wave = true;
    DC_TRY(dc_field_quantity(field, DC_MEDIUM, &opt_speed, DC_NOT_NEGATIVE));
    DC_TRY(dc_field_quantity(field, DC_FIELD_BEFORE, &opt_initial_rate, DC_ANY_SIGN));
    return choose_layers(field);
}

static dc_status describe(dc_field_job *field) {
    DC_TRY(describe_medium(field));
    return dc_field_survey(field);
}

static dc_status check_line(dc_job *job) {
    DC_TRY(dc_field_check_line(job, describe_medium));
    return dc_survey_check_line(job);
}

static dc_status run(dc_job *job) {
    return dc_run_field(job, describe);
}

const dc_command dc_wave_command = {
    .name = "wave",
    .usage = "U (--until T | --steps N) -o DIR",
    .summary = "let a wave run through a 2-D or 3-D field",
    .details =
        "Steps d2u/dt2 = c^2 lap u from the field U. DIR gets final.npy, totals.csv, record.json,\n"
        "checkpoints, and any traces, snapshots and pictures. Without --dt it takes a stable "
        "one.\n" DC_FIELD_INPUTS,
    .examples =
        {"distcompute wave zeros:400x600 --dx 2.5 --speed 1500 --source-at 400,750 \\\n"
         "      --wavelet ricker:f=25 --boundary absorbing,0-=fixed --until 0.4 --pictures -o shot",
         "mpirun -np 8 distcompute wave a.npy --speed b.h5:/data --steps 1000 -o ripples"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(DC_FIELD_RUN_OPTIONS(&opt_speed, &opt_initial_rate,
                                                       &dc_opt_source_at, &dc_opt_wavelet,
                                                       &dc_opt_receivers, &dc_opt_absorbing_width)),
    .scaling = {.power = 1, .output = "run", .answer = "run/final.npy"},
    .needs_output = true,
    .output_is_folder = true,
    .check_line = check_line,
    .run = run,
    .plots = dc_field_plots,
};
