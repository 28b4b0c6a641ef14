#include "kernels/mesh/transform.h"

#include "kernels/launch.h"

/* A warp moves a segment of one row, with all its loads in flight at once. */
constexpr int WARPS = 4, DEPTH = 5, SEGMENT = 32 * DEPTH;

template <class Pair> static __device__ Pair converted(Pair pair) {
    return pair;
}

template <class Pair> static __device__ Pair converted(longlong2 sums) {
    using real = decltype(Pair::x);
    constexpr real unit = real(1) / real(INT64_C(1) << DC_MESH_SUM_BITS);
    return {real(sums.x) * unit, real(sums.y) * unit};
}

/* cuFFT takes a whole chunk in any case, so a load fills what is left of it with zeros. */
template <class Pair, class Stored, bool load>
static __global__ void __launch_bounds__(32 * WARPS)
    move(const __grid_constant__ dc_transform_job job, uint32_t rows, uint32_t segments) {
    const uint32_t warp = blockIdx.x * WARPS + threadIdx.x / 32, row = warp / segments;
    if (row >= rows)
        return;
    const int first = warp % segments * SEGMENT + threadIdx.x % 32, width = dc_scratch_width(&job);
    const dc_range pairs = row < dc_scratch_rows(&job) ? dc_row_in_memory(&job, row) : dc_range{};
    const int count = pairs.count;
    Pair *scratch = static_cast<Pair *>(job.scratch) + int64_t(row) * width;
    Stored *memory = static_cast<Stored *>(job.memory) + pairs.first;
    Stored moved[DEPTH] = {};
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        if (const int at = first + 32 * i; at < count) {
            if constexpr (load)
                moved[i] = memory[at];
            else
                moved[i] = scratch[at];
        }
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        if (const int at = first + 32 * i; at < (load ? width : count)) {
            if constexpr (load)
                scratch[at] = converted<Pair>(moved[i]);
            else
                memory[at] = moved[i];
        }
}

template <class Pair, bool load>
static void launch(dc_device *device, dc_stream stream, const dc_transform_job *job) {
    const int64_t rows = load && job->form != DC_MESH_MODES
                             ? job->chunk_planes * job->layout.size[1]
                             : dc_scratch_rows(job);
    const int64_t segments = dc_ceil_div(dc_scratch_width(job), SEGMENT);
    const auto kernel =
        job->form == DC_MESH_SUMS ? move<Pair, longlong2, true> : move<Pair, Pair, load>;
    kernel<<<dc_ceil_div(rows * segments, WARPS), 32 * WARPS, 0, dc_cuda_stream(device, stream)>>>(
        *job, rows, segments);
}

DC_KERNEL(mesh_load) {
    (job->layout.precision == DC_SINGLE ? launch<float2, true>
                                        : launch<double2, true>)(device, stream, job);
}

DC_KERNEL(mesh_store) {
    (job->layout.precision == DC_SINGLE ? launch<float2, false>
                                        : launch<double2, false>)(device, stream, job);
}
