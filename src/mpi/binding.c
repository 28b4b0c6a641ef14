#include "mpi/binding.h"

#include "base/sizes.h"

static int ranks_on(uint64_t identity, const dc_rank_view *views, const dc_binding *bindings,
                    int count) {
    int ranks = 0;
    for (int rank = 0; rank < count; rank++)
        ranks +=
            bindings[rank].card >= 0 && views[rank].card_identity[bindings[rank].card] == identity;
    return ranks;
}

static bool seen_before(uint64_t identity, const dc_rank_view *views, int rank) {
    for (int earlier = 0; earlier < rank; earlier++)
        for (int card = 0; card < views[earlier].card_count; card++)
            if (views[earlier].card_identity[card] == identity)
                return true;
    return false;
}

/* Each rank takes the least used card that it sees. Those with the least choice go first. */
static void deal_cards(const dc_rank_view *views, int count, dc_binding *bindings) {
    for (int choices = 1; choices <= DC_MOST_CARDS; choices++)
        for (int rank = 0; rank < count; rank++) {
            if (views[rank].card_count != choices)
                continue;
            int best = 0, fewest = count;
            for (int card = 0; card < choices; card++) {
                int ranks = ranks_on(views[rank].card_identity[card], views, bindings, count);
                if (ranks < fewest) {
                    fewest = ranks;
                    best = card;
                }
            }
            bindings[rank].card = best;
        }
    int idle = 0;
    for (int rank = 0; rank < count; rank++)
        for (int card = 0; card < views[rank].card_count; card++) {
            uint64_t identity = views[rank].card_identity[card];
            int ranks = ranks_on(identity, views, bindings, count);
            idle += !ranks && !seen_before(identity, views, rank);
            if (card == bindings[rank].card)
                bindings[rank].ranks_on_card = ranks;
        }
    for (int rank = 0; rank < count; rank++)
        bindings[rank].idle_cards = idle;
}

/* A core is split evenly among the ranks that are bound to it. */
static void deal_cores(const dc_rank_view *views, int count, int usable_cores,
                       dc_binding *bindings) {
    int sharers[DC_MOST_CORES] = {0}, bound = 0;
    for (int core = 0; core < DC_MOST_CORES; core++) {
        for (int rank = 0; rank < count; rank++)
            sharers[core] += dc_has_core(&views[rank].cores, core);
        bound += sharers[core] > 0;
    }
    for (int rank = 0; rank < count; rank++) {
        double share = 0;
        for (int core = 0; core < DC_MOST_CORES; core++)
            share += dc_has_core(&views[rank].cores, core) ? 1.0 / sharers[core] : 0;
        if (!bound)
            share = (double)usable_cores / count;
        else if (usable_cores < bound)
            share *= (double)usable_cores / bound;
        int whole = (int)(share + 1e-6);
        bindings[rank].threads = (int)dc_max(1, whole);
        bindings[rank].shares_core = !whole;
        bindings[rank].idle_cores = bound ? (int)dc_max(0, usable_cores - bound) : 0;
    }
}

void dc_bind_ranks(const dc_rank_view *views, int count, int usable_cores, dc_binding *bindings) {
    for (int rank = 0; rank < count; rank++)
        bindings[rank] = (dc_binding){.card = -1};
    deal_cards(views, count, bindings);
    deal_cores(views, count, usable_cores, bindings);
}
