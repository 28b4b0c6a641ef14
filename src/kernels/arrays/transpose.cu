/* A square goes through shared memory, so that both the reads and the writes run along rows. One
 * word of padding puts the square's columns into different banks. */
#include "base/sizes.h"
#include "kernels/arrays/arrays.h"
#include "kernels/launch.h"

namespace {

constexpr int SIDE = 64, ROWS_AT_ONCE = 8;

template <class T>
__global__ void __launch_bounds__(SIDE *ROWS_AT_ONCE)
    transpose(const T *__restrict__ in, T *__restrict__ out, int64_t rows, int64_t columns,
              unsigned squares_down) {
    __shared__ T square[SIDE][SIDE + 1];
    const int x = threadIdx.x;
    const int64_t top = int64_t(blockIdx.x % squares_down) * SIDE;
    const int64_t left = int64_t(blockIdx.x / squares_down) * SIDE;
#pragma unroll
    for (int k = 0; k < SIDE; k += ROWS_AT_ONCE)
        if (const int y = k + threadIdx.y; top + y < rows && left + x < columns)
            square[y][x] = in[(top + y) * columns + left + x];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < SIDE; k += ROWS_AT_ONCE)
        if (const int y = k + threadIdx.y; left + y < columns && top + x < rows)
            out[(left + y) * rows + top + x] = square[x][y];
}

template <class T> void launch(cudaStream_t stream, const dc_array_job &job) {
    const int64_t down = dc_ceil_div(job.rows, SIDE);
    transpose<T><<<down * dc_ceil_div(job.columns, SIDE), dim3(SIDE, ROWS_AT_ONCE), 0, stream>>>(
        static_cast<const T *>(job.a), static_cast<T *>(job.out), job.rows, job.columns, down);
}

} // namespace

DC_KERNEL(array_transpose) {
    (job->precision == DC_SINGLE ? launch<float> : launch<double>)(dc_cuda_stream(device, stream),
                                                                   *job);
}
