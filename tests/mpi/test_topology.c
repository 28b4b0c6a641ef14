#include "mpi/topology.h"
#include "support/check.h"

#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Two sockets of two NUMA nodes of four cores, with the card ffff:0N:00.0 on NUMA node N. */
static void describe_machine(const char *path) {
    hwloc_topology_t topology;
    char *xml;
    int length, card = 0;
    assert_false(hwloc_topology_init(&topology));
    assert_false(hwloc_topology_set_synthetic(topology, "pack:2 numa:2 core:4 pu:1"));
    assert_false(hwloc_topology_load(topology));
    assert_false(hwloc_topology_export_xmlbuffer(topology, &xml, &length, 0));
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    for (char *rest = xml, *line; (line = strsep(&rest, "\n"));) {
        fprintf(file, "%s\n", line);
        if (strstr(line, "type=\"Group\""))
            fprintf(file,
                    "<object type=\"PCIDev\" pci_busid=\"ffff:%02x:00.0\" "
                    "pci_type=\"0302 [10de:2330] [10de:16c1] a1\"/>\n",
                    card++);
    }
    assert_int_equal(card, 4);
    assert_false(fclose(file));
    hwloc_free_xmlbuffer(topology, xml);
    hwloc_topology_destroy(topology);
}

static void a_socket_is_nearer_than_the_node_and_a_numa_node_nearer_still(void **state) {
    enum { CARDS = 5 }; /* the last is not in the topology */
    const struct {
        uint64_t cores;
        int distance[CARDS];
    } ranks[] = {{0x0001, {4, 8, 16, 16, 16}},   {0x0f00, {16, 16, 4, 8, 16}},
                 {0xff00, {16, 16, 8, 8, 16}},   {0x0180, {16, 16, 16, 16, 16}},
                 {0xffff, {16, 16, 16, 16, 16}}, {0x10001, {16, 16, 16, 16, 16}}};
    char path[] = "/tmp/topology-XXXXXX";
    assert_false(close(mkstemp(path)));
    describe_machine(path);
    setenv("HWLOC_XMLFILE", path, 1);
    for (size_t rank = 0; rank < sizeof ranks / sizeof *ranks; rank++) {
        dc_rank_view view = {.cores = {{ranks[rank].cores}}, .card_count = CARDS};
        dc_card cards[CARDS];
        for (int card = 0; card < CARDS; card++)
            snprintf(cards[card].pci_address, sizeof cards->pci_address, "ffff:%02x:00.0", card);
        dc_locate_cards(&view, cards);
        assert_memory_equal(view.card_distance, ranks[rank].distance, sizeof ranks->distance);
        for (int card = 0; card < CARDS; card++)
            assert_int_equal(cards[card].numa_node, card < 4 ? card : -1);
    }
    unlink(path);
}

static void cores_are_listed_in_ranges(void **state) {
    char list[64];
    dc_list_cores(&(dc_core_set){{0x800000000000010f, 1, [15] = UINT64_C(1) << 63}}, list,
                  sizeof list);
    assert_string_equal(list, "0-3,8,63-64,1023");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_socket_is_nearer_than_the_node_and_a_numa_node_nearer_still),
        cmocka_unit_test(cores_are_listed_in_ranges)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
