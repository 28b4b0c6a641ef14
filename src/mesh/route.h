/* A route takes items to the ranks that need them, and brings an answer for each back. */
#pragma once

#include "base/arena.h"
#include "mpi/team.h"

typedef struct {
    dc_team *team;
    int64_t sent, received;
    int64_t *sent_counts, *received_counts; /* by rank */
    int64_t *source; /* for each copy, in the order of sending: the item that it is of */
} dc_route;

/* Lists the ranks that get a copy of an item, each at most once, and returns their number. */
typedef int dc_destinations(const void *context, int64_t item, int *ranks);

dc_status dc_route_plan(dc_team *team, dc_route *route, int64_t items, dc_destinations *find,
                        const void *context, dc_arena *arena);

/* `sent` has an entry for each copy. They arrive in the order of the ranks, and then of the items.
 */
void dc_route_send(const dc_route *route, int64_t bytes, const void *sent, void *received);

/* The way back: `answers` has an entry for each copy that arrived. */
void dc_route_answer(const dc_route *route, int64_t bytes, const void *answers, void *returned);

/* Sends copies straight from an array of the items. Returns those that arrive, or NULL after an
 * error. */
void *dc_route_deliver(const dc_route *route, int64_t bytes, const void *items, dc_arena *arena);
