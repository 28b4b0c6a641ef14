#include "kernels/items.cuh"
#include "kernels/md/domain.h"
#include "kernels/md/sample_view.h"

DC_ITEM_KERNEL(md_route, job->count, dc_route_atom)
DC_ITEM_KERNEL(md_find_ghosts, job->count, dc_find_images)
DC_ITEM_KERNEL(md_pack_ghosts, job->count, dc_pack_ghost)
DC_ITEM_KERNEL(md_pick, job->count, dc_pick_atom)
