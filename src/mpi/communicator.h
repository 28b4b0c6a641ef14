/* The MPI side of a team. Only src/mpi includes this. */
#pragma once

#include "mpi/team.h"

#include <mpi.h>

enum { DC_TAG_MESSAGES, DC_TAG_CLOCK, DC_TAG_TEAM, DC_TAG_TRIAL, DC_TAG_FAILURE };

struct dc_communicator {
    MPI_Comm all, node;    /* MPI_COMM_NULL in a team of one, which never calls MPI */
    bool has_mpi;          /* MPI has been started for it, so that a library may call it */
    int64_t message_limit; /* longer messages are split */
    double trial_deadline; /* by dc_now, while a route is on trial; else 0 */
    /* Each has room for two for each rank, for the length of one call. */
    dc_range *ranges;
    dc_message *messages;
    MPI_Request *requests;
};

/* Works on a duplicate of `communicator`, or alone if that is MPI_COMM_NULL. Free the team even if
 * this fails. */
dc_status dc_team_create(dc_team *team, MPI_Comm communicator);

/* Gets messages under way, and returns the number of pending requests: one for each message at
 * most. Only the partners must call it. */
int dc_messages_post(dc_team *team, dc_parts out, dc_parts in, MPI_Request *requests);

/* Returns once they have all gone and come. With no `pending` requests, it posts them first. In a
 * trial it gives up at the deadline. */
void dc_messages_complete(dc_team *team, dc_parts out, dc_parts in, MPI_Request *requests,
                          int pending, dc_trace_span label);

static inline void dc_count_sent(dc_team *team, int64_t messages, int64_t bytes) {
    team->profile.messages_sent += messages;
    team->profile.bytes_sent += bytes;
}
