/* One step of a wave.
 *
 * A tile marches along axis 0. Its planes, each with its rim, arrive in a ring in shared memory by
 * asynchronous copies, some planes ahead of their use. A thread keeps the column of its pack of
 * cells in registers, and finds the neighbours across in the ring. Rims are fetched at the same
 * moment as the neighbouring tiles fetch those cells, so they come from the cache. */
#include "kernels/grids/wave_cell.h"
#include "kernels/launch.h"
#include "kernels/pack.cuh"

#include <cuda_pipeline.h>

namespace {

/* Widths count in packs. In 2-D a plane is one row. */
template <class Real, int REACH, bool THREE, int WIDE = THREE ? 16 : 128, int HIGH = THREE ? 16 : 1,
          int EARLY = 2, int RESIDENT = 2>
struct Shape {
    using T = Real;
    static constexpr int R = REACH, PACK = Pack<T>::SIZE;
    static constexpr int ACROSS = WIDE, ROWS = HIGH, THREADS = ACROSS * ROWS, BLOCKS = RESIDENT;
    static constexpr int RIM = (R + PACK - 1) / PACK, ROW_RIM = THREE ? R : 0;
    static constexpr int PITCH = ACROSS + 2 * RIM, PLANE = PITCH * (ROWS + 2 * ROW_RIM);
    static constexpr int AHEAD = EARLY, SLOTS = R + 1 + AHEAD;
    static constexpr int COPIES = (PLANE + THREADS - 1) / THREADS; /* a thread's, for each plane */
    static constexpr int SHARED_BYTES = SLOTS * PLANE * sizeof(Pack<T>);
};

template <class T> struct Plan {
    T weight[DC_AXES][DC_LONGEST_REACH], blend[3];
    int64_t first_column;
    unsigned across, up;
    int planes; /* of a tile */
};

/* For what is used once: the cache then keeps the rims instead. */
template <class T> __device__ __forceinline__ Pack<T> load_once(const T *from) {
    const int4 bits = __ldcs(reinterpret_cast<const int4 *>(from));
    Pack<T> pack;
    memcpy(&pack, &bits, sizeof pack);
    return pack;
}

/* `wanted` has a bit for each cell. */
template <class T> __device__ __forceinline__ void store(T *to, Pack<T> pack, unsigned wanted) {
    if (wanted == (1U << Pack<T>::SIZE) - 1) {
        int4 bits;
        memcpy(&bits, &pack, sizeof bits);
        __stcs(reinterpret_cast<int4 *>(to), bits);
        return;
    }
#pragma unroll
    for (int i = 0; i < Pack<T>::SIZE; i++)
        if (wanted >> i & 1)
            to[i] = pack.value[i];
}

template <class S>
__device__ __forceinline__ unsigned mask_of(const dc_brick &brick, int64_t y, int64_t x) {
    unsigned mask = 0;
#pragma unroll
    for (int i = 0; i < S::PACK; i++)
        mask |= unsigned(dc_range_holds(brick.axis[2], x + i)) << i;
    return dc_range_holds(brick.axis[1], y) ? mask : 0;
}

/* A thread's share of the copies into the ring. */
template <class S> struct Fetcher {
    using T = typename S::T;
    const T *from[S::COPIES];
    unsigned needed = 0;

    /* The tile begins at the cell (z, y, x). */
    __device__ __forceinline__ Fetcher(const dc_wave_job &job, int64_t z, int64_t y, int64_t x) {
        const dc_range rows = dc_range_grown(job.region.axis[1], S::ROW_RIM),
                       columns = dc_range_grown(job.region.axis[2], S::R);
#pragma unroll
        for (int i = 0; i < S::COPIES; i++) {
            const int place = i * S::THREADS + threadIdx.x;
            const int64_t row = y + place / S::PITCH - S::ROW_RIM,
                          column = x + (place % S::PITCH - S::RIM) * S::PACK;
            from[i] = static_cast<const T *>(job.in) +
                      ((z - S::R) * job.extent[1] + row) * job.extent[2] + column;
            needed |= unsigned(place < S::PLANE && dc_range_holds(rows, row) &&
                               column + S::PACK > columns.first && column < dc_range_end(columns))
                      << i;
        }
    }

    __device__ __forceinline__ void fetch(Pack<T> *slot, int64_t plane, bool exists) {
#pragma unroll
        for (int i = 0; i < S::COPIES; i++) {
            if (exists && needed >> i & 1)
                __pipeline_memcpy_async(slot + i * S::THREADS + threadIdx.x, from[i], sizeof *slot);
            from[i] += plane;
        }
        __pipeline_commit();
    }
};

template <class S, class T>
__device__ __forceinline__ Pack<T> laplacian(const Plan<T> &plan, const Pack<T> *centre,
                                             const Pack<T> (&column)[2 * S::R + 1]) {
    constexpr int MIDDLE = S::RIM * S::PACK;
    T row[2 * MIDDLE + S::PACK];
#pragma unroll
    for (int k = -S::RIM; k <= S::RIM; k++) {
        const Pack<T> pack = k ? centre[k] : column[S::R];
#pragma unroll
        for (int i = 0; i < S::PACK; i++)
            row[MIDDLE + k * S::PACK + i] = pack.value[i];
    }
    const T *own = row + MIDDLE;
    Pack<T> sum = {};
#pragma unroll
    for (int axis = DC_AXES - 1; axis >= 0; axis -= S::ROW_RIM ? 1 : 2)
#pragma unroll
        for (int j = 1; j <= S::R; j++) {
            const Pack<T> low = axis == 1 ? centre[-j * S::PITCH] : column[S::R - j],
                          high = axis == 1 ? centre[j * S::PITCH] : column[S::R + j];
#pragma unroll
            for (int i = 0; i < S::PACK; i++)
                sum.value[i] = dc_diffuse(sum.value[i], plan.weight[axis][j - 1],
                                          axis == 2 ? own[i - j] : low.value[i], own[i],
                                          axis == 2 ? own[i + j] : high.value[i]);
        }
    return sum;
}

template <class S, class T = typename S::T>
__global__ void __launch_bounds__(S::THREADS, S::BLOCKS)
    step(const __grid_constant__ dc_wave_job job, const __grid_constant__ Plan<T> plan) {
    extern __shared__ int4 shared[];
    Pack<T> *ring = reinterpret_cast<Pack<T> *>(shared);
    const dc_range *region = job.region.axis;
    const unsigned line = blockIdx.x / plan.across;
    const int64_t left =
                      plan.first_column + int64_t(blockIdx.x % plan.across) * S::ACROSS * S::PACK,
                  top = region[1].first + int64_t(line % plan.up) * S::ROWS,
                  z = region[0].first + int64_t(line / plan.up) * plan.planes;
    const int lane = threadIdx.x % S::ACROSS, row = threadIdx.x / S::ACROSS;
    const int64_t x = left + lane * S::PACK, y = top + row, plane = job.extent[1] * job.extent[2];
    const int planes = int(dc_min(plan.planes, dc_range_end(region[0]) - z));
    const unsigned wanted = mask_of<S>(job.region, y, x), moving = mask_of<S>(job.active, y, x);
    const dc_range active = dc_range_overlap(job.active.axis[0], {z, planes});
    const int first_active = int(dc_min(planes, active.first - z)),
              end_active = first_active + int(active.count);
    const Pack<T> *own = ring + (row + S::ROW_RIM) * S::PITCH + S::RIM + lane;
    Fetcher<S> fetcher(job, z, top, left);
#pragma unroll
    for (int slot = 0; slot < S::AHEAD; slot++)
        fetcher.fetch(ring + slot * S::PLANE, plane, true);

    Pack<T> column[2 * S::R + 1] = {}, next_before = {}, next_speed;
#pragma unroll
    for (int i = 0; i < S::PACK; i++)
        next_speed.value[i] = 1;
    int64_t at = (z - 2 * S::R) * plane + y * job.extent[2] + x;
    /* Plane k of the tile is computed when plane k + R has arrived, in `slot`. */
    for (int k = -2 * S::R, slot = 0; k < planes; k++, at += plane, slot = (slot + 1) % S::SLOTS) {
        const Pack<T> before = next_before, speed = next_speed;
        if (wanted && k + 1 >= 0 && k + 1 < planes) {
            next_before = load_once(static_cast<const T *>(job.before) + at + plane);
            if (job.speed)
                next_speed = load_once(static_cast<const T *>(job.speed) + at + plane);
        }
        __pipeline_wait_prior(S::AHEAD - 1);
        __syncthreads();
        fetcher.fetch(ring + (slot + S::AHEAD) % S::SLOTS * S::PLANE, plane, k + S::AHEAD < planes);
#pragma unroll
        for (int j = 0; j < 2 * S::R; j++)
            column[j] = column[j + 1];
        column[2 * S::R] = own[slot * S::PLANE];
        if (k < 0 || !wanted)
            continue;
        const Pack<T> sum =
            laplacian<S>(plan, own + (slot + S::SLOTS - S::R) % S::SLOTS * S::PLANE, column);
        const unsigned moves = k >= first_active && k < end_active ? moving : 0;
        Pack<T> next = column[S::R];
#pragma unroll
        for (int i = 0; i < S::PACK; i++) {
            const T moved = dc_leapfrog(before.value[i], next.value[i], speed.value[i],
                                        sum.value[i], plan.blend);
            next.value[i] = moves >> i & 1 ? moved : next.value[i];
        }
        store(static_cast<T *>(job.out) + (at - job.out_shift), next, wanted);
    }
}

/* Short tiles fetch more planes twice, and long ones drift apart and miss the cache. */
template <class S> void launch(cudaStream_t stream, const dc_wave_job &job, int64_t longest = 64) {
    using T = typename S::T;
    const int64_t WANTED_TILES = 2048, SHORTEST = 8;
    const dc_range *region = job.region.axis;
    Plan<T> plan;
    for (int i = 0; i < 3; i++) {
        plan.blend[i] = T(job.blend[i]);
        for (int j = 0; j < S::R; j++)
            plan.weight[i][j] = T(job.weight[i][j]);
    }
    plan.first_column = region[2].first - region[2].first % 16;
    plan.across = dc_ceil_div(dc_range_end(region[2]) - plan.first_column, S::ACROSS * S::PACK);
    plan.up = dc_ceil_div(region[1].count, S::ROWS);
    const int64_t front = int64_t(plan.across) * plan.up;
    const int64_t length =
        dc_min(longest, dc_max(SHORTEST, region[0].count * front / WANTED_TILES));
    plan.planes = int(dc_ceil_div(region[0].count, dc_ceil_div(region[0].count, length)));
    cudaFuncSetAttribute(step<S>, cudaFuncAttributeMaxDynamicSharedMemorySize, S::SHARED_BYTES);
    step<S><<<front * dc_ceil_div(region[0].count, plan.planes), S::THREADS, S::SHARED_BYTES,
              stream>>>(job, plan);
}

template <class T, int REACH = DC_LONGEST_REACH>
void launch_any(cudaStream_t stream, const dc_wave_job &job) {
    if (job.reach == REACH && job.three)
        launch<Shape<T, REACH, true>>(stream, job);
    else if (job.reach == REACH)
        launch<Shape<T, REACH, false>>(stream, job);
    else if constexpr (REACH > 1)
        launch_any<T, REACH / 2>(stream, job);
}

} // namespace

DC_KERNEL(wave_step) {
    (job->precision == DC_SINGLE ? launch_any<float>
                                 : launch_any<double>)(dc_cuda_stream(device, stream), *job);
}
