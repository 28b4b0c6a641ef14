/* The η that a system gets when none is given. */
#pragma once

#include "io/particles/particles.h"
#include "kernels/particles/external.h"
#include "mpi/team.h"

/* For a cluster at rest, whose orbits are chaotic, so that only its statistics can be right. */
#define DC_CLUSTER_ETA 0.01

/* It depends on the start alone, and not on the ranks or the run's length. Collective. */
double dc_suitable_eta(dc_team *team, const dc_particles *particles, const dc_external *external);

/* Whether the bodies are many, and no one rules them; as against planets or a multiple star.
 * Collective. */
bool dc_is_cluster(dc_team *team, const dc_particles *particles, const dc_external *external);
