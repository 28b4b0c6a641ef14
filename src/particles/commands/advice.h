/* What `nbody` says of a run's energy, and the steps that it advises. */
#pragma once

#include "particles/commands/gravity.h"
#include "particles/step_advice.h"

/* For a leapfrog that lacks a softening. */
dc_status dc_refuse_with_advice(dc_job *job, const dc_gravity *gravity);

/* For --verify: checks the last forces, and the energy throughout. */
dc_status dc_verify_run(dc_job *job, const dc_gravity *gravity, const dc_outputs *outputs,
                        const dc_step_advice *advice);

/* For a run that has strayed beyond its tolerance. */
dc_status dc_fail_for_energy(dc_job *job, const dc_gravity *gravity, const dc_evolution *evolution,
                             const dc_step_advice *advice);

/* Puts the energy's errors into the record. */
void dc_report_energy(dc_job *job, const dc_outputs *outputs);
