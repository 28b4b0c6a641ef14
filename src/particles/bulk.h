/* A system's mass, and where it is and goes as a whole. The sums are exact. */
#pragma once

#include "mpi/team.h"
#include "particles/placement.h"

/* Returns the mass, and sets the mean velocity. That is 0 if the bodies have no mass. */
double dc_bulk_motion(dc_team *team, const dc_particles *particles, double velocity[3]);
