/* Neighbouring lanes take one point's cells along z, which mostly share a sector of memory. */
#include "kernels/items.cuh"
#include "kernels/mesh/stencil.h"

constexpr int THREADS = 128, MOST = DC_HIGHEST_SPLINE_ORDER;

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

/* values[index], without putting the array into local memory. */
template <int order, class real> static __device__ real picked(const real *values, int index) {
    real value = 0;
#pragma unroll
    for (int i = 0; i < order; i++)
        value = i == index ? values[i] : value;
    return value;
}

/* One lane's part of a stencil: all x and y, at one z. */
template <class real, int order> struct column {
    real weight, weights[3][MOST], slopes[3][MOST];
    int x, rows[order];

    __device__ column(const dc_assign_job &job, int64_t record, int step) {
        int cell[3];
        real fraction[3];
        weight = dc_read_record(&job, record, cell, fraction);
#pragma unroll
        for (int axis = 0; axis < 3; axis++)
            dc_spline(order, fraction[axis], weights[axis], slopes[axis]);
        const int ny = job.layout.size[1], nz = job.layout.size[2], width = 2 * job.layout.depth;
        int z = cell[2] + step;
        while (z >= nz)
            z -= nz;
#pragma unroll
        for (int j = 0, y = cell[1]; j < order; j++, y = dc_next_cell(y, ny))
            rows[j] = y * width + z;
        x = cell[0];
    }
};

template <class real, int order>
static __global__ void __launch_bounds__(THREADS)
    deposit(const __grid_constant__ dc_assign_job job) {
    constexpr int PER_WARP = 32 / order;
    const int lane = threadIdx.x % 32, step = lane % order;
    const int64_t point =
        (int64_t(blockIdx.x) * (THREADS / 32) + threadIdx.x / 32) * PER_WARP + lane / order;
    if (point >= job.held.count || lane >= PER_WARP * order)
        return;
    const column<real, order> own(job, job.held.first + point, step);
    const real weight =
        own.weight * real(INT64_C(1) << DC_MESH_SUM_BITS) * picked<order>(own.weights[2], step);
    const int period = dc_period_along(&job, 0);
#pragma unroll
    for (int i = 0, x = own.x; i < order; i++, x = dc_next_cell(x, period)) {
        auto *plane =
            static_cast<unsigned long long *>(job.cells) + x * dc_plane_reals(&job.layout);
        const real share = weight * own.weights[0][i];
#pragma unroll
        for (int j = 0; j < order; j++)
            atomicAdd(plane + own.rows[j], static_cast<long long>(share * own.weights[1][j]));
    }
}

template <class real, int order>
static __global__ void __launch_bounds__(THREADS)
    interpolate(const __grid_constant__ dc_assign_job job) {
    constexpr int PER_WARP = 32 / order;
    const int lane = threadIdx.x % 32, step = lane % order;
    const int64_t point =
        (int64_t(blockIdx.x) * (THREADS / 32) + threadIdx.x / 32) * PER_WARP + lane / order;
    const bool busy = point < job.held.count && lane < PER_WARP * order;
    const unsigned lanes = __ballot_sync(~0U, busy);
    if (!busy)
        return;
    column<real, order> own(job, job.held.first + point, step);
    const int period = dc_period_along(&job, 0);
    real along_x = 0, along_y = 0, plain = 0;
#pragma unroll
    for (int i = 0, x = own.x; i < order; i++, x = dc_next_cell(x, period)) {
        const real *plane = static_cast<const real *>(job.cells) + x * dc_plane_reals(&job.layout);
        real sum = 0, slope = 0;
#pragma unroll
        for (int j = 0; j < order; j++) {
            const real value = __ldg(plane + own.rows[j]);
            sum = fma(value, own.weights[1][j], sum);
            slope = fma(value, own.slopes[1][j], slope);
        }
        along_x = fma(sum, own.slopes[0][i], along_x);
        along_y = fma(slope, own.weights[0][i], along_y);
        plain = fma(sum, own.weights[0][i], plain);
    }
    real found[DC_RECORD_WORDS] = {};
#pragma unroll
    for (int k = 0; k < order; k++) {
        const int source = lane - step + k;
        const real value = __shfl_sync(lanes, plain, source);
        found[0] = fma(__shfl_sync(lanes, along_x, source), own.weights[2][k], found[0]);
        found[1] = fma(__shfl_sync(lanes, along_y, source), own.weights[2][k], found[1]);
        found[2] = fma(value, own.slopes[2][k], found[2]);
        found[3] = fma(value, own.weights[2][k], found[3]);
    }
    __syncwarp(lanes);
    if (!step)
        dc_write_results(&job, order, job.held.first + point, own.weight, own.weights, own.slopes,
                         found);
}

template <int order = DC_LOWEST_SPLINE_ORDER>
static void launch(dc_device *device, dc_stream stream, const dc_assign_job *job, bool deposits) {
    if constexpr (order < DC_HIGHEST_SPLINE_ORDER)
        if (job->order > order)
            return launch<order + 1>(device, stream, job, deposits);
    const bool single = job->layout.precision == DC_SINGLE;
    const auto kernel = deposits ? single ? deposit<float, order> : deposit<double, order>
                        : single ? interpolate<float, order>
                                 : interpolate<double, order>;
    kernel<<<dc_ceil_div(job->held.count, 32 / order * (THREADS / 32)), THREADS, 0,
             dc_cuda_stream(device, stream)>>>(*job);
}

DC_KERNEL(mesh_deposit) {
    launch(device, stream, job, true);
}

DC_KERNEL(mesh_interpolate) {
    launch(device, stream, job, false);
}

static __device__ void unpack(const dc_assign_job *job, int64_t point) {
    dc_unpack_point(job, point, point % DC_MESH_TALLIES);
}

DC_ITEM_KERNEL(mesh_pack, job->points.count, dc_pack_point)
DC_ITEM_KERNEL(mesh_unpack, job->points.count, unpack)
DC_ITEM_KERNEL(mesh_fold, dc_margin_cells(job), dc_fold_cell)
