/* The pull on a few bodies in a periodic cube, by Ewald's sum in double, with no tree and no mesh.
 */
#pragma once

#include "device/device.h"
#include "io/particles/particles.h"
#include "mpi/team.h"

/* The same on all ranks, but for `self`, which is as in dc_plain_job and rises. */
typedef struct {
    int64_t count;
    const int64_t *self;
    const double *position, *softening;
} dc_ewald_probes;

/* Fills in a triple for each probe, for G = 1. Its error is about 1e-4 of the pull from across the
 * box. */
dc_status dc_ewald_pull(dc_team *team, dc_isa isa, const dc_particles *particles,
                        dc_ewald_probes probes, double *pull);

/* For G = 1: the mean mass over the square of the mean spacing. Where the pulls on a body cancel,
 * this gives its error a scale. Collective. */
double dc_neighbour_pull(dc_team *team, const dc_particles *particles);
