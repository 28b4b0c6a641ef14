#include "mpi/lend.h"

#include "mpi/communicator.h"

MPI_Comm dc_team_lend(const dc_team *team) {
    return team->size > 1 ? team->comm->all : team->comm->has_mpi ? MPI_COMM_SELF : MPI_COMM_NULL;
}
