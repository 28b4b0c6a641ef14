/* The universe of a comoving input: what the options add to its header, and what its bodies'
 * density says of its units. */
#pragma once

#include "cosmology/commands/lcdm.h"
#include "cosmology/expansion.h"

#define DC_PARAMETER_OPTIONS                                                                       \
    &dc_opt_omega_matter, &dc_opt_omega_lambda, &dc_opt_hubble, &dc_opt_redshift

/* Puts the box and the parameters of the command line into the header. Not collective. */
dc_status dc_universe_take_options(dc_job *job, dc_particles *particles);

/* For comoving bodies in GADGET's conventions. It finds their units if need be, and compares their
 * density with the cosmology's. A run gets its `expansion`; forces alone pass NULL. */
dc_status dc_universe_weigh(dc_job *job, dc_particles *particles, dc_expansion *expansion);

/* Whether a header that is not comoving may be so in truth. Only the bodies can tell. Not
 * collective. */
bool dc_universe_may_hide(const dc_job *job, const dc_cosmology *cosmology);
dc_status dc_universe_refuse_hidden(dc_job *job, const dc_particles *particles);
