/* A system's mass, and where it is and goes as a whole. The sums are exact. */
#pragma once

#include "mpi/team.h"
#include "particles/placement.h"

/* Returns the mass of the bodies that are `chosen`, or of all for NULL, and sets their mean
 * velocity. That is 0 if they have no mass. */
double dc_bulk_motion(dc_team *team, const dc_particles *particles, const bool *chosen,
                      double velocity[3]);
