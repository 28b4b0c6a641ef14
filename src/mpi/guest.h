/* Teams in a program that owns MPI's life cycle, or has no MPI. */
#pragma once

#include "mpi/team.h"

/* Makes a zeroed team one of the ranks of a communicator, given by its Fortran handle; or, with
 * NULL, of this process alone. Leave it whatever this returns. */
dc_status dc_guest_join(dc_team *team, const int *communicator);

/* Whether the team needs MPI, and that has ended. Not collective. */
bool dc_guest_stranded(const dc_team *team);

void dc_guest_leave(dc_team *team);
