/* Where each list already has a good limit, the products need not be stored. The tensor cores make
 * them from 11 bits of each factor, and only a bit for each pair says whether it may enter. */
#pragma once

#include "kernels/learn/nearest.h"

/* A warp keeps 32 rows of X in its registers, and a block takes STAGE rows of Y at a time. */
constexpr int SIFT_WARPS = 4, SIFT_ROWS = 32 * SIFT_WARPS, STAGE = 64;

__host__ __device__ inline int64_t sift_words(const dc_nearest_job &job) {
    return dc_ceil_div(job.y.rows.count, STAGE) * (STAGE / 32);
}

/* The lanes hold the parts of PTX's m16n8k8. Both factors' columns may come in any one order. */
__device__ __forceinline__ void multiply_add(float (&sums)[4], float2 top, float2 bottom,
                                             float2 y) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(__float_as_uint(top.x)), "r"(__float_as_uint(bottom.x)), "r"(__float_as_uint(top.y)),
          "r"(__float_as_uint(bottom.y)), "r"(__float_as_uint(y.x)), "r"(__float_as_uint(y.y)));
#endif
}

/* Zeros lie beyond the rows and their ends. */
__device__ __forceinline__ float4 quad_of(const dc_nearest_rows &rows, int64_t depth, int64_t row,
                                          int quad) {
    return row < rows.rows.count && 4 * quad < depth
               ? __ldg(reinterpret_cast<const float4 *>(rows.rounded + row * depth) + quad)
               : float4{};
}

/* For rows of up to 16 CHUNKS columns. */
template <int CHUNKS>
__global__ void __launch_bounds__(SIFT_ROWS)
    sift_rows(const __grid_constant__ dc_nearest_job job, dc_range tile) {
    constexpr int QUADS = 4 * CHUNKS;
    __shared__ float4 staged[STAGE][QUADS + 4];
    __shared__ alignas(8) float starts[STAGE];
    const int group = threadIdx.x % 32 / 4, part = threadIdx.x % 4;
    const int64_t top = int64_t(blockIdx.x) * SIFT_ROWS + threadIdx.x / 32 * 32 + group,
                  depth = dc_padded(job.columns);
    float4 x[4][CHUNKS];
    float least[4]; /* of x·y - (1 - slack) |y|² / 2 */
#pragma unroll
    for (int r = 0; r < 4; r++) {
        const int64_t row = tile.first + dc_min(top + 8 * r, tile.count - 1);
        least[r] = dc_nearest_limit(&job, job.lists[(row + 1) * job.neighbours - 1].distance2,
                                    job.x.norms[row]) /
                   -2;
#pragma unroll
        for (int chunk = 0; chunk < CHUNKS; chunk++)
            x[r][chunk] = quad_of(job.x, depth, row, 4 * chunk + part);
    }
    for (int first = 0; first < job.y.rows.count; first += STAGE) {
        __syncthreads();
#pragma unroll 8
        for (int i = threadIdx.x; i < STAGE * QUADS; i += SIFT_ROWS)
            staged[i / QUADS][i % QUADS] = quad_of(job.y, depth, first + i / QUADS, i % QUADS);
        if (const int i = threadIdx.x; i < STAGE)
            starts[i] = first + i < job.y.rows.count
                            ? (1 - dc_nearest_slack(&job)) / -2 * job.y.norms[first + i]
                            : NAN;
        __syncthreads();
        /* The rows of Y are dealt out so that a lane's results are for 16 in a row. */
        unsigned bits[4] = {};
#pragma unroll 4
        for (int pair = 0; pair < 8; pair++) {
            const float2 start = reinterpret_cast<const float2 *>(starts)[8 * part + pair];
            float sums[2][4] = {{start.x, start.y, start.x, start.y},
                                {start.x, start.y, start.x, start.y}};
#pragma unroll
            for (int chunk = 0; chunk < CHUNKS; chunk++) {
                const float4 y = staged[group / 2 * 16 + 2 * pair + group % 2][4 * chunk + part];
#pragma unroll
                for (int half = 0; half < 2; half++) {
                    const float4 a = x[2 * half][chunk], b = x[2 * half + 1][chunk];
                    multiply_add(sums[half], {a.x, a.y}, {b.x, b.y}, {y.x, y.y});
                    multiply_add(sums[half], {a.z, a.w}, {b.z, b.w}, {y.z, y.w});
                }
            }
#pragma unroll
            for (int k = 0; k < 8; k++)
                bits[k / 2] |= unsigned(sums[k / 4][k % 4] >= least[k / 2]) << (2 * pair + k % 2);
        }
#pragma unroll
        for (int r = 0; r < 4; r++)
            if (top + 8 * r < tile.count)
                reinterpret_cast<uint16_t *>(
                    job.products)[(top + 8 * r) * 2 * sift_words(job) + first / 16 + part] =
                    uint16_t(bits[r]);
    }
}
