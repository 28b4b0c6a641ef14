/* One step of heat with a source or varying coefficients. A thread takes a few rows of a pack of
 * cells, and works a face between two of them out once, also from one plane to the next. */
#include "kernels/grids/grid_heat.cuh"
#include "kernels/grids/quotient.cuh"
#include "kernels/grids/ring.cuh"
#include "kernels/grids/stencil.h"
#include "kernels/items.cuh"

#include <type_traits>

namespace {

/* KNOWN is the form as known at compile time. The rarer terms cost registers, so they share one
 * kernel: where KNOWN has their bits, the job's form is tested at run time. */
constexpr int RARE = DC_FORM_CAPACITY | DC_FORM_SOURCE | DC_FORM_LOSS;

template <class T, int KNOWN, int HIGH = 4,
          class Ring =
              std::conditional_t<bool(KNOWN &DC_FORM_3D), RingShape<T, 1, true, 32, HIGH, 2>,
                                 RingShape<T, 1, false, 128, 1, 1>>>
struct Shape : Ring {
    static constexpr bool DIVIDES = KNOWN & DC_FORM_MEDIUM, QUICK = DIVIDES && sizeof(T) == 8;
    static constexpr int FORM = KNOWN, AHEAD = 2, SLOTS = 2 + AHEAD, BLOCKS = 512 / Ring::THREADS;
    static constexpr int SLOT = (1 + DIVIDES) * Ring::PLANE; /* u, and then the medium */
    static constexpr int SHARED_BYTES = SLOTS * SLOT * sizeof(Pack<T>);
};

template <class S, class T = typename S::T> struct Stepper {
    struct Cell {
        T u, medium;
    };
    struct Row {
        Cell cell[S::PACK];
    };

    const dc_stencil_job &job;
    const RingThread<S> thread;
    Row centre[S::ROWS];
    T below[S::ROWS][S::PACK]; /* the flow through the low face, or without k the cell there */
    bool was_zero;             /* all cells below */

    static __device__ __forceinline__ Row row_at(const Pack<T> *own) {
        const Pack<T> u = *own, medium = S::DIVIDES ? own[S::PLANE] : Pack<T>{};
        Row row;
        DC_EACH(j, S::PACK) row.cell[j] = {u.value[j], medium.value[j]};
        return row;
    }

    static __device__ __forceinline__ Cell cell_at(const Pack<T> *own, int offset) {
        const T *cell = reinterpret_cast<const T *>(own) + offset;
        return {*cell, S::DIVIDES ? cell[S::PLANE * S::PACK] : 0};
    }

    static __device__ __forceinline__ T flow(Cell low, Cell high) {
        if constexpr (S::QUICK)
            return quick_quotient(high.u - low.u, high.medium + low.medium);
        return dc_face_flow(low.u, high.u, low.medium, high.medium);
    }

    static __device__ __forceinline__ T inflow(Cell low, Cell centre, Cell high) {
        return S::DIVIDES ? flow(centre, high) - flow(low, centre)
                          : dc_second_difference(low.u, centre.u, high.u);
    }

    /* Whether u is 0 in these cells, and in all beside and above them. */
    static __device__ __noinline__ bool is_zero_around(const Pack<T> *own, const Pack<T> *above) {
        bool zero = true;
        for (int i = -S::ROW_RIM; i < S::ROWS + S::ROW_RIM; i++)
            for (int j = -1; j <= S::PACK; j++)
                zero &= cell_at(own + i * S::PITCH, j).u == 0;
        for (int i = 0; i < S::ROWS * S::PACK; i++)
            zero &= cell_at(above + i / S::PACK * S::PITCH, i % S::PACK).u == 0;
        return zero;
    }

    __device__ __forceinline__ void step_slowly(int64_t at, unsigned cells) const {
#pragma unroll 1
        for (int i = 0; i < S::ROWS * S::PACK; i++)
            if (const int64_t cell = at + i / S::PACK * job.extent[2] + i % S::PACK; cells >> i & 1)
                static_cast<T *>(job.out)[cell - job.out_shift] = dc_heat_cell(
                    &job, static_cast<const T *>(job.in), cell, S::FORM & (job.form | ~RARE));
    }

    __device__ __forceinline__ void begin(const Pack<T> *low_plane, const Pack<T> *plane) {
        was_zero = true;
        DC_EACH(i, S::ROWS) {
            const Row low = row_at(low_plane + i * S::PITCH);
            centre[i] = row_at(plane + i * S::PITCH);
            DC_EACH(j, S::PACK) {
                below[i][j] = S::DIVIDES ? flow(low.cell[j], centre[i].cell[j]) : low.cell[j].u;
                was_zero &= low.cell[j].u == 0;
            }
        }
    }

    /* With MOVES_ALL it is known that every cell is stepped and stored. */
    template <bool MOVES_ALL>
    __device__ __forceinline__ void step(const Pack<T> *own, const Pack<T> *next_plane, int64_t at,
                                         unsigned moves) {
        const unsigned wanted = MOVES_ALL ? ~0U : thread.wanted;
        const Row rim[] = {row_at(own - S::ROW_RIM * S::PITCH),
                           row_at(own + S::ROW_RIM * S::ROWS * S::PITCH)};
        Row above[S::ROWS];
        QuotientCheck check;
        DC_EACH(i, S::ROWS) {
            above[i] = row_at(next_plane + i * S::PITCH);
            Pack<T> next;
            DC_EACH(j, S::PACK) {
                const bool moved = MOVES_ALL || moves >> (i * S::PACK + j) & 1;
                const Cell cell = centre[i].cell[j], high = above[i].cell[j];
                const T onward = S::DIVIDES ? flow(cell, high) : cell.u;
                const T later = dc_heat_update(
                    &job, at + i * job.extent[2] + j, cell.u,
                    S::DIVIDES ? onward - below[i][j]
                               : dc_second_difference(below[i][j], cell.u, high.u),
                    inflow((i ? centre[i - 1] : rim[0]).cell[j], cell,
                           (i + 1 < S::ROWS ? centre[i + 1] : rim[1]).cell[j]),
                    inflow(j ? centre[i].cell[j - 1] : cell_at(own + i * S::PITCH, -1), cell,
                           j + 1 < S::PACK ? centre[i].cell[j + 1]
                                           : cell_at(own + i * S::PITCH, S::PACK)),
                    S::FORM & (moved ? job.form | ~RARE : ~RARE));
                below[i][j] = onward;
                next.value[j] = moved ? later : cell.u;
                if (S::QUICK && moved)
                    check.take(cell.u, later);
            }
            store(static_cast<T *>(job.out) + (at + i * job.extent[2] - job.out_shift), next,
                  wanted >> i * S::PACK);
        }
        const bool zero = S::QUICK && check.has_tiny() && is_zero_around(own, next_plane);
        if (S::QUICK && (check.has_failed() || (check.has_tiny() && !(zero && was_zero))))
            step_slowly(at, moves);
        was_zero = zero;
        DC_EACH(i, S::ROWS) centre[i] = above[i];
    }

    __device__ __forceinline__ void fetch(Pack<T> *slot, int k) const {
        const int64_t shift = k * thread.plane;
        if (k < thread.planes + 2) {
            thread.fetch(slot, static_cast<const T *>(job.in) + shift);
            if (S::DIVIDES)
                thread.fetch(slot + S::PLANE, static_cast<const T *>(job.medium) + shift);
        }
        __pipeline_commit();
    }

    /* Plane k of the tile is computed when plane k + 1 has arrived, in `slot`. */
    __device__ __forceinline__ void march(Pack<T> *ring) {
        constexpr unsigned ALL = (1U << S::ROWS * S::PACK) - 1;
        DC_EACH(slot, S::AHEAD + 1) fetch(ring + slot * S::SLOT, slot);
        int64_t at = (thread.z - 1) * thread.plane + thread.y * job.extent[2] + thread.x;
        const Pack<T> *own = ring + thread.place;
        for (int k = -1, slot = 1; k < thread.planes;
             k++, at += thread.plane, slot = slot_after<S::SLOTS>(slot, 1)) {
            __pipeline_wait_prior(S::AHEAD - 1);
            __syncthreads();
            fetch(ring + slot_after<S::SLOTS>(slot, S::AHEAD) * S::SLOT, k + 2 + S::AHEAD);
            const Pack<T> *next_plane = ring + slot * S::SLOT + thread.place;
            if (k < 0)
                begin(own, next_plane);
            else if (__all_sync(~0U, thread.moves(k) == ALL))
                step<true>(own, next_plane, at, ALL);
            else
                step<false>(own, next_plane, at, thread.moves(k));
            own = next_plane;
        }
    }
};

template <class S>
__global__ void __launch_bounds__(S::THREADS, S::BLOCKS)
    step(const __grid_constant__ dc_stencil_job job, const RingTiling tiling) {
    extern __shared__ int4 shared[];
    Stepper<S>{job, {job, tiling}}.march(reinterpret_cast<Pack<typename S::T> *>(shared));
}

template <class S> void launch(dc_device *device, dc_stream stream, const dc_stencil_job &job) {
    const RingTiling tiling = tiling_of<S>(device, job.region, 32);
    cudaFuncSetAttribute(step<S>, cudaFuncAttributeMaxDynamicSharedMemorySize, S::SHARED_BYTES);
    step<S><<<tiling.count, S::THREADS, S::SHARED_BYTES, dc_cuda_stream(device, stream)>>>(job,
                                                                                           tiling);
}

template <class T, int KIND>
void launch_kind(dc_device *device, dc_stream stream, const dc_stencil_job &job) {
    constexpr void (*launchers[])(dc_device *, dc_stream, const dc_stencil_job &) = {
        launch<Shape<T, KIND>>, launch<Shape<T, KIND | DC_FORM_3D>>,
        launch<Shape<T, KIND | DC_FORM_MEDIUM>>,
        launch<Shape<T, KIND | DC_FORM_MEDIUM | DC_FORM_3D>>};
    launchers[job.form & (DC_FORM_MEDIUM | DC_FORM_3D)](device, stream, job);
}

/* A thread for each cell: for the rates, which are found once, and for a medium that is too extreme
 * for quick_quotient. */
template <class T> __device__ void step_cell(const dc_stencil_job *job, int64_t item) {
    const dc_range *region = job->region.axis, *active = job->active.axis;
    const int64_t x = region[2].first + item % region[2].count, row = item / region[2].count,
                  y = region[1].first + row % region[1].count,
                  z = region[0].first + row / region[1].count,
                  at = (z * job->extent[1] + y) * job->extent[2] + x;
    const T *in = static_cast<const T *>(job->in);
    static_cast<T *>(job->out)[at - job->out_shift] =
        dc_range_holds(active[0], z) && dc_range_holds(active[1], y) && dc_range_holds(active[2], x)
            ? dc_heat_cell(job, in, at, job->form)
            : in[at];
}

template <class T> void launch_any(dc_device *device, dc_stream stream, const dc_stencil_job *job) {
    using Tall = Shape<T, DC_FORM_MEDIUM | DC_FORM_3D, 8>; /* has less rim */
    const dc_range *region = job->region.axis;
    if (job->form & DC_FORM_RATE || job->extreme_medium)
        dc_launch_items<dc_stencil_job, step_cell<T>>(
            device, stream, job, region[0].count * region[1].count * region[2].count);
    else if (job->form == Tall::FORM && region[1].count > Tall::HEIGHT &&
             has_shared_memory(Tall::SHARED_BYTES))
        launch<Tall>(device, stream, *job);
    else
        (job->form & RARE ? launch_kind<T, RARE> : launch_kind<T, 0>)(device, stream, *job);
}

} // namespace

DC_KERNEL(grid_stencil) {
    (dc_is_plain_heat(job)         ? dc_gpu_plain_heat
     : job->precision == DC_SINGLE ? launch_any<float>
                                   : launch_any<double>)(device, stream, job);
}
