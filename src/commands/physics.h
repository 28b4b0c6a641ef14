/* The record's `physics`: G, the units and the softening as a run uses them, wherever they came
 * from. */
#pragma once

#include "commands/job.h"
#include "io/particles/particles.h"

void dc_report_physics(dc_job *job, const dc_particles *particles);
