/* Which card and how many threads each rank of one node gets. This asks nothing of the machine, so
 * a test can describe any. */
#pragma once

#include "base/machine.h"

#include <stdbool.h>

enum { DC_MOST_CARDS = 64 };

/* What one rank can see. */
typedef struct {
    dc_core_set cores;
    int card_count;
    uint64_t card_identity[DC_MOST_CARDS]; /* from the UUID: indices differ from rank to rank */
    /* The size, in cores, of the smallest part of the node that holds both the rank and the card.
     */
    int card_distance[DC_MOST_CARDS];
} dc_rank_view;

typedef struct {
    int card;          /* among the rank's own; -1 if it sees none */
    int ranks_on_card; /* this one included */
    int threads;
    bool shares_core; /* there is less than a core for it */
    int idle_cards;   /* on the node: seen by some rank, and taken by none */
    int idle_cores;   /* on the node: usable, but in no rank's binding */
} dc_binding;

/* Fills in one binding for each view. `usable_cores` is the node's, after any quota. */
void dc_bind_ranks(const dc_rank_view *views, int count, int usable_cores, dc_binding *bindings);
