/* Where no body has mass, each keeps its own energy in a static potential. That judges the steps,
 * in place of the total energy, which is 0. */
#pragma once

#include "particles/energy.h"

/* Its memory belongs to the particles' arena. */
typedef struct {
    const dc_particles *particles;
    const dc_external *external;
    double *first;    /* each body's energy for a unit mass, in the input */
    dc_exact_sum sum; /* of this rank's errors at the latest moment */
    double worst;
    uint64_t worst_id;
    double largest; /* on all ranks, since this start */
} dc_tracers;

dc_status dc_tracers_create(dc_team *team, dc_tracers *tracers, dc_particles *particles,
                            const dc_external *external);

/* For any one thread, and not collective. */
void dc_tracers_measure(dc_tracers *tracers);

/* Warns of the first error above the limit, and fails if their mean is above the tolerance. */
dc_status dc_tracers_judge(dc_team *team, dc_tracers *tracers, double time, double tolerance,
                           const char *step_option);
