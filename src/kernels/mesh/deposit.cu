/* A block sums its points in a window of the mesh in shared memory, and adds that to the mesh.
 * Points outside the window go there at once. A warp takes one point at a time, so its lanes never
 * meet in one cell. */
#include "kernels/launch.h"
#include "kernels/mesh/orders.cuh"
#include "kernels/mesh/stencil.h"
#include "kernels/warp.cuh"

/* More cells would leave a multiprocessor too few blocks. */
constexpr int MOST_WINDOW_CELLS = 6912;

template <class real> constexpr int POINTS = 1024 / sizeof(real);

/* For each of a block's points, the splines' weights along x, y and z. The last hold its own. */
template <class real, int order> using share_table = real[POINTS<real>][3 * order | 1];

/* In cells from the block's middle point. */
struct window {
    int low[3], extent[3];

    /* It holds the stencils of all points within the bounds, or as many as it has room for. */
    __device__ window(const int bounds[2][3], int order, int capacity) {
        for (int reach = 32;; reach -= reach > 16 ? 4 : 1) {
#pragma unroll
            for (int axis = 0; axis < 3; axis++) {
                const int below = bounds[0][axis], above = bounds[1][axis];
                const int span = min(below + above, reach);
                low[axis] = -min(below, max(span / 2, span - above));
                extent[axis] = span + order;
            }
            if (cells() <= capacity)
                break;
        }
    }

    __device__ int cells() const {
        return extent[0] * extent[1] * extent[2];
    }

    /* Of a stencil's first cell; or -1 if some of the stencil lies outside. */
    __device__ int place_of(const int cell[3], int order) const {
        int place = 0;
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            const int at = cell[axis] - low[axis];
            const bool inside = place >= 0 && at >= 0 && at + order <= extent[axis];
            place = inside ? place * extent[axis] + at : -1;
        }
        return place;
    }
};

/* Shared memory has quick atomic sums of 32 bits only. */
static __device__ void add_in_halves(uint32_t *low, uint32_t *high, int64_t term) {
    const uint32_t before = atomicAdd(low, uint32_t(term));
    if (const uint32_t rest = uint32_t(term >> 32) + (before + uint32_t(term) < before))
        atomicAdd(high, rest);
}

static __device__ int wrapped(int cell, int period) {
    while (cell < 0)
        cell += period;
    while (cell >= period)
        cell -= period;
    return cell;
}

static __device__ void add_to_mesh(const dc_assign_job &job, int x, int y, int z, int64_t term) {
    const int64_t at = wrapped(x, dc_period_along(&job, 0)) * dc_plane_reals(&job.layout) +
                       wrapped(y, job.layout.size[1]) * int(2 * job.layout.depth) +
                       wrapped(z, job.layout.size[2]);
    atomicAdd(static_cast<unsigned long long *>(job.cells) + at, term);
}

/* Each lane brings one of the warp's `count` points, and takes some cells of every one. */
template <class real, int order>
static __device__ __forceinline__ void
add_points(const dc_assign_job &job, const window &view, const real (*shares)[3 * order | 1],
           int count, const int origin[3], const int cell[3], uint32_t *halves) {
    constexpr int CELLS = order * order * order, ROUNDS = (CELLS + 31) / 32;
    const int lane = threadIdx.x % 32, place = view.place_of(cell, order);
    int step[ROUNDS][3], offset[ROUNDS];
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        const int item = min(32 * round + lane, CELLS - 1);
        step[round][0] = item / (order * order);
        step[round][1] = item / order % order;
        step[round][2] = item % order;
        offset[round] =
            (step[round][0] * view.extent[1] + step[round][1]) * view.extent[2] + step[round][2];
    }

    /* Points of one cell that follow each other are summed in registers. */
    int64_t sums[ROUNDS] = {};
    const int next = __shfl_down_sync(~0U, place, 1);
    const unsigned ends = __ballot_sync(~0U, lane + 1 >= count || next != place || place < 0);
    for (int point = 0; point < count; point++) {
        const real *share = shares[point];
#pragma unroll
        for (int round = 0; round < ROUNDS; round++)
            sums[round] += int64_t(share[2 * order + step[round][2]] * share[step[round][0]] *
                                   share[order + step[round][1]]);
        if (!(ends >> point & 1))
            continue;
        if (const int at = __shfl_sync(~0U, place, point); at >= 0) {
#pragma unroll
            for (int round = 0; round < ROUNDS; round++)
                if (32 * round + lane < CELLS)
                    add_in_halves(halves + at + offset[round],
                                  halves + view.cells() + at + offset[round], sums[round]);
        } else {
            const int x = origin[0] + __shfl_sync(~0U, cell[0], point),
                      y = origin[1] + __shfl_sync(~0U, cell[1], point),
                      z = origin[2] + __shfl_sync(~0U, cell[2], point);
#pragma unroll
            for (int round = 0; round < ROUNDS; round++)
                if (32 * round + lane < CELLS)
                    add_to_mesh(job, x + step[round][0], y + step[round][1], z + step[round][2],
                                sums[round]);
        }
#pragma unroll
        for (int round = 0; round < ROUNDS; round++)
            sums[round] = 0;
    }
}

/* The indices are small enough for floats to divide them exactly. */
static __device__ __forceinline__ void add_window(const dc_assign_job &job, const window &view,
                                                  const int origin[3], const uint32_t *halves) {
    const float per_row = 1.0F / view.extent[2], per_plane = 1.0F / view.extent[1];
    for (int i = threadIdx.x; i < view.cells(); i += blockDim.x)
        if (const int64_t sum = int64_t(uint64_t(halves[view.cells() + i]) << 32 | halves[i])) {
            const int row = (i + 0.5F) * per_row, plane = (row + 0.5F) * per_plane;
            add_to_mesh(job, origin[0] + view.low[0] + plane,
                        origin[1] + view.low[1] + row - plane * view.extent[1],
                        origin[2] + view.low[2] + i - row * view.extent[2], sum);
        }
}

template <class real, int order>
static __global__ void __launch_bounds__(POINTS<real>)
    deposit(const __grid_constant__ dc_assign_job job, int capacity) {
    extern __shared__ uint32_t halves[];
    __shared__ share_table<real, order> shares;
    __shared__ int bounds[2][3]; /* how far the points lie below the middle one, and above it */
    const int thread = threadIdx.x, lane = thread % 32;
    const int64_t first = job.held.first + int64_t(blockIdx.x) * POINTS<real>;
    const int count = dc_min(POINTS<real>, dc_range_end(job.held) - first);
    int origin[3], cell[3];
    real fraction[3];
    dc_read_record(&job, first + count / 2, origin, fraction);
    const real weight = dc_read_record(&job, first + min(thread, count - 1), cell, fraction) *
                        real(INT64_C(1) << DC_MESH_SUM_BITS);
    if (thread < 6)
        bounds[thread / 3][thread % 3] = 0;
    __syncthreads();
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        real weights[order], slopes[order];
        dc_spline(order, fraction[axis], weights, slopes);
#pragma unroll
        for (int i = 0; i < order; i++)
            shares[thread][axis * order + i] = axis < 2 ? weights[i] : weight * weights[i];
        const int period = dc_period_along(&job, axis), apart = cell[axis] - origin[axis];
        cell[axis] = apart + (2 * apart > period ? -period : 2 * apart < -period ? period : 0);
        const int below = warp_max(max(-cell[axis], 0)), above = warp_max(max(cell[axis], 0));
        if (lane < 2)
            atomicMax(&bounds[lane][axis], lane ? above : below);
    }
    __syncthreads();
    const window view(bounds, order, capacity);
    for (int i = thread; i < 2 * view.cells(); i += POINTS<real>)
        halves[i] = 0;
    __syncthreads();
    add_points<real, order>(job, view, shares + (thread - lane), min(32, count - (thread - lane)),
                            origin, cell, halves);
    __syncthreads();
    add_window(job, view, origin, halves);
}

DC_KERNEL(mesh_deposit) {
    int room = 0;
    if (!dc_cuda_ok(
            device,
            cudaDeviceGetAttribute(&room, cudaDevAttrMaxSharedMemoryPerBlockOptin, device->card),
            "asking for its shared memory"))
        return;
    dc_with_stencil(job, [&](auto zero, auto order_type) {
        using real = decltype(zero);
        constexpr int order = decltype(order_type)::value;
        const int left = room - int(sizeof(share_table<real, order>)) - int(DC_KIB);
        const int capacity = dc_min(MOST_WINDOW_CELLS, left / 8);
        cudaFuncSetAttribute(deposit<real, order>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             8 * capacity);
        deposit<real, order><<<dc_ceil_div(job->held.count, POINTS<real>), POINTS<real>,
                               8 * capacity, dc_cuda_stream(device, stream)>>>(*job, capacity);
    });
}
