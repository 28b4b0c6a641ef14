#include "kernels/mesh/spectrum.h"

#include "kernels/items.cuh"

DC_ITEM_KERNEL(spectrum_interlace, dc_mesh_modes(&job->layout), dc_interlace_mode)
DC_ITEM_KERNEL(spectrum_bins, job->layout.y.count * job->bins, dc_sum_ring)
