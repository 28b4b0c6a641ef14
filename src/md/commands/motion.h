/* The options that set atoms going: the temperature, the thermostat and the time step. */
#pragma once

#include "md/evolve.h"

extern const dc_option dc_opt_temperature, dc_opt_thermostat, dc_opt_damping, dc_opt_thermo_every;

/* The customary step, as a share of the model's period. */
#define DC_STEP_OF_PERIOD 0.005

bool dc_md_has_thermostat(const dc_job *job);

/* Refuses what the options alone show to be wrong. Not collective. */
dc_status dc_md_motion_check_line(dc_job *job);

/* Adds those that a resume must not change. */
void dc_md_fix_motion(const dc_job *job, dc_state *state);

/* Draws the host's atoms' velocities, if the options ask for that. */
void dc_md_choose_velocities(dc_job *job, dc_md_run *md);

/* Sets the system's step and the run's timeline. The default step needs the first totals. */
dc_status dc_md_choose_timeline(dc_job *job, dc_md_run *md);
