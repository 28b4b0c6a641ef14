/* The part of --verify that checks a sample of the test particles against finer steps. */
#pragma once

#include "particles/commands/gravity.h"

/* Starts zeroed. Each copy has all the bodies with mass, and the sample. */
typedef struct {
    dc_gravity *coarse, *fine;
    int64_t sources;
    dc_arena arena;
} dc_test_particle_check;

/* What the check takes beside a run with so many bodies with mass. Not collective. */
dc_memory_need dc_test_particles_need(const dc_gravity *gravity, int64_t sources, int ranks);

/* Copies the bodies before they move. */
dc_status dc_test_particles_sample(dc_team *team, dc_test_particle_check *check,
                                   const dc_gravity *gravity);

/* After the run, and after dc_gravity_verify. Adds to the record. */
dc_status dc_test_particles_verify(dc_job *job, dc_test_particle_check *check, const dc_run *run);

void dc_test_particles_free(dc_test_particle_check *check);
