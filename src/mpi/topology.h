/* Where a node's cards lie among its cores and memory, as hwloc sees it. */
#pragma once

#include "device/backend.h"
#include "mpi/binding.h"

#include <stddef.h>

/* Sets the view's `card_distance` and each card's NUMA node. A card that cannot be located is
 * equally far from all cores, and keeps the NUMA node that it had. */
void dc_locate_cards(dc_rank_view *view, dc_card *cards);

/* Such as 0-3,8. */
void dc_list_cores(const dc_core_set *cores, char *list, size_t size);
