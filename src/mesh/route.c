#include "mesh/route.h"

#include <string.h>

dc_status dc_route_plan(dc_team *team, dc_route *route, int64_t items, dc_destinations *find,
                        const void *context, dc_arena *arena) {
    DC_SCOPED_ARENA(scratch);
    dc_error *error = &team->error;
    int *ranks = dc_arena_alloc(&scratch, team->size, sizeof *ranks, error);
    int64_t *next = dc_arena_alloc(&scratch, team->size, sizeof *next, error);
    *route = (dc_route){.team = team};
    route->sent_counts = dc_arena_alloc(arena, team->size, sizeof(int64_t), error);
    route->received_counts = dc_arena_alloc(arena, team->size, sizeof(int64_t), error);
    DC_TRY(dc_team_agree(team));
    for (int64_t item = 0; item < items; item++)
        for (int i = find(context, item, ranks); i--;)
            route->sent_counts[ranks[i]]++;
    for (int rank = 0; rank < team->size; route->sent += route->sent_counts[rank++])
        next[rank] = route->sent;
    route->source = dc_arena_alloc(arena, route->sent, sizeof *route->source, error);
    DC_TRY(dc_team_agree(team));
    for (int64_t item = 0; item < items; item++)
        for (int i = find(context, item, ranks); i--;)
            route->source[next[ranks[i]]++] = item;
    route->received = dc_team_alltoall(team, route->sent_counts, route->received_counts);
    return DC_OK;
}

void dc_route_send(const dc_route *route, int64_t bytes, const void *sent, void *received) {
    dc_team_alltoallv(route->team, bytes, sent, route->sent_counts, received,
                      route->received_counts);
}

void dc_route_answer(const dc_route *route, int64_t bytes, const void *answers, void *returned) {
    dc_team_alltoallv(route->team, bytes, answers, route->received_counts, returned,
                      route->sent_counts);
}

void *dc_route_deliver(const dc_route *route, int64_t bytes, const void *items, dc_arena *arena) {
    DC_SCOPED_ARENA(scratch);
    char *sent = dc_arena_alloc(&scratch, route->sent, bytes, &route->team->error);
    void *received = dc_arena_alloc(arena, route->received, bytes, &route->team->error);
    if (dc_team_agree(route->team))
        return NULL;
    for (int64_t i = 0; i < route->sent; i++)
        memcpy(sent + i * bytes, (const char *)items + route->source[i] * bytes, (size_t)bytes);
    dc_route_send(route, bytes, sent, received);
    return received;
}
