#include "mpi/placement.h"

#include <string.h>

/* FNV-1a. */
static uint64_t identity_of(const dc_card *card) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *at = card->uuid; *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
    return hash;
}

dc_status dc_place(dc_team *team, const dc_backend *gpu, dc_placement *placement,
                   dc_error *why_no_card) {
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
        *placement = (dc_placement){
            .rank_on_host = (int)node.first,
            .ranks_on_host = (int)node.count,
            .cores = view.cores,
            .seat = seats[node.first],
            .memory = dc_min(dc_machine_free_memory() / node.count, dc_machine_process_room())};
        memcpy(placement->host, team->host, sizeof placement->host);
        if (placement->seat.card >= 0)
            placement->card = cards[placement->seat.card];
    }
    dc_arena_free(&arena);
    return team->error.status;
}
