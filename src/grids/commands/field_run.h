/* What `heat` and `wave` share, from reading the options to writing the record. */
#pragma once

#include "grids/commands/boundary.h"
#include "grids/commands/fields.h"
#include "grids/evolve.h"
#include "run/long_run.h"

extern const dc_option dc_opt_format, dc_opt_block_steps, dc_opt_receivers, dc_opt_segy;

/* An equation's own options come between those of the grid and the rest. */
#define DC_FIELD_RUN_OPTIONS(...)                                                                  \
    &dc_opt_output, &dc_opt_format, DC_TIME_OPTIONS, &dc_opt_pictures, DC_LONG_RUN_OPTIONS,        \
        &dc_opt_dx, &dc_opt_boundary, __VA_ARGS__, &dc_opt_block_steps, &dc_opt_view,              \
        &dc_opt_pixels, &dc_opt_range, &dc_opt_colours, &dc_opt_bare, DC_ARRAY_INPUT_OPTIONS,      \
        DC_PRECISION_COMPUTE_OPTIONS

extern const dc_table_plot dc_field_plots[];

/* What a checkpoint says of the settings that have defaults. */
typedef struct {
    bool found;
    double order, absorbing_width, dt, trace_interval; /* 0 for one that it lacks */
    bool implicit, between_cells;
} dc_earlier_settings;

/* The names of settings that no option has. */
#define DC_INTERVAL_SETTING "the time between the traces' rows"
#define DC_PLACES_SETTING "the places between cells"

/* Starts zeroed. */
typedef struct {
    dc_job *job;
    dc_field_problem problem;
    dc_field_run run;
    dc_field_picture picture;
    dc_probe probe;
    dc_earlier_settings earlier;
    dc_implicit implicit;
    dc_device_mark before_march;
    double initial_frequency; /* of a wave, once it is needed */
    dc_arena arena;
} dc_field_job;

/* What `heat` and `wave` do differently, in the order of the calls. */
typedef struct {
    /* Fills in the problem's coefficients, once the grid and the initial field are open. */
    dc_status (*describe)(dc_field_job *field);
    /* Or NULL. Given the stable limit, it may load the run's `implicit`. */
    dc_status (*choose_method)(dc_field_job *field, double limit);
    /* Or NULL. It may change the problem's dt from a safe share of the stable limit. */
    dc_status (*choose_dt)(dc_field_job *field);
    /* Refuses a run that would be wrong, and finds the checkpoint. The timeline is set. */
    dc_status (*accept)(dc_field_job *field);
} dc_equation;

dc_status dc_run_field(dc_job *job, const dc_equation *equation);

/* Three steps of that, which need the problem's description. The second is a dc_need_function. */
dc_status dc_field_take_device(dc_field_job *field);
dc_memory_need dc_field_need(const void *argument, int ranks);
void dc_field_close(dc_field_job *field);

/* Refuses options that would be wrong for any input. `describe` gets a grid, but no initial
 * field. */
dc_status dc_field_check_line(dc_job *job, dc_status (*describe)(dc_field_job *field));

dc_status dc_field_quantity(dc_field_job *field, dc_quantity_role role, const dc_option *option,
                            dc_sign_rule rule);

/* A resumed run keeps the method, the order, the layers and the step of its checkpoint, unless the
 * line has others. They decide how the fields are stored, so they are read before the other
 * settings are compared. */
dc_status dc_recall_settings(dc_field_job *field);

/* For --pictures. Once a run has ended, the second plots any traces, and draws the snapshots again,
 * on the one scale that is known only then. */
dc_status dc_field_begin_pictures(dc_field_job *field);
dc_status dc_field_finish_pictures(dc_field_job *field);

/* Reads --receivers, and any shot, and adds them to the settings that a resume must match. */
dc_status dc_field_survey(dc_field_job *field);

/* Rounds down to two significant digits. Not collective. */
double dc_round_down(double value);
