/* What the commands on grids share: their fields, and the options that describe the grid. */
#pragma once

#include "grids/picture.h"
#include "grids/quantity.h"
#include "options/groups.h"

extern const dc_option dc_opt_dx, dc_opt_boundary, dc_opt_conductivity, dc_opt_absorbing_width,
    dc_opt_range, dc_opt_colours;

/* The options of a picture that apply to fields alone. */
#define DC_FIELD_PICTURE_OPTIONS &dc_opt_dx, &dc_opt_range, &dc_opt_colours

#define DC_FIELD_INPUTS                                                                            \
    "A field is a 2-D or 3-D array: .npy, HDF5 (file.h5:/name), netCDF, MATLAB, FITS, SEG-Y,\n"    \
    "delimited text and others, or random:RxC or zeros:RxC."

/* Opens an array that an option names. */
dc_status dc_job_open_array(dc_job *job, const dc_option *option, dc_array *array);

/* Refuses an array that is no field. `spacing` is as --dx takes it. Not collective. */
dc_status dc_grid_of_field(const dc_array *array, const char *spacing, dc_grid *grid,
                           dc_error *error);

/* Opens the job's input, and makes its grid, split over the team. Refuses absorbing faces unless
 * the command takes --absorbing-width. */
dc_status dc_job_open_grid(dc_job *job, dc_quantity *input, dc_grid *grid);

/* For checking a command line without opening its input. Makes the largest grid that the options
 * allow, and refuses grid and picture options that would be wrong for any input. */
dc_status dc_job_any_grid(dc_job *job, dc_grid *grid);

/* Reads an option that is a number, or a field of the input's shape. Without a value it is 0. If
 * the input is not open, it opens no field either. */
dc_status dc_job_open_quantity(dc_job *job, const dc_option *option, dc_sign_rule rule,
                               dc_precision precision, const dc_quantity *input,
                               dc_quantity *quantity);

/* Reads up to three finite numbers with commas between. Returns their count, or 0 for any other
 * text. Not collective. */
int dc_parse_numbers(const char *list, double values[DC_AXES]);

void dc_job_warn_if_all_fixed(dc_job *job, const dc_grid *grid);

/* Adds the number of blocks along each axis to the record's plan. */
void dc_job_plan_grid(dc_job *job, const dc_grid *grid);

/* Without --colours the map is the sequential one. */
dc_status dc_field_style_of(dc_job *job, const dc_grid *grid, dc_field_style *style);
