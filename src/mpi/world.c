#include "mpi/world.h"

#include "mpi/link.h"

#include <stdlib.h>

bool dc_world_launched(void) {
    static const char *const signs[] = {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK",
                                        "SLURM_STEP_NUM_TASKS"};
    for (int i = 0; i < DC_COUNT(signs); i++)
        if (getenv(signs[i]))
            return true;
    return false;
}

dc_status dc_world_start(dc_team *team, bool without_mpi) {
    *team = (dc_team){.profile = dc_profile_start()};
    if (without_mpi && !dc_world_launched())
        return dc_team_create(team, MPI_COMM_NULL);
    if (!dc_world_launched()) {
        /* Alone, Open MPI needs no daemon (which needs ssh) and no search for networks. */
        setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
        setenv("OMPI_MCA_pml", "ob1", 0);
        setenv("OMPI_MCA_btl", "self", 0);
    }
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    return dc_team_create(team, MPI_COMM_WORLD);
}

void dc_world_end(dc_team *team) {
    int started;
    MPI_Initialized(&started);
    if (started)
        MPI_Barrier(MPI_COMM_WORLD);
    dc_team_free(team);
    if (started)
        MPI_Finalize();
}
