/* Checksums that tell whether two runs started from the same bodies. Checkpoints store them. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

typedef struct {
    uint64_t bodies;    /* the time, and each one's id, type, mass, position and velocity */
    uint64_t softening; /* each body's softening */
} dc_fingerprint;

dc_fingerprint dc_particles_fingerprint(dc_team *team, const dc_particles *particles);
