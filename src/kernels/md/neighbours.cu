/* A counting sort into cells, and the lists of lists.cuh. */
#include "kernels/items.cuh"
#include "kernels/md/lists.cuh"
#include "kernels/md/places.h"
#include "kernels/warp.cuh"

#include <cub/device/device_scan.cuh>

namespace {

using Job = dc_md_list_job;

__device__ void count_in_cell(const Job *job, int64_t item, const double position[3]) {
    const int32_t cell = job->cell_of[item] = int32_t(dc_md_cell_of(&job->cells, position));
    dc_take_place(&job->cell_starts[cell + 2]);
}

__device__ void count_atom(const Job *job, int64_t item) {
    count_in_cell(job, item, job->unsorted[item].position);
}

__device__ void count_site(const Job *job, int64_t item) {
    count_in_cell(job, item, job->sites[item].position);
}

__device__ int32_t place_of(const Job *job, int64_t item) {
    return dc_take_place(&job->cell_starts[job->cell_of[item] + 1]);
}

__device__ void place_atom(const Job *job, int64_t item) {
    dc_place_atom(job, item, place_of(job, item));
}

__device__ float3 from_corner(const Job *job, int64_t site) {
    const dc_site own = load_site(job->sites + site);
    const double *low = job->cells.low;
    return {float(own.position[0] - low[0]), float(own.position[1] - low[1]),
            float(own.position[2] - low[2])};
}

__device__ void place_site(const Job *job, int64_t item) {
    const float3 at = from_corner(job, item);
    reinterpret_cast<float4 *>(job->binned)[place_of(job, item)] = {at.x, at.y, at.z,
                                                                    __int_as_float(int(item))};
}

/* Placing the items leaves each cell's start in `cell_starts`. */
template <void (*Count)(const Job *, int64_t), void (*Place)(const Job *, int64_t)>
void sort_by_cell(dc_device *device, dc_stream stream, const Job *job, int64_t items) {
    const cudaStream_t queue = dc_cuda_stream(device, stream);
    const int starts = int(dc_md_cell_count(&job->cells) + 2);
    size_t room = dc_md_scan_bytes(&job->cells);
    if (!dc_cuda_ok(device, cudaMemsetAsync(job->cell_starts, 0, starts * sizeof(int32_t), queue),
                    "clearing the cells"))
        return;
    dc_launch_items<Job, Count>(device, stream, job, items);
    if (dc_cuda_ok(device,
                   cub::DeviceScan::InclusiveSum(job->scan_room, room, job->cell_starts,
                                                 job->cell_starts, starts, queue),
                   "counting the cells' atoms"))
        dc_launch_items<Job, Place>(device, stream, job, items);
}

/* Gathers entries into fours. It goes on counting when the list is full. */
struct ListWriter {
    uint4 *fours;
    int room, count = 0;
    uint4 last = {};

    __device__ void add(unsigned entry) {
        last = {last.y, last.z, last.w, entry};
        if (++count % 4 == 0 && count <= room)
            fours[(count / 4 - 1) * DC_LIST_TILE] = last;
    }
};

/* The distances of up to 32 candidates are tested without a branch, and leave a bit each. */
__device__ void sift(const float4 *candidates, int count, float3 own, float reach2,
                     ListWriter &list) {
    unsigned near = 0;
#pragma unroll 8
    for (int i = 0; i < count; i++) {
        const float4 other = __ldg(candidates + i);
        const float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
        const float beyond = fmaf(z, z, fmaf(y, y, fmaf(x, x, -reach2)));
        near = __funnelshift_l(__float_as_uint(beyond), near, 1);
    }
    while (near) {
        const int bit = 31 - __clz(near);
        near ^= 1U << bit;
        list.add(__float_as_uint(__ldg(&candidates[count - 1 - bit].w)));
    }
}

__global__ void __launch_bounds__(DC_MD_THREADS) list_neighbours(const __grid_constant__ Job job) {
    const int atom = blockIdx.x * DC_MD_THREADS + threadIdx.x;
    int listed = 0;
    if (atom < job.count) {
        const float4 *binned = reinterpret_cast<const float4 *>(job.binned);
        const float3 own = from_corner(&job, atom);
        const int *inner = job.cells.inner, cell = job.cell_of[atom];
        ListWriter list = {first_four(job.lists, atom), int(job.lists.stride)};
#pragma unroll 1
        for (int row = 0; row < 9; row++) {
            const int middle =
                cell + ((row / 3 - 1) * (inner[1] + 2) + row % 3 - 1) * (inner[2] + 2);
            const int end = job.cell_starts[middle + 2];
            for (int first = job.cell_starts[middle - 1]; first < end; first += 32)
                sift(binned + first, min(32, end - first), own, job.reach * job.reach, list);
        }
        listed = list.count - 1;
        while (list.count % 4)
            list.add(atom);
        job.lists.counts[atom] = min(list.count, list.room) / 4;
    }
    if (const unsigned most = warp_max(listed); threadIdx.x % 32 == 0)
        raise_alarm(&job.alarms->most_listed, most);
}

} // namespace

DC_KERNEL(md_sort) {
    sort_by_cell<count_atom, place_atom>(device, stream, job, job->count);
}

DC_KERNEL(md_bin) {
    sort_by_cell<count_site, place_site>(device, stream, job, job->count + job->ghosts);
}

DC_KERNEL(md_list) {
    list_neighbours<<<dc_md_blocks(job->count), DC_MD_THREADS, 0, dc_cuda_stream(device, stream)>>>(
        *job);
}
