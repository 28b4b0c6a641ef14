/* One step of heat with a source or varying coefficients.
 *
 * A thread takes a pack of cells in each of a few planes. It first copies all that they need into
 * a small grid of its own, in registers, so those loads are under way together. The formulas then
 * run on that grid, and a face between two of its cells is worked out once. */
#include "kernels/grids/grid_heat.cuh"
#include "kernels/grids/stencil.h"
#include "kernels/launch.h"
#include "kernels/pack.cuh"

namespace {

/* KNOWN is the form as known at compile time. The rarer terms cost registers, so they share one
 * kernel: where KNOWN has their bits, the job's form is tested at run time. */
constexpr int RARE = DC_FORM_CAPACITY | DC_FORM_SOURCE;

template <class T, int KNOWN> struct Shape {
    static constexpr bool THREE = KNOWN & DC_FORM_3D, DIVIDES = KNOWN & DC_FORM_MEDIUM;
    static constexpr int FORM = KNOWN, RUN = !THREE ? 4 : DIVIDES ? 2 : 3, PACK = Pack<T>::SIZE;
    static constexpr int THREADS = 128, ROWS = THREE ? 4 : 1, ACROSS = THREADS / ROWS;
    /* To hide the latency of divisions, more resident warps help more than more registers. */
    static constexpr int BLOCKS = !DIVIDES || KNOWN & RARE || sizeof(T) == 4 ? 1 : THREE ? 5 : 6;
    /* A thread's own grid, with its halo. */
    static constexpr int PITCH = PACK + 2, PLANE = 3 * PITCH, CELLS = (RUN + 2) * PLANE;
};

/* Tiles begin on aligned columns, so that a warp's loads do. */
struct Tiling {
    int64_t first_column;
    unsigned across, up;
};

template <class T, class S> struct Thread {
    const dc_stencil_job &job;
    int64_t z, y, x, at, plane;
    int planes; /* of the region, from `z` on */

    __device__ __forceinline__ void load_pack(T *to, const void *field, int64_t cell,
                                              bool needed) const {
        const Pack<T> pack =
            needed ? *reinterpret_cast<const Pack<T> *>(static_cast<const T *>(field) + cell)
                   : Pack<T>{};
#pragma unroll
        for (int j = 0; j < S::PACK; j++)
            to[j] = pack.value[j];
    }

    __device__ __forceinline__ void load(T *own, const void *field, bool with_neighbours) const {
        const T *cells = static_cast<const T *>(field);
#pragma unroll
        for (int i = -1; i <= S::RUN; i++) {
            T *row = own + (i + 1) * S::PLANE + S::PITCH + 1;
            const int64_t first = at + i * plane;
            const bool inner = i >= 0 && i < S::RUN, needed = i < planes;
            if (inner || with_neighbours)
                load_pack(row, field, first, i < planes + with_neighbours);
            if (!inner || !with_neighbours)
                continue;
            row[-1] = needed && x ? cells[first - 1] : 0;
            row[S::PACK] = needed && x + S::PACK < job.extent[2] ? cells[first + S::PACK] : 0;
            if (S::THREE) {
                load_pack(row - S::PITCH, field, first - job.extent[2], needed);
                load_pack(row + S::PITCH, field, first + job.extent[2], needed);
            }
        }
    }

    __device__ __forceinline__ void store(int i, const Pack<T> &pack) const {
        const dc_range columns = job.region.axis[2];
        T *to = static_cast<T *>(job.out) + (at + i * plane - job.out_shift);
        if (x >= columns.first && x + S::PACK <= dc_range_end(columns)) {
            *reinterpret_cast<Pack<T> *>(to) = pack;
            return;
        }
#pragma unroll
        for (int j = 0; j < S::PACK; j++)
            if (dc_range_holds(columns, x + j))
                to[j] = pack.value[j];
    }

    __device__ __forceinline__ bool moves(int i, int j) const {
        const dc_range *active = job.active.axis;
        return i < planes && dc_range_holds(active[0], z + i) && dc_range_holds(active[1], y) &&
               dc_range_holds(active[2], x + j);
    }

    __device__ __forceinline__ void step_slowly(int form) const {
#pragma unroll 1
        for (int cell = 0; cell < S::RUN * S::PACK; cell++) {
            const int i = cell / S::PACK, j = cell % S::PACK;
            if (moves(i, j) && dc_range_holds(job.region.axis[2], x + j))
                static_cast<T *>(job.out)[at + i * plane + j - job.out_shift] =
                    dc_stencil_cell(&job, static_cast<const T *>(job.in), z + i, y, x + j, form);
        }
    }

    __device__ __forceinline__ void step() const {
        const int form = S::FORM & (job.form | ~RARE);
        T u[S::CELLS], medium[S::CELLS], capacity[S::CELLS] = {}, source[S::CELLS] = {};
        load(u, job.in, true);
        if (S::FORM & DC_FORM_MEDIUM)
            load(medium, job.medium, true);
        if (form & DC_FORM_CAPACITY)
            load(capacity, job.inverse_capacity, false);
        if (form & DC_FORM_SOURCE)
            load(source, job.source, false);
        dc_stencil_job own = job;
        own.extent[1] = 3;
        own.extent[2] = S::PITCH;
        own.medium = medium;
        own.inverse_capacity = capacity;
        own.source = source;
        constexpr int FAST_DIV = S::DIVIDES && sizeof(T) == 8 ? DC_FORM_FAST_DIV : 0;
        Pack<T> next[S::RUN];
        T all = 0;
#pragma unroll
        for (int i = 0; i < S::RUN; i++)
#pragma unroll
            for (int j = 0; j < S::PACK; j++) {
                const T moved = dc_stencil_cell(&own, u, i + 1, 1, j + 1, form | FAST_DIV);
                all += next[i].value[j] =
                    moves(i, j) ? moved : u[(i + 1) * S::PLANE + S::PITCH + j + 1];
            }
#pragma unroll
        for (int i = 0; i < S::RUN; i++)
            if (i < planes)
                store(i, next[i]);
        if (FAST_DIV && isnan(all))
            step_slowly(form);
    }
};

template <class T, class S>
__global__ void __launch_bounds__(S::THREADS, S::BLOCKS)
    step(const __grid_constant__ dc_stencil_job job, const Tiling tiling) {
    const dc_range *region = job.region.axis;
    const unsigned row = blockIdx.x / tiling.across;
    const int64_t x =
        tiling.first_column +
        (int64_t(blockIdx.x % tiling.across) * S::ACROSS + threadIdx.x % S::ACROSS) * S::PACK;
    const int64_t y =
        region[1].first + int64_t(row % tiling.up) * S::ROWS + threadIdx.x / S::ACROSS;
    const int64_t z = region[0].first + int64_t(row / tiling.up) * S::RUN;
    const int64_t plane = job.extent[1] * job.extent[2];
    if (x + S::PACK > region[2].first && x < dc_range_end(region[2]) && y < dc_range_end(region[1]))
        Thread<T, S>{job,
                     z,
                     y,
                     x,
                     z * plane + y * job.extent[2] + x,
                     plane,
                     int(dc_min(S::RUN, dc_range_end(region[0]) - z))}
            .step();
}

template <class T, int KNOWN> void launch(cudaStream_t stream, const dc_stencil_job &job) {
    using S = Shape<T, KNOWN>;
    const dc_range *region = job.region.axis;
    Tiling tiling = {region[2].first - region[2].first % 16};
    tiling.across = dc_ceil_div(dc_range_end(region[2]) - tiling.first_column, S::ACROSS * S::PACK);
    tiling.up = dc_ceil_div(region[1].count, S::ROWS);
    const int64_t blocks = dc_ceil_div(region[0].count, S::RUN) * tiling.across * tiling.up;
    step<T, S><<<blocks, S::THREADS, 0, stream>>>(job, tiling);
}

template <class T, int KIND> void launch_kind(cudaStream_t stream, const dc_stencil_job &job) {
    constexpr void (*launchers[])(cudaStream_t, const dc_stencil_job &) = {
        launch<T, KIND>, launch<T, KIND | DC_FORM_3D>, launch<T, KIND | DC_FORM_MEDIUM>,
        launch<T, KIND | DC_FORM_MEDIUM | DC_FORM_3D>};
    launchers[job.form & (DC_FORM_MEDIUM | DC_FORM_3D)](stream, job);
}

template <class T> void launch_any(cudaStream_t stream, const dc_stencil_job &job) {
    const bool rare = job.form & RARE;
    (job.form & DC_FORM_RATE ? launch_kind<T, DC_FORM_RATE | RARE>
     : rare                  ? launch_kind<T, RARE>
                             : launch_kind<T, 0>)(stream, job);
}

} // namespace

DC_KERNEL(grid_stencil) {
    if (dc_is_plain_heat(job))
        dc_gpu_plain_heat(device, stream, job);
    else
        (job->precision == DC_SINGLE ? launch_any<float>
                                     : launch_any<double>)(dc_cuda_stream(device, stream), *job);
}
