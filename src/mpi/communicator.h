/* The MPI side of a team. Only src/mpi includes this. */
#pragma once

#include "mpi/team.h"

#include <mpi.h>

enum { DC_TAG_SENDRECV, DC_TAG_CLOCK, DC_TAG_MESSAGES, DC_TAG_TEAM };

struct dc_communicator {
    MPI_Comm all, node;    /* MPI_COMM_NULL in a team of one, which never calls MPI */
    int64_t message_limit; /* longer messages are split */
    dc_range *ranges;      /* room for two for each rank */
};

/* Works on a duplicate of `communicator`, or alone if that is MPI_COMM_NULL. Free the team even if
 * this fails. */
dc_status dc_team_create(dc_team *team, MPI_Comm communicator);
