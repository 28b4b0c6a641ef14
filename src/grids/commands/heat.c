#include "grids/commands/field_run.h"

static DC_DEFINE_OPTION(opt_heat_capacity, "Grid", "heat-capacity", DC_TEXT, "C",
                        "for each volume: a number or a field", "1", .traits = DC_NUMBER_OR_INPUT);
static DC_DEFINE_OPTION(opt_source, "Grid", "source", DC_TEXT, "Q",
                        "heat for each volume and time: a number or a field",
                        .traits = DC_NUMBER_OR_INPUT);

static dc_status describe(dc_field_job *field) {
    DC_TRY(dc_field_quantity(field, DC_MEDIUM, &dc_opt_conductivity, DC_NOT_NEGATIVE));
    DC_TRY(dc_field_quantity(field, DC_CAPACITY, &opt_heat_capacity, DC_ABOVE_ZERO));
    return dc_field_quantity(field, DC_HEAT_SOURCE, &opt_source, DC_ANY_SIGN);
}

static dc_status check_line(dc_job *job) {
    return dc_field_check_line(job, describe);
}

static dc_status run(dc_job *job) {
    return dc_run_field(job, describe);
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
    .options = DC_COMMAND_OPTIONS(
        DC_FIELD_RUN_OPTIONS(&dc_opt_conductivity, &opt_heat_capacity, &opt_source)),
    .scaling = {.power = 1, .output = "run", .answer = "run/final.npy"},
    .needs_output = true,
    .output_is_folder = true,
    .check_line = check_line,
    .run = run,
    .plots = dc_field_plots,
};
