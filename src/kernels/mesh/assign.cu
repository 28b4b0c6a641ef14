#include "kernels/items.cuh"
#include "kernels/mesh/orders.cuh"
#include "kernels/mesh/stencil.h"

/* The lanes of a warp that have one holder take their slots together, which keeps their order. */
static __global__ void __launch_bounds__(1024) route(const __grid_constant__ dc_assign_job job) {
    __shared__ int lead, warp_counts[32];
    __shared__ uint32_t base;
    const int64_t point = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int holder =
        point < job.points.count ? dc_holder_of(&job, dc_record_place(&job, point, 0)) : -1;
    auto *counts = reinterpret_cast<unsigned long long *>(job.counts);
    if (!threadIdx.x)
        lead = holder;
    __syncthreads();

    /* Most of a block has the holder of its first point, and needs one atomic sum in all. */
    const unsigned peers = __match_any_sync(~0U, holder);
    const unsigned following = __ballot_sync(~0U, holder == lead);
    if (!lane)
        warp_counts[warp] = __popc(following);
    __syncthreads();
    if (!threadIdx.x) {
        int total = 0;
        for (int i = 0; i < 32; i++) {
            const int count = warp_counts[i];
            warp_counts[i] = total;
            total += count;
        }
        base = atomicAdd(counts + lead, total);
    }
    const int leader = __ffs(peers) - 1;
    uint32_t first = 0;
    if (lane == leader && holder != lead && holder >= 0)
        first = atomicAdd(counts + holder, __popc(peers));
    first = __shfl_sync(~0U, first, leader);
    __syncthreads();
    if (holder >= 0)
        job.slots[point] = (holder == lead ? base + warp_counts[warp] : first) +
                           __popc(peers & ((1U << lane) - 1));
}

DC_KERNEL(mesh_route) {
    route<<<dc_ceil_div(job->points.count, 1024), 1024, 0, dc_cuda_stream(device, stream)>>>(*job);
}

template <class real, int order>
static __global__ void __launch_bounds__(DC_ITEM_THREADS)
    interpolate(const __grid_constant__ dc_assign_job job) {
    const int64_t record = job.held.first + int64_t(blockIdx.x) * DC_ITEM_THREADS + threadIdx.x;
    if (record >= dc_range_end(job.held))
        return;
    int cell[3], rows[order], columns[order];
    real fraction[3], weights[3][DC_HIGHEST_SPLINE_ORDER], slopes[3][DC_HIGHEST_SPLINE_ORDER];
    const real weight = dc_read_record(&job, record, cell, fraction);
#pragma unroll
    for (int axis = 0; axis < 3; axis++)
        dc_spline(order, fraction[axis], weights[axis], slopes[axis]);
#pragma unroll
    for (int i = 0; i < order; i++) {
        rows[i] = cell[1] * int(2 * job.layout.depth);
        columns[i] = cell[2];
        cell[1] = dc_next_cell(cell[1], dc_period_along(&job, 1));
        cell[2] = dc_next_cell(cell[2], dc_period_along(&job, 2));
    }
    real found[DC_RECORD_WORDS] = {};
#pragma unroll
    for (int i = 0, x = cell[0]; i < order; i++, x = dc_next_cell(x, dc_period_along(&job, 0))) {
        const real *plane = static_cast<const real *>(job.cells) + x * dc_plane_reals(&job.layout);
        real sum = 0, by_y = 0, by_z = 0;
#pragma unroll
        for (int j = 0; j < order; j++) {
            real row = 0, slope = 0;
#pragma unroll
            for (int k = 0; k < order; k++) {
                const real value = __ldg(plane + (rows[j] + columns[k]));
                row = fma(value, weights[2][k], row);
                slope = fma(value, slopes[2][k], slope);
            }
            sum = fma(row, weights[1][j], sum);
            by_y = fma(row, slopes[1][j], by_y);
            by_z = fma(slope, weights[1][j], by_z);
        }
        found[0] = fma(sum, slopes[0][i], found[0]);
        found[1] = fma(by_y, weights[0][i], found[1]);
        found[2] = fma(by_z, weights[0][i], found[2]);
        found[3] = fma(sum, weights[0][i], found[3]);
    }
    dc_write_results(&job, order, record, weight, weights, slopes, found);
}

DC_KERNEL(mesh_interpolate) {
    dc_with_stencil(job, [&](auto zero, auto order) {
        interpolate<decltype(zero), decltype(order)::value>
            <<<dc_ceil_div(job->held.count, DC_ITEM_THREADS), DC_ITEM_THREADS, 0,
               dc_cuda_stream(device, stream)>>>(*job);
    });
}

static __device__ void unpack(const dc_assign_job *job, int64_t point) {
    dc_unpack_point(job, point, point % DC_MESH_TALLIES);
}

DC_ITEM_KERNEL(mesh_pack, job->points.count, dc_pack_point)
DC_ITEM_KERNEL(mesh_unpack, job->points.count, unpack)
DC_ITEM_KERNEL(mesh_fold, dc_margin_cells(job), dc_fold_cell)
