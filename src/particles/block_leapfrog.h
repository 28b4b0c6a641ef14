/* The leapfrog with a step for each body: a power of two, by its acceleration and softening. All
 * bodies drift to each block's time, and those that are due there get forces and kicks. */
#pragma once

#include "kernels/particles/levels.h"
#include "particles/leapfrog.h"

#define DC_LEAPFROG_ETA 0.005

/* Among few bodies with mass, or none, each orbit counts, and one encounter for much of the energy.
 */
static inline double dc_leapfrog_eta(int64_t sources) {
    return sources > 1024 ? DC_LEAPFROG_ETA : sources > 64 ? 1e-3 : 1e-4;
}

/* The host's bytes for each body. */
enum { DC_BLOCK_LEAPFROG_BYTES = 4 * sizeof(double) };

/* Its memory belongs to the device, and to the particles' arena. It must not be moved. */
typedef struct {
    dc_integrator integrator;
    dc_leapfrog *leapfrog; /* has the forces */
    dc_level_job job;
    int64_t blocks;
    double body_steps;
    double least_physical; /* the least limit on the softening of a body with mass, or infinity */
    int64_t *all;          /* the bodies at each level, on all ranks; pinned */
} dc_block_leapfrog;

/* The softening that counts for a body with less: the least of those with mass, or without any, of
 * all. Collective. */
double dc_least_softening(dc_team *team, const dc_particles *particles);

/* That softening must be above 0, and the leapfrog's system must have tags. */
dc_status dc_block_leapfrog_create(dc_block_leapfrog *blocks, dc_leapfrog *leapfrog, double eta);
