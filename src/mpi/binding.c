#include "mpi/binding.h"

#include "base/sizes.h"

#include <limits.h>
#include <stddef.h>

enum { MOST_CARDS_ON_NODE = 1024 };

typedef struct {
    uint64_t identity;
    int ranks;
    /* The cheapest chain of moves that brings one more rank here adds `cost` to the total distance.
     * In its last move, the rank `moved_rank` takes the card that it numbers `choice`. */
    int cost, moved_rank, choice;
} node_card;

typedef struct {
    const dc_rank_view *views;
    dc_binding *bindings;
    int rank_count, card_count;
    node_card cards[MOST_CARDS_ON_NODE];
} assignment;

/* The card that a rank numbers `choice`. It joins the node's list when it is first named. */
static node_card *card_of(assignment *node, int rank, int choice) {
    const uint64_t identity = node->views[rank].card_identity[choice];
    int at = 0;
    while (at < node->card_count && node->cards[at].identity != identity)
        at++;
    if (at == node->card_count && at < MOST_CARDS_ON_NODE)
        node->cards[node->card_count++] = (node_card){.identity = identity, .cost = INT_MAX};
    return &node->cards[dc_min(at, MOST_CARDS_ON_NODE - 1)];
}

static node_card *held_by(assignment *node, int rank) {
    return node->bindings[rank].card < 0 ? NULL : card_of(node, rank, node->bindings[rank].card);
}

/* Tries each card for a rank that it costs `cost` to set free. Returns whether any got cheaper. */
static bool try_moves(assignment *node, int rank, int cost) {
    bool cheaper = false;
    for (int choice = 0; choice < node->views[rank].card_count; choice++) {
        node_card *card = card_of(node, rank, choice);
        const int total = cost + node->views[rank].card_distance[choice];
        if (total < card->cost) {
            *card = (node_card){card->identity, card->ranks, total, rank, choice};
            cheaper = true;
        }
    }
    return cheaper;
}

static node_card *better_of(node_card *best, node_card *other) {
    const bool wins =
        other->ranks != best->ranks ? other->ranks < best->ranks : other->cost < best->cost;
    return wins && other->cost < INT_MAX ? other : best;
}

/* One step of a minimum-cost flow, with Bellman and Ford's shortest paths: the rank may take the
 * place of another, which moves on, so that the least used card within reach gains a rank. */
static void add_rank(assignment *node, int rank) {
    for (int at = 0; at < node->card_count; at++)
        node->cards[at].cost = INT_MAX;
    for (bool cheaper = try_moves(node, rank, 0); cheaper;) {
        cheaper = false;
        for (int other = 0; other < node->rank_count; other++) {
            const node_card *held = held_by(node, other);
            const int *distance = node->views[other].card_distance;
            if (held && held->cost < INT_MAX)
                cheaper |=
                    try_moves(node, other, held->cost - distance[node->bindings[other].card]);
        }
    }
    /* A tie goes to the rank's own first card. */
    node_card *best = card_of(node, rank, 0);
    for (int choice = 1; choice < node->views[rank].card_count; choice++)
        best = better_of(best, card_of(node, rank, choice));
    for (int at = 0; at < node->card_count; at++)
        best = better_of(best, &node->cards[at]);
    best->ranks++;
    for (const node_card *card = best, *left; card; card = left) {
        left = held_by(node, card->moved_rank);
        node->bindings[card->moved_rank].card = card->choice;
    }
}

/* Spreads the ranks over the cards as evenly as their views allow, and among such assignments takes
 * one with the least total distance. Ranks with the least choice go first, so that few must move.
 */
static void deal_cards(const dc_rank_view *views, int count, dc_binding *bindings) {
    assignment node = {views, bindings, count};
    for (int choices = 1; choices <= DC_MOST_CARDS; choices++)
        for (int rank = 0; rank < count; rank++)
            if (views[rank].card_count == choices)
                add_rank(&node, rank);
    int idle = 0;
    for (int at = 0; at < node.card_count; at++)
        idle += !node.cards[at].ranks;
    for (int rank = 0; rank < count; rank++) {
        const node_card *held = held_by(&node, rank);
        bindings[rank].ranks_on_card = held ? held->ranks : 0;
        bindings[rank].idle_cards = idle;
    }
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
