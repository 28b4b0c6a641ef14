#include "mpi/embedded.h"

#include "mpi/communicator.h"

static bool mpi_runs(void) {
    int started, ended;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

dc_status dc_embedded_init(dc_team *team, const int *communicator) {
    team->profile = dc_profile_start();
    if (!communicator)
        return dc_team_create(team, MPI_COMM_NULL);
    if (!mpi_runs())
        return dc_refuse(&team->error,
                         "MPI is not running; start it first, and use the MPI library that "
                         "distcompute was built with");
    MPI_Comm given = MPI_Comm_f2c(*communicator);
    int between_groups = 0;
    /* Open MPI turns a handle that it does not know into a null pointer. */
    if (!given || given == MPI_COMM_NULL || MPI_Comm_test_inter(given, &between_groups) ||
        between_groups)
        return dc_refuse(&team->error,
                         "%d is not the handle of a communicator within one group; pass "
                         "MPI_Comm_c2f(communicator)",
                         *communicator);
    return dc_team_create(team, given);
}

bool dc_embedded_mpi_finalized(const dc_team *team) {
    return team->size > 1 && !mpi_runs();
}

void dc_embedded_free(dc_team *team) {
    if (dc_embedded_mpi_finalized(team))
        team->size = 1; /* its communicators went with MPI */
    dc_team_free(team);
}
