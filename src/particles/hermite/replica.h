/* A copy of all bodies' state on each rank's device, laid out as a single rank has it.
 *
 * With it, every rank finds a block's bodies and corrects them by itself, so the sums are all that
 * must travel. Outside a run of blocks each rank's own state counts, and the replica follows it. */
#pragma once

#include "kernels/particles/hermite.h"
#include "mpi/exchange.h"
#include "particles/partition.h"

typedef struct {
    const dc_partition *partition; /* NULL if the ranks keep no replica */
    dc_exchange *exchange;         /* for reductions */
    dc_hermite_job *own;
    bool stale; /* set it after a change to the own state that dc_replica_share was not told of */

    /* On the device. */
    dc_hermite_state state;
    dc_hermite_tile *tiles; /* for their masses and softenings */
    double *radius;
    dc_target *list;
    dc_due_group *groups;
} dc_replica;

/* At most, on the device. Not collective. */
int64_t dc_replica_bytes(int64_t bodies, int ranks);

/* It keeps none for one rank, or where that would not pay. Errors go to the device. Not
 * collective. */
dc_replica dc_replica_create(const dc_partition *partition, dc_exchange *exchange,
                             dc_hermite_job *own);

/* The rank's own job, but on all bodies. Not collective. */
dc_hermite_job dc_replica_job(const dc_replica *replica);

/* The rank's own job, but on the replica's copy of its sources. Not collective. */
dc_hermite_job dc_replica_own_sources(const dc_replica *replica);

/* Queues the renewal of a stale replica. */
void dc_replica_renew(dc_replica *replica);

/* Queues that of one body, whose index counts the sources and then the massless ones. */
void dc_replica_share(dc_replica *replica, int64_t index);

/* Queues the copy of this rank's bodies back to its own state. Not collective. */
void dc_replica_hand_back(dc_replica *replica);
