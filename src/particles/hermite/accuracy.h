/* The η that a system gets when none is given. */
#pragma once

#include "io/particles/particles.h"
#include "kernels/particles/external.h"
#include "mpi/team.h"

/* For a cluster at rest, whose orbits are chaotic, so that only its statistics can be right. */
#define DC_CLUSTER_ETA 0.01

/* Up to so many bodies with mass are planets or a multiple star, and no cluster. */
enum { DC_FEW_SOURCES = 64 };

/* With this share of all mass, one body rules the others' orbits. Two stars with a disc have it. */
#define DC_RULING_SHARE 0.25

/* It depends on the start alone, and not on the ranks or the run's length. Collective. */
double dc_suitable_eta(dc_team *team, const dc_particles *particles, const dc_external *external);
