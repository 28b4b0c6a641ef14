/* Mass, energy and momenta. They are exact sums, so they do not depend on the ranks. */
#pragma once

#include "io/particles/particles.h"
#include "kernels/particles/external.h"
#include "mpi/team.h"

typedef enum {
    DC_TOTAL_MASS,
    DC_TOTAL_KINETIC,
    DC_TOTAL_POTENTIAL, /* of the bodies in their own field */
    DC_TOTAL_EXTERNAL,
    /* In an external potential, the leapfrog conserves not the energy but the energy plus dt^2
     * times this: the sum of m (-v . jerk / 12 - a^2 / 24). */
    DC_TOTAL_EXTERNAL_SHADOW,
    DC_TOTAL_MOMENTUM,
    DC_TOTAL_ANGULAR_MOMENTUM = DC_TOTAL_MOMENTUM + 3,
    DC_TOTALS = DC_TOTAL_ANGULAR_MOMENTUM + 3
} dc_total;

typedef struct {
    dc_exact_sum sum[DC_TOTALS];
    double value[DC_TOTALS];
    bool periodic;
} dc_totals;

/* Both are collective. */
double dc_total_mass(dc_team *team, const dc_particles *particles);
double dc_largest_softening(dc_team *team, const dc_particles *particles);

/* Sums this rank's bodies. Not collective, so a worker may call it. The energies of comoving bodies
 * are the peculiar ones, and their momentum is a times the peculiar one, which is conserved. */
void dc_totals_sum(dc_totals *totals, const dc_particles *particles, const dc_external *external,
                   double time);

/* Fills in the values. Returns false if one is not finite, as any such body makes it. */
bool dc_totals_merge(dc_team *team, dc_totals *totals);

/* Sums and merges, for a system as it was read. Refuses totals that are not finite, and warns where
 * the bodies are far from bound, which is how a wrong G shows. */
dc_status dc_totals_of_input(dc_team *team, dc_totals *totals, const dc_particles *particles,
                             const dc_external *external);

/* The bodies' own potential energy, and that in the external field. */
double dc_totals_potential(const dc_totals *totals);

/* Without that of the centre of mass. */
double dc_totals_internal_kinetic(const dc_totals *totals);

/* What an error of energy counts relative to: |E|, unless that is zero. */
double dc_totals_energy_scale(const dc_totals *totals);

/* Turns such an error into one relative to the internal energy. NaN if no two bodies have mass, and
 * in a periodic box. */
double dc_totals_internal_factor(const dc_totals *totals);

/* Each body's potential with the external part. `whole` may be the particles' own. Not collective.
 */
void dc_whole_potentials(const dc_particles *particles, const dc_external *external, double *whole);
