/* The parts of the command `wave`. */
#pragma once

#include "grids/commands/field_run.h"

extern const dc_option dc_opt_source_at, dc_opt_wavelet, dc_opt_wave_tolerance, dc_opt_shots,
    dc_opt_shot_number;

/* Refuses options for the shot that would be wrong for any input. */
dc_status dc_survey_check_line(dc_job *job);

/* Reads --shots, and refuses a place where none can be fired. */
dc_status dc_survey_read_shots(dc_field_job *field, const double **places, int64_t *count);

/* `describe` fills in the problem's coefficients. */
dc_status dc_run_shots(dc_job *job, dc_status (*describe)(dc_field_job *field));

/* Shortens the problem's dt until its error is a small part of --tolerance. */
dc_status dc_wave_choose_dt(dc_field_job *field);

/* Sets the problem's frequency: the wavelet's, or else the initial field's. */
dc_status dc_wave_choose_frequency(dc_field_job *field);

/* Refuses a grid that is too coarse for the wavelet, and warns of a step that is too long. A run
 * that has begun is only warned. */
dc_status dc_wave_check_accuracy(dc_field_job *field);
