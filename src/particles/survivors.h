/* What is left of a set of bodies that merge, and their radii. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

/* Copies each body's field of that name, if it has one, into zeroed memory. Not collective. */
void dc_read_radii(const dc_particles *particles, double *radius);

/* Refuses a negative radius, and an input without any. */
dc_status dc_check_radii(dc_team *team, const dc_particles *particles, uint64_t *checksum);

/* Makes room in `left` for all bodies of `all`, with forces. Its memory belongs to their arena. */
dc_status dc_survivors_create(dc_team *team, dc_particles *left, dc_particles *all);

/* Copies those whose radius is not negative, with that radius and that mass. */
void dc_survivors_take(dc_team *team, dc_particles *left, const dc_particles *all,
                       const double *mass, const double *radius);
