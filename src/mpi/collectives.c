#include "mpi/communicator.h"

#include <string.h>

static MPI_Op operation(dc_reduction how) {
    return how == DC_SUM ? MPI_SUM : how == DC_MIN ? MPI_MIN : MPI_MAX;
}

/* MPI does not say what a collective sends. The counters get what the busiest rank sends in the
 * algorithms of Thakur, Rabenseifner and Gropp (2005), which change their method at this size. */
enum { SHORT_BYTES = 2048 };

static int64_t doublings(int64_t ranks) {
    int64_t rounds = 0;
    while ((INT64_C(1) << rounds) < ranks)
        rounds++;
    return rounds;
}

/* A reduction, a scan or a broadcast. A short vector goes whole in each round. A long one is
 * scattered in halves, and gathered again. */
static void count_vector(dc_team *team, int64_t bytes) {
    const int64_t rounds = doublings(team->size);
    if (bytes <= SHORT_BYTES)
        dc_count_sent(team, rounds, rounds * bytes);
    else
        dc_count_sent(team, 2 * rounds, 2 * (bytes - bytes / team->size));
}

typedef struct {
    dc_phase outer;
    dc_trace_span *span;
} timing;

/* Amid computing, a collective counts as exchange. Elsewhere it is a part of its phase's work. */
static timing begin(dc_team *team, const char *name, int64_t bytes) {
    dc_profile *profile = &team->profile;
    const dc_phase outer = profile->current;
    if (outer == DC_PHASE_COMPUTE)
        dc_profile_enter(profile, DC_PHASE_EXCHANGE);
    return (timing){outer,
                    dc_span_begin(profile, (dc_trace_span){name, DC_ROW_MPI, .bytes = bytes})};
}

static void end(dc_team *team, timing call) {
    dc_span_end(&team->profile, call.span);
    if (call.outer == DC_PHASE_COMPUTE)
        dc_profile_enter(&team->profile, call.outer);
}

static void reduce(dc_team *team, MPI_Op op, MPI_Datatype type, int64_t item_bytes, void *values,
                   int64_t count, bool everywhere) {
    if (team->size == 1)
        return;
    int64_t most = dc_max(1, team->comm->message_limit / item_bytes);
    for (int64_t first = 0; first < count; first += most) {
        char *part = (char *)values + first * item_bytes;
        int items = (int)dc_min(most, count - first);
        const timing call =
            begin(team, everywhere ? "reduce to all" : "reduce", items * item_bytes);
        count_vector(team, items * item_bytes);
        if (everywhere)
            MPI_Allreduce(MPI_IN_PLACE, part, items, type, op, team->comm->all);
        else
            MPI_Reduce(team->rank ? part : MPI_IN_PLACE, team->rank ? NULL : part, items, type, op,
                       0, team->comm->all);
        end(team, call);
    }
}

void dc_team_allreduce_integers(dc_team *team, dc_reduction how, int64_t *values, int64_t count) {
    reduce(team, operation(how), MPI_INT64_T, sizeof *values, values, count, true);
}

void dc_team_allreduce_reals(dc_team *team, dc_reduction how, double *values, int64_t count) {
    reduce(team, operation(how), MPI_DOUBLE, sizeof *values, values, count, true);
}

int64_t dc_team_allreduce_integer(dc_team *team, dc_reduction how, int64_t value) {
    dc_team_allreduce_integers(team, how, &value, 1);
    return value;
}

double dc_team_allreduce_real(dc_team *team, dc_reduction how, double value) {
    dc_team_allreduce_reals(team, how, &value, 1);
    return value;
}

uint64_t dc_team_checksum(dc_team *team, uint64_t own) {
    int64_t halves[] = {(int64_t)(own >> 32), (int64_t)(own & UINT32_MAX)};
    dc_team_allreduce_integers(team, DC_SUM, halves, DC_COUNT(halves));
    return ((uint64_t)halves[0] << 32) + (uint64_t)halves[1];
}

void dc_team_sum_exactly(dc_team *team, dc_exact_sum *sums, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        dc_sum_carry(&sums[i]);
    reduce(team, MPI_SUM, MPI_INT64_T, sizeof(int64_t), sums,
           count * (int64_t)(sizeof *sums / sizeof(int64_t)), true);
}

static void merge_moments(void *from, void *into, int *count, MPI_Datatype *type) {
    for (int i = 0; i < *count; i++)
        dc_moments_merge((dc_moments *)into + i, (const dc_moments *)from + i);
}

void dc_team_merge_moments(dc_team *team, dc_moments *moments, int64_t count) {
    if (team->size == 1)
        return;
    MPI_Datatype type;
    MPI_Op merge;
    MPI_Type_contiguous(sizeof *moments / sizeof(int64_t), MPI_INT64_T, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(merge_moments, true, &merge);
    reduce(team, merge, type, sizeof *moments, moments, count, true);
    MPI_Op_free(&merge);
    MPI_Type_free(&type);
}

void dc_team_sum_at_root(dc_team *team, int64_t *values, int64_t count) {
    reduce(team, MPI_SUM, MPI_INT64_T, sizeof *values, values, count, false);
}

void dc_team_exscan(dc_team *team, int64_t *values, int count) {
    if (team->size > 1) {
        const timing call = begin(team, "scan", count * (int64_t)sizeof *values);
        count_vector(team, count * (int64_t)sizeof *values);
        MPI_Exscan(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_SUM, team->comm->all);
        end(team, call);
    }
    if (!team->rank)
        memset(values, 0, (size_t)count * sizeof *values);
}

void dc_team_allgather_in_place(dc_team *team, void *bytes, int64_t count) {
    reduce(team, MPI_BOR, MPI_BYTE, 1, bytes, count, true);
}

void dc_team_broadcast(dc_team *team, int root, void *bytes, int64_t count) {
    if (team->size == 1)
        return;
    int64_t most = team->comm->message_limit;
    for (int64_t first = 0; first < count; first += most) {
        int part = (int)dc_min(most, count - first);
        const timing call = begin(team, "broadcast", part);
        count_vector(team, part);
        MPI_Bcast((char *)bytes + first, part, MPI_BYTE, root, team->comm->all);
        end(team, call);
    }
}

bool dc_team_share_first(dc_team *team, bool applies, void *bytes, int64_t count) {
    const int64_t first =
        dc_team_allreduce_integer(team, DC_MIN, applies ? team->rank : team->size);
    if (first < team->size)
        dc_team_broadcast(team, (int)first, bytes, count);
    return first < team->size;
}

static void gather(dc_team *team, MPI_Comm among, const void *own, void *all, int bytes) {
    if (among == MPI_COMM_NULL) {
        memcpy(all, own, (size_t)bytes);
        return;
    }
    int ranks;
    MPI_Comm_size(among, &ranks);
    const timing call = begin(team, "gather", bytes);
    dc_count_sent(team, doublings(ranks), (int64_t)(ranks - 1) * bytes);
    MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, among);
    end(team, call);
}

void dc_team_allgather(dc_team *team, const void *own, void *all, int bytes) {
    gather(team, team->comm->all, own, all, bytes);
}

void dc_team_allgather_node(dc_team *team, const void *own, void *all, int bytes) {
    gather(team, team->comm->node, own, all, bytes);
}

int64_t dc_team_alltoall(dc_team *team, const int64_t *sent, int64_t *received) {
    if (team->size == 1)
        return *received = *sent;
    const timing call = begin(team, "all to all", team->size * (int64_t)sizeof *sent);
    const int64_t rounds = doublings(team->size);
    dc_count_sent(team, rounds, rounds * (team->size / 2) * (int64_t)sizeof *sent);
    MPI_Alltoall(sent, 1, MPI_INT64_T, received, 1, MPI_INT64_T, team->comm->all);
    end(team, call);
    int64_t total = 0;
    for (int rank = 0; rank < team->size; rank++)
        total += received[rank];
    return total;
}
