/* The integrator of `nbody`, and the times of its run, from the options. */
#pragma once

#include "particles/commands/gravity.h"

extern const dc_option dc_opt_energy_every, dc_opt_snapshot_at, dc_opt_binaries;

/* Below this, rounding would set the steps. */
#define DC_LEAST_ETA 1e-6

/* Sets `eta` for block steps, and refuses what the integrator has no use for. */
dc_status dc_choose_integrator(dc_job *job, dc_gravity *gravity);

/* Refuses a --snapshot-at that suits no input. */
dc_status dc_check_snapshot_list(dc_job *job);

/* For a run from that time. */
dc_status dc_plan_time(dc_job *job, const dc_gravity *gravity, double start, dc_timeline *timeline);
