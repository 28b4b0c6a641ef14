#include "mpi/communicator.h"

#include <math.h>

enum { ROUND_TRIPS = 8 };

static void tell_the_time(MPI_Comm all, int rank) {
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        MPI_Recv(NULL, 0, MPI_BYTE, rank, DC_TAG_CLOCK, all, MPI_STATUS_IGNORE);
        MPI_Send(&(double){dc_now()}, 1, MPI_DOUBLE, rank, DC_TAG_CLOCK, all);
    }
}

/* Rank 0 reads its clock between the question and the answer. The quickest trip counts. */
static dc_clock_offset ask_the_time(MPI_Comm all) {
    dc_clock_offset best = {.error = INFINITY};
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        double asked = dc_now(), theirs;
        MPI_Send(NULL, 0, MPI_BYTE, 0, DC_TAG_CLOCK, all);
        MPI_Recv(&theirs, 1, MPI_DOUBLE, 0, DC_TAG_CLOCK, all, MPI_STATUS_IGNORE);
        const double half = (dc_now() - asked) / 2, offset = theirs - (asked + half);
        /* Ranks on one node read the very same clock, and no estimate is better than that. */
        if (half < best.error)
            best = (dc_clock_offset){asked + half, fabs(offset) <= half ? 0 : offset, half};
    }
    return best;
}

dc_clock_offset dc_team_clock_offset(dc_team *team) {
    if (team->rank)
        return ask_the_time(team->comm->all);
    for (int rank = 1; rank < team->size; rank++)
        tell_the_time(team->comm->all, rank);
    return (dc_clock_offset){.at = dc_now()};
}
