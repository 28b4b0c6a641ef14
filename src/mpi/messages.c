#include "mpi/messages.h"

#include "mpi/communicator.h"

void dc_messages_prepare(dc_team *team, dc_messages *messages, dc_arena *arena) {
    int64_t parts = 0;
    for (int i = 0; i < messages->out_count; i++)
        parts += dc_ceil_div(messages->out[i].bytes.count, team->comm->message_limit);
    for (int i = 0; i < messages->in_count; i++)
        parts += dc_ceil_div(messages->in[i].bytes.count, team->comm->message_limit);
    messages->requests = dc_arena_alloc(arena, parts, sizeof(MPI_Request), &team->error);
}

void dc_messages_start(dc_team *team, dc_messages *messages, const void *sent, void *received) {
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_EXCHANGE);
    MPI_Request *requests = messages->requests;
    const int64_t most = team->comm->message_limit;
    for (const dc_message *in = messages->in; in < messages->in + messages->in_count; in++)
        for (int64_t at = in->bytes.first; at < dc_range_end(in->bytes); at += most)
            MPI_Irecv((char *)received + at, (int)dc_min(most, dc_range_end(in->bytes) - at),
                      MPI_BYTE, in->peer, DC_TAG_MESSAGES, team->comm->all,
                      &requests[messages->pending++]);
    for (const dc_message *out = messages->out; out < messages->out + messages->out_count; out++) {
        for (int64_t at = out->bytes.first; at < dc_range_end(out->bytes); at += most) {
            MPI_Isend((const char *)sent + at, (int)dc_min(most, dc_range_end(out->bytes) - at),
                      MPI_BYTE, out->peer, DC_TAG_MESSAGES, team->comm->all,
                      &requests[messages->pending++]);
            team->profile.messages_sent++;
        }
        team->profile.bytes_sent += out->bytes.count;
    }
    dc_profile_enter(&team->profile, outer);
}

void dc_messages_finish(dc_team *team, dc_messages *messages) {
    if (!messages->pending)
        return;
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_EXCHANGE);
    dc_trace_span *span =
        dc_span_begin(&team->profile, (dc_trace_span){"wait for neighbours", DC_ROW_MPI});
    MPI_Waitall(messages->pending, messages->requests, MPI_STATUSES_IGNORE);
    dc_span_end(&team->profile, span);
    messages->pending = 0;
    dc_profile_enter(&team->profile, outer);
}
