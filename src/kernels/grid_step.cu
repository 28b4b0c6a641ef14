/* One step of a wave, or of heat with a source or varying coefficients. A thread takes a short run
 * of cells along axis 0, and stores only after all its loads, which may then be under way together.
 * The caches hold the neighbours. */
#include "backend/stencil.h"
#include "kernels/grid.h"
#include "kernels/launch.h"

namespace {

constexpr int THREADS = 256, RUN = 4;

template <bool THREE> struct Tile {
    static constexpr int WIDTH = THREE ? 64 : THREADS, ROWS = THREADS / WIDTH;
};

/* Tiles begin on aligned columns, so that a warp's loads do. */
struct Tiling {
    int64_t first_column;
    unsigned across, up;
};

/* KNOWN has the form's bits that shape the loads most; the others are tested as it runs. */
constexpr int KNOWN_BITS = DC_FORM_3D | DC_FORM_MEDIUM | DC_FORM_WAVE | DC_FORM_RATE;

template <class T, int KNOWN>
__global__ void __launch_bounds__(THREADS) step(const dc_stencil_job job, const Tiling tiling) {
    using Shape = Tile<bool(KNOWN & DC_FORM_3D)>;
    const dc_range *region = job.region.axis, *active = job.active.axis;
    const unsigned row = blockIdx.x / tiling.across;
    const int64_t x = tiling.first_column + int64_t(blockIdx.x % tiling.across) * Shape::WIDTH +
                      threadIdx.x % Shape::WIDTH;
    const int64_t y =
        region[1].first + int64_t(row % tiling.up) * Shape::ROWS + threadIdx.x / Shape::WIDTH;
    const int64_t z = region[0].first + int64_t(row / tiling.up) * RUN;
    if (!dc_range_holds(region[2], x) || !dc_range_holds(region[1], y))
        return;
    const int form = KNOWN | (job.form & ~KNOWN_BITS);
    const T *in = static_cast<const T *>(job.in);
    const int64_t plane = job.extent[1] * job.extent[2], at = z * plane + y * job.extent[2] + x;
    const bool column_moves = dc_range_holds(active[2], x) && dc_range_holds(active[1], y);
    T next[RUN];
    if (column_moves && z >= active[0].first &&
        z + RUN <= min(dc_range_end(active[0]), dc_range_end(region[0]))) {
#pragma unroll
        for (int i = 0; i < RUN; i++)
            next[i] = dc_stencil_cell(&job, in, z + i, y, x, form);
#pragma unroll
        for (int i = 0; i < RUN; i++)
            static_cast<T *>(job.out)[at + i * plane - job.out_shift] = next[i];
        return;
    }
#pragma unroll 1
    for (int i = 0; i < RUN && z + i < dc_range_end(region[0]); i++)
        static_cast<T *>(job.out)[at + i * plane - job.out_shift] =
            column_moves && dc_range_holds(active[0], z + i)
                ? dc_stencil_cell(&job, in, z + i, y, x, form)
                : in[at + i * plane];
}

template <class T, int KNOWN> void launch(cudaStream_t stream, const dc_stencil_job &job) {
    using Shape = Tile<bool(KNOWN & DC_FORM_3D)>;
    const dc_range *region = job.region.axis;
    Tiling tiling = {region[2].first - region[2].first % 16};
    tiling.across = dc_ceil_div(dc_range_end(region[2]) - tiling.first_column, Shape::WIDTH);
    tiling.up = dc_ceil_div(region[1].count, Shape::ROWS);
    const int64_t blocks = dc_ceil_div(region[0].count, RUN) * tiling.across * tiling.up;
    step<T, KNOWN><<<blocks, THREADS, 0, stream>>>(job, tiling);
}

template <class T, int KIND> void launch_kind(cudaStream_t stream, const dc_stencil_job &job) {
    constexpr void (*launchers[])(cudaStream_t, const dc_stencil_job &) = {
        launch<T, KIND>, launch<T, KIND | DC_FORM_3D>, launch<T, KIND | DC_FORM_MEDIUM>,
        launch<T, KIND | DC_FORM_MEDIUM | DC_FORM_3D>};
    launchers[job.form & (DC_FORM_MEDIUM | DC_FORM_3D)](stream, job);
}

template <class T> void launch_any(cudaStream_t stream, const dc_stencil_job &job) {
    (job.form & DC_FORM_WAVE   ? launch_kind<T, DC_FORM_WAVE>
     : job.form & DC_FORM_RATE ? launch_kind<T, DC_FORM_RATE>
                               : launch_kind<T, 0>)(stream, job);
}

} // namespace

void dc_gpu_stencil(dc_device *device, dc_stream stream, const dc_stencil_job *job) {
    if (dc_is_plain_heat(job))
        dc_gpu_plain_heat(device, stream, job);
    else
        (job->precision == DC_SINGLE ? launch_any<float>
                                     : launch_any<double>)(dc_cuda_stream(device, stream), *job);
    dc_cuda_ok(device, cudaGetLastError(), "launching a step of the grid");
}
