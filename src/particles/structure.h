/* A system's density centre, and the radii about it that hold parts of its mass.
 *
 * The centre comes from a sample that all ranks hold alike, and the radii from integer histograms
 * of all bodies. So neither depends on the ranks, and neither takes memory for each body. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

enum { DC_MASS_RADII = 3 };

/* All NaN if no body has mass. */
typedef struct {
    double centre[3];
    double radius[DC_MASS_RADII]; /* of 10, 50 and 90% of the mass, to 8 digits */
} dc_structure;

/* `mass` is that of all bodies, whose positions must be finite. */
dc_status dc_structure_measure(dc_team *team, const dc_particles *particles, double mass,
                               dc_structure *structure);
