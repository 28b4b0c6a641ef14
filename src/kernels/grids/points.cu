#include "kernels/grids/points.h"
#include "kernels/items.cuh"

DC_ITEM_KERNEL(grid_sample, job->count, dc_sample_receiver)
DC_ITEM_KERNEL(grid_inject, dc_inject_items(job), dc_inject_item)
