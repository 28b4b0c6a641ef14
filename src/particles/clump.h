/* The bodies that are bound to a centre. The result does not depend on the ranks. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

enum { DC_CLUMP_BODY_BYTES = sizeof(int) + sizeof(bool) };

typedef struct {
    double mass;
    double radius;      /* within which its bodies were sought */
    bool has_neighbour; /* which made that radius less than the farthest body's */
    double velocity[3]; /* of its core */
} dc_clump;

/* Takes out the bodies that could escape from the others, until none is left that could. The
 * potential is that of their mass spread evenly over shells. If the rest lie or move to one side of
 * the core, they are a host or a companion, and it starts again within the radius where those take
 * over. `mass` is that of all bodies, and `farthest` the largest distance from the centre. */
dc_status dc_find_clump(dc_team *team, const dc_particles *particles, double G, double mass,
                        const double centre[3], double farthest, dc_clump *clump);
