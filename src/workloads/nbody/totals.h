/* Mass, energy and momenta. They are exact sums, so they do not depend on the ranks. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

typedef enum {
    DC_TOTAL_MASS,
    DC_TOTAL_KINETIC,
    DC_TOTAL_POTENTIAL,
    DC_TOTAL_MOMENTUM,
    DC_TOTAL_ANGULAR_MOMENTUM = DC_TOTAL_MOMENTUM + 3,
    DC_TOTALS = DC_TOTAL_ANGULAR_MOMENTUM + 3
} dc_total;

typedef struct {
    dc_exact_sum sum[DC_TOTALS];
    double value[DC_TOTALS];
} dc_totals;

/* Sums this rank's bodies. For any one thread, and not collective. */
void dc_totals_sum(dc_totals *totals, const dc_particles *particles);

/* Fills in the values. Returns false if one is not finite, as any such body makes it. */
bool dc_totals_merge(dc_team *team, dc_totals *totals);

/* Both of those, for a system as it was read. Refuses totals that are not finite, and warns where
 * the bodies are far from bound, which is how a wrong G shows. */
dc_status dc_totals_of_input(dc_team *team, dc_totals *totals, const dc_particles *particles);
