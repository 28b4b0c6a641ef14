/* Messages to and from several ranks at once, under way while the caller works. */
#pragma once

#include "base/arena.h"
#include "mpi/team.h"

typedef struct {
    int peer;
    dc_range bytes; /* of the buffer */
} dc_message;

/* A set of messages that is sent again and again. At most one goes each way between two ranks. */
typedef struct {
    dc_message *out, *in;
    int out_count, in_count;
    void *requests;
    int pending;
} dc_messages;

/* Call it once the lists are filled in. Errors go to the team. Not collective. */
void dc_messages_prepare(dc_team *team, dc_messages *messages, dc_arena *arena);

/* Only the partners must call these, but in one common order. */
void dc_messages_start(dc_team *team, dc_messages *messages, const void *sent, void *received);
void dc_messages_finish(dc_team *team, dc_messages *messages);
