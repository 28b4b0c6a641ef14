#include "mpi/communicator.h"

#include "base/words.h"

#include <stdlib.h>
#include <unistd.h>

static int64_t message_limit(void) {
    const int64_t limit = dc_environment_integer("DISTCOMPUTE_MESSAGE_LIMIT");
    return limit < 0 ? DC_GIB : dc_max(sizeof(int64_t), dc_min(limit, DC_GIB));
}

dc_status dc_team_create(dc_team *team, MPI_Comm communicator) {
    team->rank = 0;
    team->size = 1;
    if (communicator != MPI_COMM_NULL) {
        MPI_Comm_rank(communicator, &team->rank);
        MPI_Comm_size(communicator, &team->size);
    }
    gethostname(team->node_name, sizeof team->node_name - 1);
    const size_t room = 2 * (size_t)team->size;
    struct dc_communicator *comm =
        malloc(sizeof *comm + room * (sizeof(dc_range) + sizeof(dc_message) + sizeof(MPI_Request)));
    int64_t limit = comm ? message_limit() : 0;
    if (team->size > 1)
        MPI_Allreduce(MPI_IN_PLACE, &limit, 1, MPI_INT64_T, MPI_MIN, communicator);
    if (!comm || !limit) {
        free(comm);
        return dc_fail(&team->error, "out of memory at the start");
    }
    comm->has_mpi = communicator != MPI_COMM_NULL;
    comm->message_limit = limit;
    comm->trial_deadline = 0;
    comm->ranges = (dc_range *)(comm + 1);
    comm->messages = (dc_message *)(comm->ranges + room);
    comm->requests = (MPI_Request *)(comm->messages + room);
    comm->all = comm->node = MPI_COMM_NULL;
    if (team->size > 1) {
        MPI_Comm_dup(communicator, &comm->all);
        MPI_Comm_split_type(comm->all, MPI_COMM_TYPE_SHARED, team->rank, MPI_INFO_NULL,
                            &comm->node);
    }
    team->comm = comm;
    return DC_OK;
}

dc_status dc_team_create_part(const dc_team *whole, const int *ranks, int count, dc_team *part) {
    MPI_Comm communicator = MPI_COMM_NULL;
    if (count > 1) {
        MPI_Group all, some;
        MPI_Comm_group(whole->comm->all, &all);
        MPI_Group_incl(all, count, ranks, &some);
        MPI_Comm_create_group(whole->comm->all, some, DC_TAG_TEAM, &communicator);
        MPI_Group_free(&some);
        MPI_Group_free(&all);
    }
    if (!dc_team_create(part, communicator))
        part->comm->has_mpi = whole->comm->has_mpi;
    if (count > 1)
        MPI_Comm_free(&communicator);
    return part->error.status;
}

void dc_team_free(dc_team *team) {
    if (!team->comm)
        return;
    if (team->size > 1) {
        MPI_Comm_free(&team->comm->node);
        MPI_Comm_free(&team->comm->all);
    }
    free(team->comm);
    team->comm = NULL;
}

dc_status dc_team_check_cancelled(const dc_team *team, dc_error *error) {
    if (team->cancelled && atomic_load(team->cancelled))
        dc_error_set(error, DC_FAILED, "the job was cancelled");
    return error->status;
}

dc_status dc_team_agree(dc_team *team) {
    dc_error *error = &team->error;
    dc_team_check_cancelled(team, error);
    enum { FIRST_FAILED, FIRST_SOUND };
    int64_t first[] = {[FIRST_FAILED] = error->status ? team->rank : team->size,
                       [FIRST_SOUND] = error->status ? team->size : team->rank};
    dc_team_allreduce_integers(team, DC_MIN, first, DC_COUNT(first));
    if (first[FIRST_FAILED] == team->size)
        return DC_OK;
    if (error->status == DC_FAILED && first[FIRST_SOUND] < team->size)
        dc_append(error->message, sizeof error->message, " (rank %d on %s)", team->rank,
                  team->node_name);
    dc_team_broadcast(team, (int)first[FIRST_FAILED], error, sizeof *error);
    return error->status;
}

void dc_team_say(dc_team *team, dc_tone tone, const char *format, ...) {
    if (team->rank)
        return;
    char message[DC_MESSAGE_SIZE];
    DC_FORMAT_ARGUMENTS(message, sizeof message, format);
    if (team->listener.say)
        team->listener.say(team->listener.context, tone, message);
    if (team->recorder.say)
        team->recorder.say(team->recorder.context, tone, message);
}

void dc_team_progress(dc_team *team, dc_progress progress) {
    if (!team->rank && team->recorder.progress)
        team->recorder.progress(team->recorder.context, &progress);
    if (!team->rank && team->listener.progress)
        team->listener.progress(team->listener.context, &progress);
}

dc_range dc_team_node(const dc_team *team) {
    int rank = 0, size = 1;
    if (team->size > 1) {
        MPI_Comm_rank(team->comm->node, &rank);
        MPI_Comm_size(team->comm->node, &size);
    }
    return (dc_range){rank, size};
}
