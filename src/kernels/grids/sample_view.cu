#include "kernels/grids/sample_view.h"
#include "kernels/items.cuh"

DC_ITEM_KERNEL(view_bin, dc_bin_count(job), dc_bin_cells)
