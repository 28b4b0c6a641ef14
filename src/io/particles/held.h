/* Bodies that the library's caller holds in memory, as a command's input and its result. */
#pragma once

#include "io/particles/source.h"

typedef struct dc_held_bodies {
    int64_t total;
    dc_range own;
    bool has_softening; /* on all ranks */
    const double *mass, *softening;
    double *position, *velocity;
} dc_held_bodies;

/* For a source whose request has them. Not collective. */
void dc_held_bodies_open(dc_particle_source *source);

/* Gives the caller the particles' positions and velocities. */
void dc_held_bodies_update(dc_team *team, const dc_held_bodies *held,
                           const dc_particles *particles);
