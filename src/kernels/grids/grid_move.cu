/* Copies pieces of a block, as for its halo. */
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

} // namespace

DC_KERNEL(grid_move) {
    const dim3 blocks(job->count, dc_min(dc_ceil_div(job->largest, 4 * THREADS), MOST_BLOCKS));
    const auto kernel = job->precision == DC_SINGLE ? move<float> : move<double>;
    kernel<<<blocks, THREADS, 0, dc_cuda_stream(device, stream)>>>(*job);
}
