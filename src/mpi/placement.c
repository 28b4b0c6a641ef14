#include "mpi/placement.h"

#include <string.h>

/* FNV-1a. */
static uint64_t identity_of(const dc_card *card) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *at = card->uuid; *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
    return hash;
}

static int64_t share_of_memory(int64_t ranks_on_host) {
    return dc_min(dc_machine_free_memory() / ranks_on_host, dc_machine_process_room());
}

static void take_berth(const dc_berth *berth, bool with_card, dc_placement *placement,
                       dc_error *why_no_card) {
    *placement = berth->placement;
    placement->memory = share_of_memory(placement->ranks_on_host);
    placement->seat.idle_cards = placement->seat.idle_cores = 0; /* the server has said so */
    if (with_card && placement->seat.card < 0)
        dc_error_set(why_no_card, DC_REFUSED, "%s", berth->why_no_card.message);
    if (!with_card) {
        placement->seat.card = -1;
        placement->seat.ranks_on_card = 0;
    }
}

dc_status dc_place(dc_team *team, const dc_backend *gpu, dc_placement *placement,
                   dc_error *why_no_card) {
    if (team->berth) {
        take_berth(team->berth, gpu, placement, why_no_card);
        return dc_team_agree(team);
    }
    dc_card cards[DC_MOST_CARDS];
    dc_rank_view view = {.cores = dc_machine_own_cores()};
    view.card_count = gpu ? gpu->list_cards(cards, DC_MOST_CARDS, why_no_card) : 0;
    for (int card = 0; card < view.card_count; card++)
        view.card_identity[card] = identity_of(&cards[card]);

    dc_range node = dc_team_node(team);
    dc_arena arena = {0};
    dc_rank_view *views = dc_arena_alloc(&arena, node.count, sizeof *views, &team->error);
    dc_seat *seats = dc_arena_alloc(&arena, node.count, sizeof *seats, &team->error);
    if (!dc_team_agree(team)) {
        dc_team_gather_node(team, &view, views, sizeof view);
        dc_seat_ranks(views, (int)node.count, dc_machine_usable_cores(), seats);
        *placement = (dc_placement){.rank_on_host = (int)node.first,
                                    .ranks_on_host = (int)node.count,
                                    .cores = view.cores,
                                    .seat = seats[node.first],
                                    .memory = share_of_memory(node.count)};
        memcpy(placement->host, team->host, sizeof placement->host);
        if (placement->seat.card >= 0)
            placement->card = cards[placement->seat.card];
    }
    dc_arena_free(&arena);
    return team->error.status;
}
