#include "mpi/communicator.h"

#include "base/passes.h"

/* Posts the next piece of each message that is longer than `done`, and returns their number. */
static int post_pieces(dc_team *team, dc_parts out, dc_parts in, int64_t done,
                       MPI_Request *requests) {
    const int64_t most = team->comm->message_limit;
    /* What a failed trial leaves behind must not be taken for the job's data. */
    const int tag = team->comm->trial_deadline ? DC_TAG_TRIAL : DC_TAG_MESSAGES;
    int pending = 0;
    for (const dc_message *at = in.messages; at < in.messages + in.count; at++)
        if (done < at->bytes.count)
            MPI_Irecv((char *)in.memory + at->bytes.first + done,
                      (int)dc_min(most, at->bytes.count - done), MPI_BYTE, at->peer, tag,
                      team->comm->all, &requests[pending++]);
    for (const dc_message *at = out.messages; at < out.messages + out.count; at++) {
        if (done >= at->bytes.count)
            continue;
        const int bytes = (int)dc_min(most, at->bytes.count - done);
        MPI_Isend((char *)out.memory + at->bytes.first + done, bytes, MPI_BYTE, at->peer, tag,
                  team->comm->all, &requests[pending++]);
        dc_count_sent(team, 1, bytes);
    }
    return pending;
}

int dc_messages_post(dc_team *team, dc_parts out, dc_parts in, MPI_Request *requests) {
    const dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_EXCHANGE);
    const int pending = post_pieces(team, out, in, 0, requests);
    dc_profile_enter(&team->profile, outer);
    return pending;
}

/* Returns false, with the requests given up, if the deadline comes first. */
static bool ends_by(double deadline, MPI_Request *requests, int pending) {
    int ended = 0;
    while (!ended && dc_now() < deadline)
        MPI_Testall(pending, requests, &ended, MPI_STATUSES_IGNORE);
    for (int i = 0; !ended && i < pending; i++) {
        MPI_Cancel(&requests[i]);
        MPI_Request_free(&requests[i]);
    }
    return ended;
}

void dc_messages_complete(dc_team *team, dc_parts out, dc_parts in, MPI_Request *requests,
                          int pending, dc_trace_span label) {
    const dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_EXCHANGE);
    dc_trace_span *span = dc_span_begin(&team->profile, label);
    pending = pending ? pending : post_pieces(team, out, in, 0, requests);
    for (int64_t done = team->comm->message_limit; pending; done += team->comm->message_limit) {
        if (team->comm->trial_deadline && !ends_by(team->comm->trial_deadline, requests, pending))
            break;
        // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it takes the whole array for
        // pending
        MPI_Waitall(pending, requests, MPI_STATUSES_IGNORE);
        pending = post_pieces(team, out, in, done, requests);
    }
    dc_span_end(&team->profile, span);
    dc_profile_enter(&team->profile, outer);
}

void dc_team_sendrecv(dc_team *team, int to, const void *sent, int64_t sent_bytes, int from,
                      void *received, int64_t received_bytes) {
    if (!sent_bytes && !received_bytes)
        return;
    if (to == team->rank && from == team->rank) {
        dc_copy_bytes(received, sent, received_bytes);
        return;
    }
    dc_messages_complete(team, (dc_parts){(void *)sent, &(dc_message){to, {0, sent_bytes}}, 1},
                         (dc_parts){received, &(dc_message){from, {0, received_bytes}}, 1},
                         team->comm->requests, 0,
                         (dc_trace_span){"send and receive", DC_ROW_MPI, to, from,
                                         .sent = sent_bytes, .received = received_bytes});
}

void dc_team_repartition(dc_team *team, int64_t item_bytes, const void *from, dc_range held,
                         void *to, dc_range wanted) {
    enum { HELD, WANTED };
    dc_range own[] = {[HELD] = held, [WANTED] = wanted}, *all = team->comm->ranges;
    dc_team_allgather(team, own, all, sizeof own);
    for (int shift = 0; shift < team->size; shift++) {
        int ahead = (team->rank + shift) % team->size;
        int behind = (team->rank - shift + team->size) % team->size;
        dc_range out = dc_range_overlap(held, all[2 * ahead + WANTED]);
        dc_range in = dc_range_overlap(wanted, all[2 * behind + HELD]);
        const char *sent =
            (const char *)from + (out.count ? out.first - held.first : 0) * item_bytes;
        char *received = (char *)to + (in.count ? in.first - wanted.first : 0) * item_bytes;
        dc_team_sendrecv(team, ahead, sent, out.count * item_bytes, behind, received,
                         in.count * item_bytes);
    }
}

/* Each rank's list starts with itself and goes on round the ring, so that the ranks do not all
 * turn to the same one first. */
static void list_messages(const dc_team *team, int direction, int64_t item_bytes,
                          const int64_t *counts, dc_message *messages) {
    int64_t first = 0;
    for (int rank = 0; rank < team->size; first += counts[rank++] * item_bytes)
        messages[(direction * (rank - team->rank) + team->size) % team->size] =
            (dc_message){rank, {first, counts[rank] * item_bytes}};
}

void dc_team_alltoallv(dc_team *team, int64_t item_bytes, const void *sent,
                       const int64_t *sent_counts, void *received, const int64_t *received_counts) {
    dc_message *out = team->comm->messages, *in = out + team->size;
    list_messages(team, 1, item_bytes, sent_counts, out);
    list_messages(team, -1, item_bytes, received_counts, in);
    dc_team_sendrecv(team, team->rank, (const char *)sent + out->bytes.first, out->bytes.count,
                     team->rank, (char *)received + in->bytes.first, in->bytes.count);
    dc_messages_complete(team, (dc_parts){(void *)sent, out + 1, team->size - 1},
                         (dc_parts){received, in + 1, team->size - 1}, team->comm->requests, 0,
                         (dc_trace_span){"alltoallv", DC_ROW_MPI});
}
