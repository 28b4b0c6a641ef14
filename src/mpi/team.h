/* The ranks that work on one job, and how they agree.
 *
 * A function that takes a team is collective unless it says otherwise, and the status that it
 * returns is the same on every rank. Only a rank's main thread may call it. */
#pragma once

#include "base/error.h"
#include "base/moments.h"
#include "base/profile.h"
#include "base/sizes.h"

#include <stdatomic.h>

typedef enum { DC_NOTE, DC_WARNING } dc_tone;

typedef struct {
    int64_t step, steps; /* the total is 0 if it is unknown */
    double time;         /* NaN where the steps are tiles */
    double seconds_left;
    double fraction;  /* of the run, where the total is not known */
    const char *unit; /* what a step is called; by default that, or without a time a tile */
} dc_progress;

/* Callbacks for messages and progress, since nothing below the command line prints. Called on rank
 * 0 only. */
typedef struct {
    void *context;
    void (*say)(void *context, dc_tone tone, const char *message);
    /* The first call means that the job was accepted. */
    void (*progress)(void *context, const dc_progress *progress);
    /* A file is whole under the name `draft`, and is about to become `path`. */
    void (*written)(void *context, const char *draft, const char *path);
    /* A job has been stored in a queue. */
    void (*queued)(void *context, int64_t id);
} dc_listener;

typedef struct {
    int rank, size;
    char node_name[64];
    dc_error error; /* local until dc_team_agree shares it */
    dc_profile profile;
    dc_listener listener;
    dc_listener recorder;     /* gets the messages and the progress too, for the running job */
    struct dc_ledger *ledger; /* of that job's files, on rank 0; see io/ledger.h */
    /* What makes a long run checkpoint and stop. It is enough that one rank knows of either. */
    const atomic_bool *interrupted; /* or NULL */
    double deadline;                /* by dc_now: when the scheduler ends the job; or 0 */
    /* For a server's jobs, and else NULL. The first makes the next agreement fail. */
    const atomic_bool *cancelled;
    const struct dc_fixed_placement *fixed_placement; /* see mpi/placement.h */
    struct dc_communicator *comm;
} dc_team;

/* A team of some of `whole`'s ranks, which alone call this. Free it even if this fails. */
dc_status dc_team_create_part(const dc_team *whole, const int *ranks, int count, dc_team *part);
void dc_team_free(dc_team *team);

/* Not collective. Sets `error` if the job has been cancelled, and returns its status. */
dc_status dc_team_check_cancelled(const dc_team *team, dc_error *error);

/* Gives every rank the error of the lowest rank that has one, and returns its status. */
dc_status dc_team_agree(dc_team *team);

/* Not collective. They call the listener on rank 0 only. */
void dc_team_say(dc_team *team, dc_tone tone, const char *format, ...) DC_PRINTF(3);
void dc_team_progress(dc_team *team, dc_progress progress);

typedef enum { DC_SUM, DC_MIN, DC_MAX } dc_reduction;

/* In place. Sums of reals depend on the rank count; results go through dc_team_sum_exactly. */
void dc_team_allreduce_integers(dc_team *team, dc_reduction how, int64_t *values, int64_t count);
void dc_team_allreduce_reals(dc_team *team, dc_reduction how, double *values, int64_t count);
void dc_team_sum_exactly(dc_team *team, dc_exact_sum *sums, int64_t count);
void dc_team_merge_moments(dc_team *team, dc_moments *moments, int64_t count);
int64_t dc_team_allreduce_integer(dc_team *team, dc_reduction how, int64_t value);
double dc_team_allreduce_real(dc_team *team, dc_reduction how, double value);

/* The sum modulo 2^64. */
uint64_t dc_team_checksum(dc_team *team, uint64_t own);

/* Only rank 0's values hold the sums afterwards. */
void dc_team_sum_at_root(dc_team *team, int64_t *values, int64_t count);

/* Replaces each value with its sum over the lower ranks. */
void dc_team_exscan(dc_team *team, int64_t *values, int count);

/* Each byte is set by at most one rank, and zero elsewhere. Afterwards all ranks have them all. */
void dc_team_allgather_in_place(dc_team *team, void *bytes, int64_t count);

void dc_team_broadcast(dc_team *team, int root, void *bytes, int64_t count);

/* Gives all ranks the bytes of the lowest rank where `applies`; false if there is none. */
bool dc_team_share_first(dc_team *team, bool applies, void *bytes, int64_t count);

/* Every rank's `own`, in rank order, on all ranks. */
void dc_team_allgather(dc_team *team, const void *own, void *all, int bytes);

/* The ranks that share this rank's node, and this rank's place among them. Not collective. */
dc_range dc_team_node(const dc_team *team);
/* As dc_team_allgather, among those. */
void dc_team_allgather_node(dc_team *team, const void *own, void *all, int bytes);

/* What to add to this rank's dc_now to get rank 0's, as it was found `at` that time. */
typedef struct {
    double at, seconds, error;
} dc_clock_offset;

dc_clock_offset dc_team_clock_offset(dc_team *team);

typedef struct {
    int peer;
    dc_range bytes; /* of some memory */
} dc_message;

/* The parts of some memory that go to other ranks, or come from them: one for each rank at most. */
typedef struct {
    void *memory;
    const dc_message *messages;
    int count;
} dc_parts;

/* The rest is for data on the host. For a device's, see mpi/exchange.h. */

/* Sends to one rank while it receives from another. Either size may be 0. Only the partners must
 * call it, but all ranks must make their exchanges in one common order. */
void dc_team_sendrecv(dc_team *team, int to, const void *sent, int64_t sent_bytes, int from,
                      void *received, int64_t received_bytes);

/* Tells each rank how many items it will get from this one, and learns the same of each. Returns
 * how many will come in all. */
int64_t dc_team_alltoall(dc_team *team, const int64_t *sent, int64_t *received);

/* Sends those items. In both buffers they follow each other in the order of the ranks. */
void dc_team_alltoallv(dc_team *team, int64_t item_bytes, const void *sent,
                       const int64_t *sent_counts, void *received, const int64_t *received_counts);

/* Moves a sequence of items from one split into ranges to another. */
void dc_team_repartition(dc_team *team, int64_t item_bytes, const void *from, dc_range held,
                         void *to, dc_range wanted);
