/* Where this rank runs: its host, card, cores and share of the memory. */
#pragma once

#include "device/backend.h"
#include "mpi/binding.h"
#include "mpi/team.h"

/* Holds no pointers, so that it can be gathered. */
typedef struct {
    char host[64];
    int rank_on_host, ranks_on_host;
    dc_core_set cores;
    dc_seat seat;
    dc_card card; /* if seat.card is not -1 */
    int64_t memory;
} dc_placement;

/* What a server's rank keeps from job to job. A team that has one places its ranks no more: it
 * would not see the ranks beside it. */
typedef struct dc_berth {
    dc_placement placement;
    dc_error why_no_card;
    struct dc_pool *pool;
} dc_berth;

/* With `gpu` as NULL it leaves the cards alone, which saves starting the driver. Where this rank
 * sees no card, `why_no_card` says why not. */
dc_status dc_place(dc_team *team, const dc_backend *gpu, dc_placement *placement,
                   dc_error *why_no_card);
