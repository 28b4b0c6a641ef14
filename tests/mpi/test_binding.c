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
    views[rank].card_count = cards;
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_ranks_on_eight_four_or_one_card),
        cmocka_unit_test(eight_ranks_on_two_cores_and_no_card),
        cmocka_unit_test(one_visible_card_for_each_task),
        cmocka_unit_test(two_unlike_nodes),
        cmocka_unit_test(a_rank_with_a_choice_leaves_the_only_card_of_another),
        cmocka_unit_test(sharing_beside_an_idle_card_is_seen),
        cmocka_unit_test(bindings_and_quotas_set_the_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
