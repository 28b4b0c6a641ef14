/* The record's `physics`: G, the units and the softening as a run uses them, wherever they came
 * from. */
#pragma once

#include "io/particles/particles.h"
#include "run/job.h"

void dc_report_physics(dc_job *job, const dc_particles *particles);

/* The usual summary, with that member after the result. */
void dc_summarize_physics(const json_t *record);
