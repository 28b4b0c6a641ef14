/* MPI's life cycle, for a program that owns it. */
#pragma once

#include "mpi/team.h"

/* Makes a team of all ranks. It starts MPI, unless `without_mpi` is set and no launcher started the
 * process. Call dc_world_end whatever it returns. */
dc_status dc_world_start(dc_team *team, bool without_mpi);

/* Print first: once it returns, another rank's exit code may make the launcher end this one. */
void dc_world_end(dc_team *team);

/* Whether a launcher such as mpirun or srun started this process. */
bool dc_world_launched(void);
