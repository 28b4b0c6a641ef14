#include "mpi/communicator.h"

#include <math.h>

enum { ROUND_TRIPS = 8 };

static void tell_the_time(MPI_Comm all, int rank) {
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        MPI_Recv(NULL, 0, MPI_BYTE, rank, DC_TAG_CLOCK, all, MPI_STATUS_IGNORE);
        MPI_Send(&(double){dc_now()}, 1, MPI_DOUBLE, rank, DC_TAG_CLOCK, all);
    }
}

/* Rank 0 reads its clock between the question and the answer, which bounds the offset. */
static dc_clock_offset ask_the_time(MPI_Comm all) {
    double least = -INFINITY, most = INFINITY, answered = 0;
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        double asked = dc_now(), theirs;
        MPI_Send(NULL, 0, MPI_BYTE, 0, DC_TAG_CLOCK, all);
        MPI_Recv(&theirs, 1, MPI_DOUBLE, 0, DC_TAG_CLOCK, all, MPI_STATUS_IGNORE);
        answered = dc_now();
        least = fmax(least, theirs - answered);
        most = fmin(most, theirs - asked);
    }
    /* Ranks on one node read the very same clock, and no estimate is better than that. */
    if (least <= 0 && most >= 0)
        return (dc_clock_offset){.at = answered, .error = fmax(-least, most)};
    return (dc_clock_offset){answered, (least + most) / 2, fabs(most - least) / 2};
}

dc_clock_offset dc_team_clock_offset(dc_team *team) {
    if (team->rank)
        return ask_the_time(team->comm->all);
    for (int rank = 1; rank < team->size; rank++)
        tell_the_time(team->comm->all, rank);
    return (dc_clock_offset){.at = dc_now()};
}
