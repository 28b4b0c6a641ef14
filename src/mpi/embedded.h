/* Teams in a program that owns MPI's life cycle, or has no MPI. */
#pragma once

#include "mpi/team.h"

/* Makes a zeroed team one of the ranks of a communicator, given by its Fortran handle; or, with
 * NULL, of this process alone. Call dc_embedded_free whatever this returns. */
dc_status dc_embedded_init(dc_team *team, const int *communicator);

/* Whether the team needs MPI, and that has ended. Not collective. */
bool dc_embedded_mpi_finalized(const dc_team *team);

void dc_embedded_free(dc_team *team);
