/* What `heat` and `wave` share: all from the options to the record. */
#pragma once

#include "grids/commands/fields.h"
#include "grids/evolve.h"
#include "run/long_run.h"

#define DC_FIELD_RUN_OPTIONS                                                                       \
    (DC_GRID_OPTIONS | DC_RUN_OPTIONS | DC_OPT(PRECISION) | DC_OPT(BLOCK_STEPS) | DC_OPT(FORMAT) | \
     DC_OPT(VIEW) | DC_OPT(PIXELS) | DC_OPT(RANGE))

/* Starts zeroed. */
typedef struct {
    dc_job *job;
    dc_field_problem problem;
    dc_field_run run;
    dc_field_picture picture;
    dc_probe probe;
    dc_arena arena;
} dc_field_job;

/* `describe` fills in the problem's coefficients once it has its grid and its start. */
dc_status dc_run_field(dc_job *job, dc_status (*describe)(dc_field_job *field));

/* Refuses the options that suit no field. `describe` gets a grid, but no start. */
dc_status dc_field_check_line(dc_job *job, dc_status (*describe)(dc_field_job *field));

dc_status dc_field_quantity(dc_field_job *field, dc_quantity_role role, dc_option option,
                            dc_sign_rule rule);

/* Refuses a shot that suits no field. */
dc_status dc_survey_check_line(dc_job *job);

/* Reads --source-at, --wavelet and --receivers, and adds them to the settings. */
dc_status dc_field_survey(dc_field_job *field);
