/* A team's ranks, for another library that sends messages of its own. */
#pragma once

#include "mpi/team.h"

#include <mpi.h>

/* It stays the team's. MPI_COMM_NULL if the team runs without MPI. Not collective. */
MPI_Comm dc_team_lend(const dc_team *team);
