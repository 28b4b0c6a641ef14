/* Bodies on the devices, under direct gravity and fourth-order Hermite with block time steps. */
#pragma once

#include "particles/hermite/binaries.h"
#include "particles/hermite/collisions.h"
#include "particles/hermite/state.h"
#include "particles/integrator.h"
#include "particles/partition.h"

/* Its memory belongs to the device, and to the particles' arena. It must not be moved. */
typedef struct {
    dc_system system; /* it counts sources times targets for each evaluation */
    dc_integrator integrator;
    dc_partition partition;
    dc_blocks blocks;
    dc_binaries binaries;
    dc_collisions collisions;
    dc_particles survivors;
    double *radius;        /* in the input's order */
    dc_hermite_state kept; /* on the host and in the input's order, as a checkpoint has it */
    double scheme;         /* the version of that state */
    double *spare;
} dc_hermite;

/* As dc_direct_need. */
dc_memory_need dc_hermite_need(int64_t bodies, int ranks, bool lean);

/* As dc_direct_create. Steps are `longest` over powers of two, or any powers of two if that is 0.
 * If any body is softened, binaries move directly. */
dc_status dc_hermite_create(dc_hermite *hermite, dc_team *team, dc_device *device,
                            dc_particles *particles, const dc_external *external, double eta,
                            double longest, dc_binary_motion binaries, bool lean);

/* Call it before the start. Binaries then move directly. */
dc_status dc_hermite_allow_collisions(dc_hermite *hermite, dc_collision_rule rule,
                                      dc_run_folder *folder);
