#include "kernels/items.cuh"
#include "kernels/particles/sample_view.h"

DC_ITEM_KERNEL(view_pick, job->bodies.count, dc_pick_body)
