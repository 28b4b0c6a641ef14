/* A block takes one tile of sources, and a share of the targets. */
#include "kernels/launch.h"
#include "kernels/particles/contact.h"

static __global__ void touch(const __grid_constant__ dc_hermite_job job) {
    const int64_t slot = int64_t(blockIdx.x) * DC_HERMITE_TILE + threadIdx.x,
                  count = dc_hermite_count(&job);
    for (int64_t place = blockIdx.y; slot < job.sources && place < count; place += gridDim.y)
        if (dc_touches(&job, job.targets + place, slot))
            atomicOr(reinterpret_cast<unsigned long long *>(&job.sums[place].unfit), DC_CONTACT);
}

DC_KERNEL(hermite_touch) {
    const int64_t WANTED_BLOCKS = 1024, tiles = dc_source_tiles(job);
    if (tiles)
        touch<<<dim3(tiles, dc_ceil_div(WANTED_BLOCKS, tiles)), DC_HERMITE_TILE, 0,
                dc_cuda_stream(device, stream)>>>(*job);
}
