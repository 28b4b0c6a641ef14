/* Compiled at run time, after a dc_card_formula, DC_WIDTH and DC_SUMS. The lanes of a warp hold
 * some rows each, and reflect them into the warp's triangle as host/fit/triangle_simd_double.c
 * does. */
#include "kernels/fit/pass.h"

constexpr int RESULTS = DC_WIDTH + DC_SUMS;
constexpr int ROWS = DC_WIDTH == 0 ? 1 : DC_WIDTH <= 6 ? 8 : DC_WIDTH <= 12 ? 4 : 2;

/* Beyond this, the rows lie in local memory. */
constexpr int UNROLLED = RESULTS <= 26 ? RESULTS : 1;

#define EACH_ROW _Pragma("unroll") for (int r = 0; r < ROWS; r++)

__forceinline__ double warp_sum(double value) {
#pragma unroll
    for (int partner = 16; partner; partner /= 2)
        value += __shfl_xor_sync(~0U, value, partner);
    return value;
}

__forceinline__ void absorb(double *triangle, double (&rows)[ROWS][RESULTS], bool writes) {
    const auto dot = [&](int k, int j) {
        double sum = 0;
        EACH_ROW sum = fma(rows[r][k], rows[r][j], sum);
        return warp_sum(sum);
    };
    /* A lane reads a value before the shuffles that precede its replacement. */
#pragma unroll UNROLLED
    for (int k = 0; k < DC_WIDTH; k++) {
        double *top = triangle + k * DC_WIDTH;
        const double corner = top[k], square = dot(k, k);
        if (square < DC_LEAST_SQUARE)
            continue;
        const double diagonal = -copysign(sqrt(corner * corner + square), corner);
        const double head = corner - diagonal;
        if (writes)
            top[k] = diagonal;
#pragma unroll UNROLLED
        for (int j = 0; j < DC_WIDTH; j++) {
            if (j <= k)
                continue;
            const double before = top[j], factor = (before + dot(k, j) / head) / diagonal;
            if (writes)
                top[j] = before + factor * head;
            EACH_ROW rows[r][j] = fma(factor, rows[r][k], rows[r][j]);
        }
    }
    __syncwarp();
}

/* Its totals start as zeros. */
extern "C" __global__ void __launch_bounds__(32 * DC_PASS_WARPS)
    dc_kernel(const __grid_constant__ dc_pass_job job) {
    const int lane = threadIdx.x % 32, part = blockIdx.x * DC_PASS_WARPS + threadIdx.x / 32;
    if (part >= job.parts)
        return;
    const dc_card_formula formula(job.code.known);
    const dc_range tiles = dc_split(dc_tiles_for(job.rows.own.count), job.parts, part);
    const int64_t end = dc_min(job.rows.own.count, dc_range_end(tiles) * DC_TILE_ROWS);
    double *totals = job.totals + part * job.stride, sums[RESULTS] = {};
    for (int64_t first = tiles.first * DC_TILE_ROWS; first < end; first += 32 * ROWS) {
        double rows[ROWS][RESULTS] = {};
        EACH_ROW {
            const int64_t row = first + 32 * r + lane;
            if (row < end)
                formula([&](int field) { return __ldg(dc_field_at(&job.rows, row, field)); },
                        rows[r]);
#pragma unroll UNROLLED
            for (int i = DC_WIDTH; i < RESULTS; i++)
                sums[i] += rows[r][i];
        }
        absorb(totals, rows, lane == 0);
    }
#pragma unroll UNROLLED
    for (int i = DC_WIDTH; i < RESULTS; i++)
        if (const double sum = warp_sum(sums[i]); lane == 0)
            totals[DC_WIDTH * DC_WIDTH + i - DC_WIDTH] = sum;
}
