/* One step of a wave. A thread keeps the column of its pack of cells in registers, and finds the
 * neighbours across in the ring. The wave before and the speed come the same way, without rims. */
#include "kernels/grids/ring.cuh"
#include "kernels/grids/wave_cell.h"

namespace {

template <class T, int REACH, bool THREE, int WIDE = THREE ? 32 : 128, int HIGH = THREE ? 8 : 1,
          int EARLY = 2, int UNROLLED = 1>
struct Shape : RingShape<T, REACH, THREE, WIDE, HIGH, 1> {
    using Ring = RingShape<T, REACH, THREE, WIDE, HIGH, 1>;
    static constexpr int AHEAD = EARLY, SLOTS = REACH + 1 + AHEAD, TURNS = UNROLLED;
    static constexpr int BLOCKS = Ring::THREADS > 256 ? 1 : 2;
    static constexpr int SHARED_BYTES =
        (SLOTS * Ring::PLANE + 2 * AHEAD * Ring::THREADS) * sizeof(Pack<T>);
};

template <class T> struct Plan {
    T weight[DC_AXES][DC_LONGEST_REACH], blend[3];
    RingTiling tiling;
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
    Pack<T> *operands = ring + S::SLOTS * S::PLANE + threadIdx.x;
    const RingThread<S> thread(job, plan.tiling);
    const T *in = static_cast<const T *>(job.in);
    DC_EACH(slot, S::AHEAD) {
        if (slot < thread.planes + 2 * S::R)
            thread.fetch(ring + slot * S::PLANE, in);
        __pipeline_commit();
        in += thread.plane;
    }
    static_assert(S::AHEAD <= 2 * S::R, "the loop must fetch the first operands");
    Pack<T> column[2 * S::R + 1] = {}, unit;
    DC_EACH(i, S::PACK) unit.value[i] = 1;
    int64_t at = (thread.z - 2 * S::R) * thread.plane + thread.y * job.extent[2] + thread.x;
    /* Plane k of the tile is computed when plane k + R has arrived, in `slot`. */
#pragma unroll S::TURNS
    for (int k = -2 * S::R, slot = 0, turn = 0; k < thread.planes; k++, at += thread.plane,
             in += thread.plane, slot = slot_after<S::SLOTS>(slot, 1),
             turn = slot_after<S::AHEAD>(turn, 1)) {
        __pipeline_wait_prior(S::AHEAD - 1);
        __syncthreads();
        Pack<T> *own = operands + 2 * turn * S::THREADS;
        const Pack<T> before = own[0], speed = job.speed ? own[S::THREADS] : unit;
        if (k + S::AHEAD < thread.planes) {
            thread.fetch(ring + slot_after<S::SLOTS>(slot, S::AHEAD) * S::PLANE, in);
            const int64_t coming = at + S::AHEAD * thread.plane;
            const bool needed = thread.wanted && k + S::AHEAD >= 0;
            if (needed)
                __pipeline_memcpy_async(own, static_cast<const T *>(job.before) + coming,
                                        sizeof *own);
            if (needed && job.speed)
                __pipeline_memcpy_async(own + S::THREADS,
                                        static_cast<const T *>(job.speed) + coming, sizeof *own);
        }
        __pipeline_commit();
        DC_EACH(j, 2 * S::R) column[j] = column[j + 1];
        column[2 * S::R] = ring[slot * S::PLANE + thread.place];
        if (k < 0 || !thread.wanted)
            continue;
        const Pack<T> sum = laplacian<S>(
            plan, ring + slot_after<S::SLOTS>(slot, S::SLOTS - S::R) * S::PLANE + thread.place,
            column);
        Pack<T> next = column[S::R];
        DC_EACH(i, S::PACK) {
            const T moved = dc_leapfrog(before.value[i], next.value[i], speed.value[i],
                                        sum.value[i], plan.blend);
            next.value[i] = thread.moves(k) >> i & 1 ? moved : next.value[i];
        }
        store(static_cast<T *>(job.out) + (at - job.out_shift), next, thread.wanted);
    }
}

template <class S> void launch(dc_device *device, dc_stream stream, const dc_wave_job &job) {
    using T = typename S::T;
    Plan<T> plan;
    for (int i = 0; i < 3; i++) {
        plan.blend[i] = T(job.blend[i]);
        for (int j = 0; j < S::R; j++)
            plan.weight[i][j] = T(job.weight[i][j]);
    }
    plan.tiling = tiling_of<S>(device, job.region, 96);
    cudaFuncSetAttribute(step<S>, cudaFuncAttributeMaxDynamicSharedMemorySize, S::SHARED_BYTES);
    step<S><<<plan.tiling.count, S::THREADS, S::SHARED_BYTES, dc_cuda_stream(device, stream)>>>(
        job, plan);
}

/* The wide stencil has so much rim that a larger tile pays, where the card and the region have room
 * for it. The small one fits any card. */
template <class T, int REACH>
void launch_3d(dc_device *device, dc_stream stream, const dc_wave_job &job) {
    if constexpr (REACH == DC_LONGEST_REACH) {
        using Large = Shape<T, REACH, true, 32, 16, 4, 3>;
        const dc_range *region = job.region.axis;
        if (region[2].count > 64 * Large::PACK && region[1].count > 32 &&
            has_shared_memory(Large::SHARED_BYTES))
            launch<Large>(device, stream, job);
        else
            launch<Shape<T, REACH, true, 16, 16>>(device, stream, job);
    } else {
        launch<Shape<T, REACH, true>>(device, stream, job);
    }
}

template <class T, int REACH = DC_LONGEST_REACH>
void launch_any(dc_device *device, dc_stream stream, const dc_wave_job &job) {
    if (job.reach == REACH && job.three)
        launch_3d<T, REACH>(device, stream, job);
    else if (job.reach == REACH)
        launch<Shape<T, REACH, false>>(device, stream, job);
    else if constexpr (REACH > 1)
        launch_any<T, REACH / 2>(device, stream, job);
}

} // namespace

DC_KERNEL(wave_step) {
    (job->precision == DC_SINGLE ? launch_any<float> : launch_any<double>)(device, stream, *job);
}
