#include "mpi/topology.h"

#include "base/sizes.h"

#include <hwloc.h>
#include <hwloc/linux.h>
#include <stdio.h>
#include <stdlib.h>

/* Leaves out what takes time and cannot matter: the caches, the x86 component, which moves the
 * thread to every core in turn, and the search for I/O devices, which reads every PCI slot. */
static bool load(hwloc_topology_t topology) {
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    const char *xml = getenv("HWLOC_XMLFILE");
    if (xml && !hwloc_topology_set_xml(topology, xml))
        hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    /* Each rank may have a control group of its own, and all must measure the same machine. */
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    return !hwloc_topology_load(topology);
}

/* An XML topology may list the card. Otherwise Linux is asked about just this one device. */
static void find_local_cores(hwloc_topology_t topology, const dc_card *card, hwloc_cpuset_t cores) {
    hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(topology);
    hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology, card->pci_address);
    char path[96];
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/local_cpus", card->pci_address);
    if (device)
        hwloc_bitmap_copy(cores, hwloc_get_non_io_ancestor_obj(topology, device)->cpuset);
    else if (hwloc_linux_read_path_as_cpumask(path, cores) || !hwloc_bitmap_intersects(cores, all))
        hwloc_bitmap_copy(cores, all);
}

/* Fast, remote or a card's own memory may lie beside the same cores, but is numbered later. */
static int numa_node_of(hwloc_topology_t topology, hwloc_const_cpuset_t cores) {
    hwloc_obj_t first = NULL, numa = NULL;
    while ((numa = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, numa)))
        if (hwloc_bitmap_intersects(numa->cpuset, cores) &&
            (!first || numa->os_index < first->os_index))
            first = numa;
    return first && hwloc_bitmap_isincluded(cores, first->cpuset) ? (int)first->os_index : -1;
}

void dc_locate_cards(dc_rank_view *view, dc_card *cards) {
    const bool can_matter =
        dc_machine_is_numa() || getenv("HWLOC_XMLFILE") || getenv("HWLOC_SYNTHETIC");
    hwloc_topology_t topology;
    if (!view->card_count || !can_matter || hwloc_topology_init(&topology))
        return;
    hwloc_cpuset_t own = hwloc_bitmap_alloc(), cores = hwloc_bitmap_alloc();
    const bool loaded =
        own && cores && load(topology) &&
        !hwloc_bitmap_from_ulongs(own, DC_COUNT(view->cores.bits), view->cores.bits);
    for (int card = 0; loaded && card < view->card_count; card++) {
        hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(topology);
        find_local_cores(topology, &cards[card], cores);
        hwloc_bitmap_and(cores, cores, all);
        cards[card].numa_node = numa_node_of(topology, cores);
        hwloc_bitmap_or(cores, cores, own);
        hwloc_obj_t common = hwloc_get_obj_covering_cpuset(topology, cores);
        view->card_distance[card] = hwloc_bitmap_weight(common ? common->cpuset : all);
    }
    hwloc_bitmap_free(cores);
    hwloc_bitmap_free(own);
    hwloc_topology_destroy(topology);
}

void dc_list_cores(const dc_core_set *cores, char *list, size_t size) {
    hwloc_cpuset_t set = hwloc_bitmap_alloc();
    *list = '\0';
    if (set && !hwloc_bitmap_from_ulongs(set, DC_COUNT(cores->bits), cores->bits))
        hwloc_bitmap_list_snprintf(list, size, set);
    hwloc_bitmap_free(set);
}
