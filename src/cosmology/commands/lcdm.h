/* The input lcdm:N, and the options that describe it. */
#pragma once

#include "options/bodies.h"

extern const dc_option dc_opt_box_side, dc_opt_redshift, dc_opt_omega_matter, dc_opt_omega_lambda,
    dc_opt_omega_baryon, dc_opt_hubble, dc_opt_sigma8, dc_opt_spectral_index, dc_opt_power_table;

#define DC_UNIVERSE_OPTIONS                                                                        \
    &dc_opt_redshift, &dc_opt_omega_matter, &dc_opt_omega_lambda, &dc_opt_omega_baryon,            \
        &dc_opt_hubble, &dc_opt_sigma8, &dc_opt_spectral_index, &dc_opt_power_table
#define DC_LCDM_OPTIONS &dc_opt_box_side, DC_UNIVERSE_OPTIONS

bool dc_job_has_lcdm(const dc_job *job);

/* Refuses a name or a universe that we cannot make, and those options for any other input. */
dc_status dc_lcdm_check_line(dc_job *job);

/* As dc_bodies_open, but the input may be lcdm:N. That adds to the bodies' `extra_body_bytes`. */
dc_status dc_lcdm_or_bodies_open(dc_job *job, dc_bodies *bodies);
