/* MPI's life cycle, for a program that owns it. */
#pragma once

#include "mpi/team.h"

/* Makes a team of all ranks, which die with their launcher. It starts MPI, unless `without_mpi` is
 * set and no launcher started the process. It refuses a launcher's processes that MPI cannot
 * join: each is then a team of one, and only one has a message. Call dc_world_end whatever it
 * returns. */
dc_status dc_world_start(dc_team *team, bool without_mpi);

/* This rank's value for the team's `deadline`. Call it before dc_world_start: one rank may run a
 * program of the scheduler's. */
double dc_world_deadline(void);

/* Print first: once it returns, another rank's exit code may make the launcher end this one. */
void dc_world_end(dc_team *team);

/* Whether a launcher such as mpirun or srun started this process. A lone task of srun does not
 * count: it may be an interactive shell's command. */
bool dc_world_launched(void);
