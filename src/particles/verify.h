/* Checks the forces on a sample of bodies against a plain sum in long double on the CPU. */
#pragma once

#include "io/particles/particles.h"
#include "kernels/particles/gravity.h"
#include "mpi/team.h"

/* An error is relative to the sum of the sizes of a body's terms, so that a body whose forces
 * cancel does not fail. It is NaN if any value was. */
typedef struct {
    int64_t samples;
    double median, largest;
    double median_limit, largest_limit;
    bool passed;
} dc_force_check;

/* `theta` is that of the tree, or 0 for direct forces. */
dc_force_check dc_verify_forces(dc_team *team, const dc_particles *particles,
                                const dc_external *external, dc_precision precision, double theta);
