/* What `heat` and `wave` share, from reading the options to writing the record. */
#pragma once

#include "grids/commands/fields.h"
#include "grids/evolve.h"
#include "run/long_run.h"

extern const dc_option dc_opt_format, dc_opt_block_steps, dc_opt_receivers;

/* An equation's own options come between those of the grid and the rest. */
#define DC_FIELD_RUN_OPTIONS(...)                                                                  \
    &dc_opt_output, &dc_opt_format, DC_TIME_OPTIONS, &dc_opt_pictures, DC_LONG_RUN_OPTIONS,        \
        &dc_opt_dx, &dc_opt_boundary, __VA_ARGS__, &dc_opt_block_steps, &dc_opt_view,              \
        &dc_opt_pixels, &dc_opt_range, DC_ARRAY_INPUT_OPTIONS, DC_PRECISION_COMPUTE_OPTIONS

extern const dc_table_plot dc_field_plots[];

/* What a wave's checkpoint says of the settings that have defaults. */
typedef struct {
    bool found;
    double order, absorbing_width, dt; /* 0 for one that it lacks */
} dc_earlier_settings;

/* Starts zeroed. */
typedef struct {
    dc_job *job;
    dc_field_problem problem;
    dc_field_run run;
    dc_field_picture picture;
    dc_probe probe;
    dc_earlier_settings earlier;
    double initial_frequency; /* of a wave, once it is needed */
    dc_arena arena;
} dc_field_job;

/* What `heat` and `wave` do differently, in the order of the calls. */
typedef struct {
    /* Fills in the problem's coefficients, once the grid and the initial field are open. */
    dc_status (*describe)(dc_field_job *field);
    /* Or NULL. It may change the problem's dt from a safe share of the stable limit. */
    dc_status (*choose_dt)(dc_field_job *field);
    /* Refuses a run that would be wrong, and finds the checkpoint. The timeline is set. */
    dc_status (*accept)(dc_field_job *field);
} dc_equation;

dc_status dc_run_field(dc_job *job, const dc_equation *equation);

/* Refuses options that would be wrong for any input. `describe` gets a grid, but no initial
 * field. */
dc_status dc_field_check_line(dc_job *job, dc_status (*describe)(dc_field_job *field));

dc_status dc_field_quantity(dc_field_job *field, dc_quantity_role role, const dc_option *option,
                            dc_sign_rule rule);

/* Rounds down to two significant digits. Not collective. */
double dc_round_down(double value);
