/* What `heat` and `wave` share, from reading the options to writing the record. */
#pragma once

#include "grids/commands/fields.h"
#include "grids/evolve.h"
#include "run/long_run.h"

extern const dc_option dc_opt_format, dc_opt_block_steps, dc_opt_source_at, dc_opt_wavelet,
    dc_opt_receivers;

/* An equation's own options come between those of the grid and the rest. */
#define DC_FIELD_RUN_OPTIONS(...)                                                                  \
    &dc_opt_output, &dc_opt_format, DC_TIME_OPTIONS, &dc_opt_pictures, DC_LONG_RUN_OPTIONS,        \
        &dc_opt_dx, &dc_opt_boundary, __VA_ARGS__, &dc_opt_block_steps, &dc_opt_view,              \
        &dc_opt_pixels, &dc_opt_range, DC_ARRAY_INPUT_OPTIONS, DC_PRECISION_COMPUTE_OPTIONS

extern const dc_table_plot dc_field_plots[];

/* Starts zeroed. */
typedef struct {
    dc_job *job;
    dc_field_problem problem;
    dc_field_run run;
    dc_field_picture picture;
    dc_probe probe;
    dc_arena arena;
} dc_field_job;

/* Runs the command. `describe` fills in the problem's coefficients once the grid and the initial
 * field are open. */
dc_status dc_run_field(dc_job *job, dc_status (*describe)(dc_field_job *field));

/* Refuses options that would be wrong for any input. `describe` gets a grid, but no initial
 * field. */
dc_status dc_field_check_line(dc_job *job, dc_status (*describe)(dc_field_job *field));

dc_status dc_field_quantity(dc_field_job *field, dc_quantity_role role, const dc_option *option,
                            dc_sign_rule rule);

/* Refuses options for the shot that would be wrong for any input. */
dc_status dc_survey_check_line(dc_job *job);

/* Reads --source-at, --wavelet and --receivers, and adds them to the settings that a resume must
 * match. */
dc_status dc_field_survey(dc_field_job *field);

/* Refuses a run of heat that single precision would spoil. It needs the timeline. */
dc_status dc_heat_check_rounding(const dc_field_job *field);
