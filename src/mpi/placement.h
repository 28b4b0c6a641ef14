/* Where this rank runs: its node, card, cores and share of the memory. */
#pragma once

#include "device/backend.h"
#include "mpi/binding.h"
#include "mpi/team.h"

/* Holds no pointers, so that it can be gathered. */
typedef struct {
    char node_name[64];
    int rank_on_node, ranks_on_node;
    dc_core_set cores;
    dc_binding binding;
    dc_card card; /* if binding.card is not -1 */
    int64_t memory;
} dc_placement;

/* What a server's rank keeps from job to job. A job's team uses this and does not place its ranks
 * anew, since it cannot see the server's other ranks on the node. */
typedef struct dc_fixed_placement {
    dc_placement placement;
    dc_error why_no_card;
    struct dc_memory_pool *pool;
} dc_fixed_placement;

/* With `gpu` as NULL it leaves the cards alone, which saves starting the driver. Where this rank
 * sees no card, `why_no_card` says why not. */
dc_status dc_place(dc_team *team, const dc_backend *gpu, dc_placement *placement,
                   dc_error *why_no_card);
