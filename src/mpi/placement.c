#include "mpi/placement.h"

#include "base/checksum.h"
#include "mpi/topology.h"

#include <string.h>

static int64_t share_of_memory(int64_t ranks_on_node) {
    return dc_min(dc_machine_free_memory() / ranks_on_node, dc_machine_process_room());
}

static void fix_placement(const dc_fixed_placement *fixed_placement, bool with_card,
                          dc_placement *placement, dc_error *why_no_card) {
    *placement = fixed_placement->placement;
    placement->memory = share_of_memory(placement->ranks_on_node);
    placement->binding.idle_cards = placement->binding.idle_cores =
        0; /* the server has already warned of it */
    if (with_card && placement->binding.card < 0)
        dc_error_set(why_no_card, DC_REFUSED, "%s", fixed_placement->why_no_card.message);
    if (!with_card) {
        placement->binding.card = -1;
        placement->binding.ranks_on_card = 0;
    }
}

dc_status dc_place(dc_team *team, const dc_backend *gpu, dc_placement *placement,
                   dc_error *why_no_card) {
    if (team->fixed_placement) {
        fix_placement(team->fixed_placement, gpu, placement, why_no_card);
        return dc_team_agree(team);
    }
    dc_card cards[DC_MOST_CARDS];
    dc_rank_view view = {.cores = dc_machine_own_cores()};
    view.card_count = gpu ? gpu->list_cards(cards, DC_MOST_CARDS, why_no_card) : 0;
    for (int card = 0; card < view.card_count; card++) {
        view.card_identity[card] = dc_hash(cards[card].uuid, (int64_t)strlen(cards[card].uuid), 0);
        cards[card].numa_node = -1;
    }
    dc_locate_cards(&view, cards);

    dc_range node = dc_team_node(team);
    DC_SCOPED_ARENA(arena);
    dc_rank_view *views = dc_arena_alloc(&arena, node.count, sizeof *views, &team->error);
    dc_binding *bindings = dc_arena_alloc(&arena, node.count, sizeof *bindings, &team->error);
    if (!dc_team_agree(team)) {
        dc_team_allgather_node(team, &view, views, sizeof view);
        dc_bind_ranks(views, (int)node.count, dc_machine_usable_cores(), bindings);
        *placement = (dc_placement){.rank_on_node = (int)node.first,
                                    .ranks_on_node = (int)node.count,
                                    .cores = view.cores,
                                    .binding = bindings[node.first],
                                    .memory = share_of_memory(node.count)};
        memcpy(placement->node_name, team->node_name, sizeof placement->node_name);
        if (placement->binding.card >= 0)
            placement->card = cards[placement->binding.card];
    }
    return team->error.status;
}
