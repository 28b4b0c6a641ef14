#include "kernels/mesh/influence.h"

#include "kernels/items.cuh"
#include "kernels/mesh/assign.h"

template <dc_precision precision>
static __global__ void __launch_bounds__(DC_ITEM_THREADS)
    apply(const __grid_constant__ dc_influence_job job) {
    const uint32_t column = blockIdx.x * DC_ITEM_THREADS + threadIdx.x;
    if (column < dc_mode_columns(&job.layout))
        dc_apply_influence(&job, precision, blockIdx.y, column, column % DC_MESH_TALLIES);
}

DC_KERNEL(mesh_influence) {
    const dim3 blocks(dc_max(1, dc_ceil_div(dc_mode_columns(&job->layout), DC_ITEM_THREADS)),
                      dc_influence_runs(job));
    const auto kernel = job->layout.precision == DC_SINGLE ? apply<DC_SINGLE> : apply<DC_DOUBLE>;
    kernel<<<blocks, DC_ITEM_THREADS, 0, dc_cuda_stream(device, stream)>>>(*job);
}
