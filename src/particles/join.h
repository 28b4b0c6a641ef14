/* Two sets of bodies as one. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

/* Shifts the second set's ids past the first's, unless their ranges lie apart. */
dc_status dc_separate_ids(dc_team *team, const dc_particles *first, dc_particles *second);

/* Gives `joined`, which has its header, the first set's bodies and then the second's, in even
 * shares. Extra fields stay behind. */
dc_status dc_join_bodies(dc_team *team, const dc_particles *first, const dc_particles *second,
                         dc_particles *joined);
