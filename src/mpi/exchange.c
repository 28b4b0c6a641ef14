#include "mpi/link.h"

#include <string.h>

void dc_team_exchange(dc_team *team, int to, const void *sent, int64_t sent_bytes, int from,
                      void *received, int64_t received_bytes) {
    if (!sent_bytes && !received_bytes)
        return;
    if (to == team->rank && from == team->rank) {
        memcpy(received, sent, (size_t)received_bytes);
        return;
    }
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_EXCHANGE);
    dc_trace_span *span = dc_span_begin(
        &team->profile, (dc_trace_span){"send and receive", DC_ROW_MPI, to, from,
                                        .sent = sent_bytes, .received = received_bytes});
    int64_t most = team->link->message_limit;
    for (int64_t done = 0; done < dc_max(sent_bytes, received_bytes); done += most) {
        int out = (int)dc_max(0, dc_min(most, sent_bytes - done));
        int in = (int)dc_max(0, dc_min(most, received_bytes - done));
        MPI_Sendrecv(out ? (const char *)sent + done : NULL, out, MPI_BYTE,
                     out ? to : MPI_PROC_NULL, DC_TAG_EXCHANGE, in ? (char *)received + done : NULL,
                     in, MPI_BYTE, in ? from : MPI_PROC_NULL, DC_TAG_EXCHANGE, team->link->all,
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
    dc_range own[] = {[HELD] = held, [WANTED] = wanted}, *all = team->link->ranges;
    dc_team_gather(team, own, all, sizeof own);
    for (int shift = 0; shift < team->size; shift++) {
        int ahead = (team->rank + shift) % team->size;
        int behind = (team->rank - shift + team->size) % team->size;
        dc_range out = dc_range_overlap(held, all[2 * ahead + WANTED]);
        dc_range in = dc_range_overlap(wanted, all[2 * behind + HELD]);
        const char *sent =
            (const char *)from + (out.count ? out.first - held.first : 0) * item_bytes;
        char *received = (char *)to + (in.count ? in.first - wanted.first : 0) * item_bytes;
        dc_team_exchange(team, ahead, sent, out.count * item_bytes, behind, received,
                         in.count * item_bytes);
    }
}

void dc_team_deliver(dc_team *team, int64_t item_bytes, const void *sent,
                     const int64_t *sent_counts, void *received, const int64_t *received_counts) {
    dc_range *out = team->link->ranges, *in = out + team->size;
    for (int rank = 0; rank < team->size; rank++) {
        out[rank] =
            (dc_range){rank ? dc_range_end(out[rank - 1]) : 0, sent_counts[rank] * item_bytes};
        in[rank] =
            (dc_range){rank ? dc_range_end(in[rank - 1]) : 0, received_counts[rank] * item_bytes};
    }
    for (int shift = 0; shift < team->size; shift++) {
        int to = (team->rank + shift) % team->size,
            from = (team->rank - shift + team->size) % team->size;
        dc_team_exchange(team, to, (const char *)sent + out[to].first, out[to].count, from,
                         (char *)received + in[from].first, in[from].count);
    }
}
