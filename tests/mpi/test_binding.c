#include "io/random.h"
#include "mpi/binding.h"
#include "support/check.h"

enum { RANKS = 8 };

static dc_rank_view views[RANKS];
static dc_binding bindings[RANKS];

static void bind(int rank, int first_core, int cores) {
    views[rank].cores = (dc_core_set){{0}};
    for (int core = first_core; core < first_core + cores; core++)
        views[rank].cores.bits[core / 64] |= UINT64_C(1) << core % 64;
}

static void show(int rank, int first_card, int cards) {
    views[rank] = (dc_rank_view){.cores = views[rank].cores, .card_count = cards};
    for (int card = 0; card < cards; card++)
        views[rank].card_identity[card] = 1000 + (uint64_t)(first_card + card);
}

/* Every rank sees all cards, and none is bound. */
static void binding_on_open_host(int ranks, int cards, int cores) {
    for (int rank = 0; rank < ranks; rank++) {
        bind(rank, 0, cores);
        show(rank, 0, cards);
    }
    dc_bind_ranks(views, ranks, cores, bindings);
}

static void eight_ranks_on_eight_four_or_one_card(void **state) {
    const int card_counts[] = {8, 4, 1};
    for (int i = 0; i < 3; i++) {
        binding_on_open_host(RANKS, card_counts[i], 128);
        for (int rank = 0; rank < RANKS; rank++) {
            assert_int_equal(bindings[rank].card, rank % card_counts[i]);
            assert_int_equal(bindings[rank].ranks_on_card, RANKS / card_counts[i]);
            assert_int_equal(bindings[rank].idle_cards, 0);
            assert_int_equal(bindings[rank].threads, 16);
            assert_false(bindings[rank].shares_core);
        }
    }
}

static void eight_ranks_on_two_cores_and_no_card(void **state) {
    binding_on_open_host(RANKS, 0, 2);
    for (int rank = 0; rank < RANKS; rank++) {
        assert_int_equal(bindings[rank].card, -1);
        assert_int_equal(bindings[rank].threads, 1);
        assert_true(bindings[rank].shares_core);
    }
}

static void one_visible_card_for_each_task(void **state) {
    for (int rank = 0; rank < RANKS; rank++) {
        bind(rank, 12 * rank, 12);
        show(rank, rank, 1);
    }
    dc_bind_ranks(views, RANKS, 96, bindings);
    for (int rank = 0; rank < RANKS; rank++) {
        assert_int_equal(bindings[rank].card, 0);
        assert_int_equal(bindings[rank].ranks_on_card, 1);
        assert_int_equal(bindings[rank].threads, 12);
        assert_int_equal(bindings[rank].idle_cores, 0);
    }
}

static void two_unlike_nodes(void **state) {
    binding_on_open_host(5, 4, 32);
    assert_int_equal(bindings[4].card, 0);
    assert_int_equal(bindings[4].ranks_on_card, 2);
    assert_int_equal(bindings[3].ranks_on_card, 1);
    assert_int_equal(bindings[0].threads, 6);
    binding_on_open_host(3, 8, 12);
    assert_int_equal(bindings[2].card, 2);
    assert_int_equal(bindings[2].idle_cards, 5);
    assert_int_equal(bindings[2].threads, 4);
}

static void a_rank_with_a_choice_leaves_the_only_card_of_another(void **state) {
    binding_on_open_host(2, 2, 4);
    show(1, 0, 1);
    dc_bind_ranks(views, 2, 4, bindings);
    assert_int_equal(bindings[0].card, 1);
    assert_int_equal(bindings[1].ranks_on_card, 1);
}

static void sharing_beside_an_idle_card_is_seen(void **state) {
    binding_on_open_host(3, 1, 4);
    show(2, 1, 2);
    dc_bind_ranks(views, 3, 4, bindings);
    assert_int_equal(bindings[0].ranks_on_card, 2);
    assert_int_equal(bindings[0].idle_cards, 1);
}

static void bindings_and_quotas_set_the_threads(void **state) {
    binding_on_open_host(3, 0, 16);
    bind(0, 0, 8);
    bind(1, 8, 8);
    bind(2, 0, 8);
    dc_bind_ranks(views, 3, 16, bindings);
    assert_int_equal(bindings[0].threads, 4);
    assert_int_equal(bindings[1].threads, 8);

    bind(0, 0, 1);
    bind(1, 1, 1);
    dc_bind_ranks(views, 2, 16, bindings);
    assert_int_equal(bindings[1].threads, 1);
    assert_int_equal(bindings[1].idle_cores, 14);

    bind(0, 0, 64);
    bind(1, 0, 64);
    dc_bind_ranks(views, 2, 6, bindings);
    assert_int_equal(bindings[0].threads, 3);
}

enum { FEW_RANKS = 6, FEW_CARDS = 4, UNEVEN = 1000 };

/* The sum of the cards' squared loads counts first, and then the total distance. */
static int badness(const int *choice, int ranks) {
    int load[FEW_CARDS] = {0}, sum = 0;
    for (int rank = 0; rank < ranks; rank++)
        if (views[rank].card_count)
            sum += UNEVEN * (2 * load[views[rank].card_identity[choice[rank]]]++ + 1) +
                   views[rank].card_distance[choice[rank]];
    return sum;
}

static int least_badness(int ranks) {
    int choice[FEW_RANKS] = {0}, least = INT32_MAX;
    for (int rank = 0; rank < ranks;) {
        const int found = badness(choice, ranks);
        least = found < least ? found : least;
        for (rank = 0; rank < ranks && ++choice[rank] >= views[rank].card_count; rank++)
            choice[rank] = 0;
    }
    return least;
}

static void no_assignment_is_more_even_or_nearer(void **state) {
    dc_random random = {.seed = 1};
    for (int trial = 0; trial < 6000; trial++) {
        const int ranks = 1 + trial % FEW_RANKS;
        const double visible = 0.3 + dc_random_uniform(&random);
        for (int rank = 0; rank < ranks; rank++) {
            dc_rank_view *view = &views[rank];
            *view = (dc_rank_view){0};
            for (int card = 0; card < FEW_CARDS; card++) {
                view->card_identity[view->card_count] = (uint64_t)(card + rank) % FEW_CARDS;
                view->card_distance[view->card_count] = 4 << (int)(3 * dc_random_uniform(&random));
                view->card_count += dc_random_uniform(&random) < visible;
            }
        }
        dc_bind_ranks(views, ranks, 1, bindings);
        int choice[FEW_RANKS];
        for (int rank = 0; rank < ranks; rank++) {
            choice[rank] = bindings[rank].card;
            assert_true(choice[rank] < views[rank].card_count);
            assert_int_equal(choice[rank] < 0, !views[rank].card_count);
        }
        assert_int_equal(badness(choice, ranks), least_badness(ranks));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_ranks_on_eight_four_or_one_card),
        cmocka_unit_test(eight_ranks_on_two_cores_and_no_card),
        cmocka_unit_test(one_visible_card_for_each_task),
        cmocka_unit_test(no_assignment_is_more_even_or_nearer),
        cmocka_unit_test(two_unlike_nodes),
        cmocka_unit_test(a_rank_with_a_choice_leaves_the_only_card_of_another),
        cmocka_unit_test(sharing_beside_an_idle_card_is_seen),
        cmocka_unit_test(bindings_and_quotas_set_the_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
