/* What is left of a set of bodies that merge, and their radii. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

/* Fills in each body's radius from its field of that name, or with 0. Refuses an input without any.
 */
dc_status dc_read_radii(dc_team *team, const dc_particles *particles, double *radius);

/* Makes room in `left` for all bodies of `all`, with forces. Its memory belongs to their arena. */
dc_status dc_survivors_create(dc_team *team, dc_particles *left, dc_particles *all);

/* Copies those whose radius is not negative, with that radius and that mass. */
void dc_survivors_take(dc_team *team, dc_particles *left, const dc_particles *all,
                       const double *mass, const double *radius);
