#include "mpi/communicator.h"

#include "base/passes.h"

void dc_team_sendrecv(dc_team *team, int to, const void *sent, int64_t sent_bytes, int from,
                      void *received, int64_t received_bytes) {
    if (!sent_bytes && !received_bytes)
        return;
    if (to == team->rank && from == team->rank) {
        dc_copy_bytes(received, sent, received_bytes);
        return;
    }
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_EXCHANGE);
    dc_trace_span *span = dc_span_begin(
        &team->profile, (dc_trace_span){"send and receive", DC_ROW_MPI, to, from,
                                        .sent = sent_bytes, .received = received_bytes});
    int64_t most = team->comm->message_limit;
    for (int64_t done = 0; done < dc_max(sent_bytes, received_bytes); done += most) {
        int out = (int)dc_max(0, dc_min(most, sent_bytes - done));
        int in = (int)dc_max(0, dc_min(most, received_bytes - done));
        MPI_Sendrecv(out ? (const char *)sent + done : NULL, out, MPI_BYTE,
                     out ? to : MPI_PROC_NULL, DC_TAG_SENDRECV, in ? (char *)received + done : NULL,
                     in, MPI_BYTE, in ? from : MPI_PROC_NULL, DC_TAG_SENDRECV, team->comm->all,
                     MPI_STATUS_IGNORE);
        team->profile.bytes_sent += out;
        team->profile.messages_sent += out > 0;
    }
    dc_span_end(&team->profile, span);
    dc_profile_enter(&team->profile, outer);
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

enum { PARTNERS = 16 };

/* The next message to and from each of several ranks, side by side. Returns whether there was any.
 */
static bool alltoallv_round(dc_team *team, int first_shift, int64_t done, const char *sent,
                            char *received) {
    const dc_range *out = team->comm->ranges, *in = out + team->size;
    const int64_t most = team->comm->message_limit;
    MPI_Request requests[2 * PARTNERS];
    int pending = 0;
    for (int shift = first_shift; shift < dc_min(team->size, first_shift + PARTNERS); shift++) {
        const int to = (team->rank + shift) % team->size,
                  from = (team->rank - shift + team->size) % team->size;
        if (done < in[from].count)
            MPI_Irecv(received + in[from].first + done, (int)dc_min(most, in[from].count - done),
                      MPI_BYTE, from, DC_TAG_SENDRECV, team->comm->all, &requests[pending++]);
        if (done >= out[to].count)
            continue;
        const int bytes = (int)dc_min(most, out[to].count - done);
        MPI_Isend(sent + out[to].first + done, bytes, MPI_BYTE, to, DC_TAG_SENDRECV,
                  team->comm->all, &requests[pending++]);
        team->profile.bytes_sent += bytes;
        team->profile.messages_sent++;
    }
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it takes the whole array for pending
    MPI_Waitall(pending, requests, MPI_STATUSES_IGNORE);
    return pending;
}

void dc_team_alltoallv(dc_team *team, int64_t item_bytes, const void *sent,
                       const int64_t *sent_counts, void *received, const int64_t *received_counts) {
    dc_range *out = team->comm->ranges, *in = out + team->size;
    for (int rank = 0; rank < team->size; rank++) {
        out[rank] =
            (dc_range){rank ? dc_range_end(out[rank - 1]) : 0, sent_counts[rank] * item_bytes};
        in[rank] =
            (dc_range){rank ? dc_range_end(in[rank - 1]) : 0, received_counts[rank] * item_bytes};
    }
    dc_team_sendrecv(team, team->rank, (const char *)sent + out[team->rank].first,
                     out[team->rank].count, team->rank, (char *)received + in[team->rank].first,
                     in[team->rank].count);
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_EXCHANGE);
    dc_trace_span *span = dc_span_begin(&team->profile, (dc_trace_span){"alltoallv", DC_ROW_MPI});
    for (int shift = 1; shift < team->size; shift += PARTNERS)
        for (int64_t done = 0; alltoallv_round(team, shift, done, sent, received);)
            done += team->comm->message_limit;
    dc_span_end(&team->profile, span);
    dc_profile_enter(&team->profile, outer);
}
