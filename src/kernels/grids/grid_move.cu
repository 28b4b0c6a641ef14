/* Copies pieces of a block, as for its halo. */
#include "kernels/grids/grid.h"
#include "kernels/launch.h"

namespace {

constexpr int THREADS = 256, LOADS = 4;

/* Another card may have written a window, so its loads pass the caches by. */
template <class T, class Word>
__device__ __forceinline__ void move_words(const dc_piece_move &move, bool from_window) {
    constexpr int CELLS = sizeof(Word) / sizeof(T);
    const dc_piece &piece = move.piece;
    const int64_t end = dc_range_end(move.cells), step = int64_t(gridDim.y) * THREADS * CELLS;
    for (int64_t first = move.cells.first + (int64_t(blockIdx.y) * THREADS + threadIdx.x) * CELLS;
         first < end; first += LOADS * step) {
        Word words[LOADS];
        int64_t places[LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            const int64_t cell = dc_min(first + i * step, end - CELLS);
            const int64_t row = cell / piece.count[2], x = cell - row * piece.count[2];
            const int64_t z = row / piece.count[1], y = row - z * piece.count[1];
            const Word *from = reinterpret_cast<const Word *>(static_cast<const T *>(move.from) +
                                                              dc_view_place(&piece.from, z, y, x));
            if (first + i * step < end)
                words[i] = from_window ? __ldcv(from) : *from;
            places[i] = dc_view_place(&piece.to, z, y, x);
        }
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            if (first + i * step < end)
                *reinterpret_cast<Word *>(static_cast<T *>(move.to) + places[i]) = words[i];
    }
}

/* Whether the rows of the view can be cut into whole words of 16 bytes. */
template <class T>
__device__ __forceinline__ bool is_aligned(const void *memory, const dc_strided_view &view) {
    return view.stride[2] == 1 &&
           (uintptr_t(memory) |
            uintptr_t(view.first | view.stride[0] | view.stride[1]) * sizeof(T)) %
                   sizeof(int4) ==
               0;
}

template <class T>
__global__ void __launch_bounds__(THREADS) move(const __grid_constant__ dc_move_job job) {
    const dc_piece_move move = dc_move_of(&job, blockIdx.x);
    if (is_aligned<T>(move.from, move.piece.from) && is_aligned<T>(move.to, move.piece.to) &&
        (move.piece.count[2] | move.cells.first | move.cells.count) * sizeof(T) % sizeof(int4) == 0)
        move_words<T, int4>(move, !job.from);
    else
        move_words<T, T>(move, !job.from);
}

} // namespace

/* On the other streams it runs beside a stencil, whose block may need a whole multiprocessor. Any
 * block of this kernel keeps it from that, so they are then few. */
DC_KERNEL(grid_move) {
    const int64_t most = stream == DC_STREAM_COMPUTE ? 1024 : dc_ceil_div(128, device->sharers);
    const dim3 blocks(job->count, dc_min(dc_ceil_div(job->largest, LOADS * THREADS), most));
    const auto kernel = job->precision == DC_SINGLE ? move<float> : move<double>;
    kernel<<<blocks, THREADS, 0, dc_cuda_stream(device, stream)>>>(*job);
}
