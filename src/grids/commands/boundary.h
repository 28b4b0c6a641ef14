/* The options of `heat` and `poisson` for held cells and for walls. */
#pragma once

#include "grids/boundary.h"
#include "io/state.h"
#include "run/job.h"

extern const dc_option dc_opt_fixed, dc_opt_boundary_values, dc_opt_transfer_coefficient,
    dc_opt_ambient, dc_opt_flux;

#define DC_BOUNDARY_OPTIONS                                                                        \
    &dc_opt_fixed, &dc_opt_boundary_values, &dc_opt_transfer_coefficient, &dc_opt_ambient,         \
        &dc_opt_flux

/* As dc_job_open_quantity, for each. It refuses a wall without its numbers, and numbers without
 * their wall. */
dc_status dc_job_open_boundary(dc_job *job, const dc_grid *grid, dc_precision precision,
                               const dc_quantity *input, dc_boundary *boundary);

void dc_boundary_close(dc_team *team, dc_boundary *boundary);

/* Makes a quantity that has been read a setting that a resume must keep. Not collective. */
void dc_fix_quantity(dc_state *state, const char *name, const dc_quantity *quantity);
void dc_fix_boundary(dc_state *state, const dc_boundary *boundary);

/* Puts the flows into the result, by the names of their groups. */
void dc_report_flows(dc_job *job, const dc_links *links, const double flows[DC_FLOWS]);
