/* Copies pieces of a block, as for its halo; and adds to one cell. */
#include "kernels/grids/grid.h"
#include "kernels/launch.h"

namespace {

constexpr int THREADS = 256, MOST_BLOCKS = 1024;

__device__ __forceinline__ int64_t place(const dc_strided_view &view, int64_t z, int64_t y,
                                         int64_t x) {
    return view.first + z * view.stride[0] + y * view.stride[1] + x * view.stride[2];
}

template <class T> __global__ void __launch_bounds__(THREADS) move(const dc_move_job job) {
    const dc_piece piece = job.pieces[blockIdx.x];
    const int64_t cells = piece.count[0] * piece.count[1] * piece.count[2];
    for (int64_t cell = int64_t(blockIdx.y) * THREADS + threadIdx.x; cell < cells;
         cell += int64_t(gridDim.y) * THREADS) {
        const int64_t row = cell / piece.count[2], x = cell - row * piece.count[2];
        const int64_t z = row / piece.count[1], y = row - z * piece.count[1];
        static_cast<T *>(job.to)[place(piece.to, z, y, x)] =
            static_cast<const T *>(job.from)[place(piece.from, z, y, x)];
    }
}

/* For pieces of one cell each. */
template <class T> __global__ void __launch_bounds__(THREADS) move_cells(const dc_move_job job) {
    const int64_t piece = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (piece < job.count)
        static_cast<T *>(job.to)[job.pieces[piece].to.first] =
            static_cast<const T *>(job.from)[job.pieces[piece].from.first];
}

template <class T> __global__ void inject(const dc_inject_job job) {
    static_cast<T *>(job.field)[job.cell] += T(job.amount);
}

} // namespace

DC_KERNEL(grid_move) {
    const bool cells = job->largest == 1, single = job->precision == DC_SINGLE;
    const dim3 blocks(cells ? dc_ceil_div(job->count, THREADS) : job->count,
                      dc_min(dc_ceil_div(job->largest, 4 * THREADS), MOST_BLOCKS));
    const auto kernel = cells ? (single ? move_cells<float> : move_cells<double>)
                              : (single ? move<float> : move<double>);
    kernel<<<blocks, THREADS, 0, dc_cuda_stream(device, stream)>>>(*job);
}

DC_KERNEL(grid_inject) {
    const auto kernel = job->precision == DC_SINGLE ? inject<float> : inject<double>;
    kernel<<<1, 1, 0, dc_cuda_stream(device, stream)>>>(*job);
}
