#include "base/sizes.h"
#include "diagnosis/outliers.h"
#include "support/check.h"

#include <stdio.h>

enum { MOST = 64 };

typedef struct {
    dc_reading at[MOST];
    int ranks;
} cluster;

/* Sound nodes, whose rates differ by up to a tenth. Links between nodes are far slower. */
static void add_nodes(cluster *cluster, int nodes, int each, const char *model, double speed) {
    for (int i = 0; i < nodes * each; i++) {
        int rank = cluster->ranks++;
        double rate = speed * (1 - 0.025 * (rank * 7 % 5));
        bool leaves = i % each == each - 1;
        dc_reading *reading = &cluster->at[rank];
        *reading = (dc_reading){.card = *model != 'x',
                                .node = rank - i % each,
                                .ranks_on_node = each,
                                .threads = 4,
                                .value = {50e12 * rate, 3e12 * rate, 50e9 * rate, 50e9 * rate,
                                          (leaves ? 1e9 : 20e9) * rate, leaves ? 30e-6 : 0.3e-6}};
        snprintf(reading->model, sizeof reading->model, "%s", model);
    }
}

static dc_verdict verdict(const cluster *cluster, int rank, dc_measure measure) {
    double scratch[MOST];
    return dc_find_outliers(cluster->at, cluster->ranks, rank, measure, scratch);
}

/* One bit for each rank. */
static uint64_t outliers(const cluster *cluster, dc_measure measure) {
    uint64_t found = 0;
    for (int rank = 0; rank < cluster->ranks; rank++)
        found |= (uint64_t)verdict(cluster, rank, measure).outlier << rank;
    return found;
}

static void assert_sound(const cluster *cluster) {
    for (dc_measure measure = 0; measure < DC_MEASURES; measure++)
        assert_int_equal(outliers(cluster, measure), 0);
}

static void old_cards_are_compared_with_old_cards(void **state) {
    cluster cluster = {0};
    add_nodes(&cluster, 4, 4, "H100", 1);
    add_nodes(&cluster, 1, 4, "T4", 0.05);
    add_nodes(&cluster, 1, 1, "A100", 0.3);
    assert_sound(&cluster);
    assert_int_equal(verdict(&cluster, 0, DC_ARITHMETIC).peers, 16);
    assert_int_equal(verdict(&cluster, 20, DC_ARITHMETIC).peers, 1);
    cluster.at[5].value[DC_ARITHMETIC] *= 0.65;
    cluster.at[17].value[DC_ARITHMETIC] *= 0.65;
    cluster.at[9].value[DC_UPLOAD_RATE] *= 0.5;
    assert_int_equal(outliers(&cluster, DC_ARITHMETIC), 1 << 5 | 1 << 17);
    assert_int_equal(outliers(&cluster, DC_UPLOAD_RATE), 1 << 9);
    assert_int_equal(outliers(&cluster, DC_MEMORY_RATE), 0);
}

static void a_slow_half_does_not_set_the_standard(void **state) {
    cluster two = {0}, eight = {0};
    add_nodes(&two, 1, 2, "H100", 1);
    two.at[0].value[DC_MEMORY_RATE] *= 0.5;
    assert_int_equal(outliers(&two, DC_MEMORY_RATE), 1);
    add_nodes(&eight, 1, 4, "H100", 1);
    add_nodes(&eight, 1, 4, "H100", 0.5);
    assert_int_equal(outliers(&eight, DC_ARITHMETIC), 0xf0);
}

static void one_fast_card_accuses_no_other(void **state) {
    cluster cluster = {0};
    add_nodes(&cluster, 1, 3, "H100", 1);
    cluster.at[1].value[DC_ARITHMETIC] *= 3;
    assert_int_equal(outliers(&cluster, DC_ARITHMETIC), 0);
}

static void links_between_nodes_are_a_kind_of_their_own(void **state) {
    cluster cluster = {0};
    add_nodes(&cluster, 4, 4, "H100", 1);
    assert_int_equal(verdict(&cluster, 15, DC_BANDWIDTH).peers, 4);
    assert_int_equal(verdict(&cluster, 0, DC_LATENCY).peers, 12);
    /* Across sockets. */
    cluster.at[1].value[DC_BANDWIDTH] *= 0.5;
    cluster.at[1].value[DC_LATENCY] *= 5;
    assert_sound(&cluster);
    cluster.at[7].value[DC_BANDWIDTH] *= 0.5;
    cluster.at[11].value[DC_LATENCY] *= 4;
    cluster.at[2].value[DC_LATENCY] = 30e-6;
    assert_int_equal(outliers(&cluster, DC_BANDWIDTH), 1 << 7);
    assert_int_equal(outliers(&cluster, DC_LATENCY), 1 << 11 | 1 << 2);
}

static void sharers_are_neither_judged_nor_a_standard(void **state) {
    cluster cluster = {0};
    add_nodes(&cluster, 1, 8, "H100", 1);
    for (int rank = 3; rank < 8; rank++) {
        cluster.at[rank].shared = true;
        for (dc_measure measure = 0; measure < DC_MEASURES; measure++)
            cluster.at[rank].value[measure] *= measure == DC_LATENCY ? 1e4 : 0.1 / rank;
    }
    /* This link ends at a sharer. */
    cluster.at[2].value[DC_LATENCY] = 4e-3;
    assert_sound(&cluster);
    assert_int_equal(verdict(&cluster, 3, DC_ARITHMETIC).peers, 0);
    cluster.at[1].value[DC_ARITHMETIC] *= 0.5;
    assert_int_equal(outliers(&cluster, DC_ARITHMETIC), 1 << 1);
}

static void cpus_need_equal_threads_and_neighbours(void **state) {
    cluster cluster = {0};
    add_nodes(&cluster, 3, 2, "x86", 1);
    add_nodes(&cluster, 1, 2, "x86", 1);
    add_nodes(&cluster, 1, 3, "x86", 1);
    for (int rank = 6; rank < 11; rank++) {
        cluster.at[rank].threads = rank < 8 ? 1 : 4;
        cluster.at[rank].value[DC_MEMORY_RATE] *= 0.25;
    }
    assert_sound(&cluster);
    cluster.at[4].value[DC_MEMORY_RATE] *= 0.25;
    assert_int_equal(outliers(&cluster, DC_MEMORY_RATE), 1 << 4);
}

static void what_was_not_measured_is_left_out(void **state) {
    cluster cluster = {0};
    add_nodes(&cluster, 1, 5, "H100", 1);
    for (int rank = 0; rank < 3; rank++)
        cluster.at[rank].value[DC_ARITHMETIC] = 0;
    cluster.at[3].value[DC_ARITHMETIC] *= 0.5;
    assert_int_equal(outliers(&cluster, DC_ARITHMETIC), 1 << 3);
}

static void check_turns(int nodes, int each, bool cyclic) {
    dc_reading all[MOST] = {0};
    int ranks = nodes * each, turns[MOST], links = 0;
    bool scratch[MOST];
    for (int rank = 0; rank < ranks; rank++)
        all[rank].node = cyclic ? rank % nodes : rank - rank % each;
    int count = dc_plan_turns(all, ranks, turns, scratch);
    assert_true(count <= (cyclic ? 3 * each : each + 2));
    for (int turn = 0; turn < count; turn++) {
        int uses[MOST] = {0};
        for (int rank = 0; rank < ranks; rank++) {
            int from = all[rank].node, to = all[(rank + 1) % ranks].node;
            if (turns[rank] != turn)
                continue;
            links++;
            assert_int_equal(uses[from] + uses[to], 0);
            uses[from] = uses[to] = 1;
        }
    }
    assert_int_equal(links, ranks > 2 ? ranks : ranks - 1);
}

static void a_node_serves_one_link_at_a_time(void **state) {
    for (int nodes = 1; nodes <= 8; nodes++)
        for (int each = 1; each <= 8; each++) {
            check_turns(nodes, each, false);
            check_turns(nodes, each, true);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(old_cards_are_compared_with_old_cards),
        cmocka_unit_test(a_slow_half_does_not_set_the_standard),
        cmocka_unit_test(one_fast_card_accuses_no_other),
        cmocka_unit_test(links_between_nodes_are_a_kind_of_their_own),
        cmocka_unit_test(sharers_are_neither_judged_nor_a_standard),
        cmocka_unit_test(cpus_need_equal_threads_and_neighbours),
        cmocka_unit_test(what_was_not_measured_is_left_out),
        cmocka_unit_test(a_node_serves_one_link_at_a_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
