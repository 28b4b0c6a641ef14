/* A comoving softening that stops growing at a physical length, as in GADGET and SWIFT. The bodies'
 * own softenings are always the comoving lengths at their present scale factor. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

/* The comoving length at that scale factor; at 0, the one before any limit. */
static inline double dc_limited_softening(dc_softening_limit limit, double scale_factor) {
    return limit.physical > 0 && limit.comoving * scale_factor > limit.physical
               ? limit.physical / scale_factor
               : limit.comoving;
}

/* The header's scale factor, or 0 if its values are not comoving. */
double dc_softening_epoch(const dc_particle_header *header);

/* Whether the type has a softening with a limit, and comoving values. */
bool dc_softening_is_limited(const dc_particle_header *header, int type);

/* The scale factor from which some type's softening shrinks, or infinity. */
double dc_softening_onset(const dc_particle_header *header);

/* Gives the bodies of each type with a limit their length at that scale factor. Not collective. */
void dc_limit_softenings(dc_particles *particles, double scale_factor);

/* For bodies as they were read. A type keeps its limit only if its bodies have the length that
 * follows from it, since any other was given to them after the run. */
void dc_check_softening_limits(dc_team *team, dc_particles *particles);
