#include "kernels/launch.h"
#include "kernels/learn/maps.h"
#include "kernels/warp.cuh"

namespace {

constexpr int THREADS = 256;

/* A block takes one point. Axes beyond the job's are idle. */
template <int AXES>
__global__ void __launch_bounds__(THREADS) sum_stress(const __grid_constant__ dc_stress_job job) {
    const int64_t i = job.tile.first + blockIdx.x;
    const double *pairs = job.pairs + blockIdx.x * job.points;
    double own[AXES], sums[AXES + DC_MAP_TOTALS] = {};
#pragma unroll
    for (int axis = 0; axis < AXES; axis++)
        own[axis] = axis < job.axes ? job.places[axis * job.points + i] : 0;
#pragma unroll 2
    for (int64_t j = threadIdx.x; j < job.points; j += THREADS) {
        double gap[AXES], square = 0;
#pragma unroll
        for (int axis = 0; axis < AXES; axis++) {
            gap[axis] = axis < job.axes ? own[axis] - __ldg(job.places + axis * job.points + j) : 0;
            square = fma(gap[axis], gap[axis], square);
        }
        const double wanted2 = dc_wanted_distance2(&job, i, j, pairs[j]);
        const double wanted = wanted2 > 0 ? wanted2 * rsqrt(wanted2) : 0,
                     inverse = square > 0 ? rsqrt(square) : 0;
        const double miss = fma(-square, inverse, wanted);
#pragma unroll
        for (int axis = 0; axis < AXES; axis++)
            sums[axis] = fma(wanted * inverse, gap[axis], sums[axis]);
        sums[AXES + DC_MAP_STRESS] = fma(miss, miss, sums[AXES + DC_MAP_STRESS]);
        sums[AXES + DC_MAP_SQUARES] += square;
    }
    __shared__ double parts[AXES + DC_MAP_TOTALS][THREADS / 32];
#pragma unroll
    for (int k = 0; k < AXES + DC_MAP_TOTALS; k++)
        if (const double sum = warp_sum(sums[k]); threadIdx.x % 32 == 0)
            parts[k][threadIdx.x / 32] = sum;
    __syncthreads();
    if (const int k = threadIdx.x; k < job.axes + DC_MAP_TOTALS) {
        double sum = 0;
        for (double part : parts[k < job.axes ? k : k - job.axes + AXES])
            sum += part;
        job.sums[blockIdx.x * int64_t(job.axes + DC_MAP_TOTALS) + k] = sum;
    }
}

/* A block's warps share the other nodes out, and each lane holds some of the block's own. */
constexpr int HELD = 4, WARPS = 4;

__global__ void __launch_bounds__(32 * WARPS)
    sum_repulsion(const __grid_constant__ dc_repulsion_job job) {
    __shared__ float4 others[WARPS][DC_REPULSION_BATCH];
    __shared__ double2 parts[WARPS][32 * HELD];
    const float4 *places = reinterpret_cast<const float4 *>(job.places);
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int64_t top = int64_t(blockIdx.x) * 32 * HELD;
    float4 own[HELD];
    double2 sums[HELD] = {};
#pragma unroll
    for (int k = 0; k < HELD; k++)
        own[k] = places[job.own.first + dc_min(top + 32 * k + lane, job.own.count - 1)];
    for (int64_t first = warp * DC_REPULSION_BATCH; first < job.nodes;
         first += WARPS * DC_REPULSION_BATCH) {
        __syncwarp();
        for (int j = lane; j < DC_REPULSION_BATCH; j += 32)
            others[warp][j] = first + j < job.nodes ? places[first + j] : float4{};
        __syncwarp();
        float2 part[HELD] = {};
#pragma unroll 8
        for (int j = 0; j < DC_REPULSION_BATCH; j++) {
            const float4 other = others[warp][j];
#pragma unroll
            for (int k = 0; k < HELD; k++) {
                const float x = own[k].x - other.x, y = own[k].y - other.y;
                float inverse; /* __fdividef would spend instructions on subnormals */
                asm("rcp.approx.ftz.f32 %0, %1;"
                    : "=f"(inverse)
                    : "f"(fmaf(x, x, fmaf(y, y, DC_REPULSION_SOFTENING2))));
                part[k] = {fmaf(other.z * inverse, x, part[k].x),
                           fmaf(other.z * inverse, y, part[k].y)};
            }
        }
#pragma unroll
        for (int k = 0; k < HELD; k++)
            sums[k] = {sums[k].x + part[k].x, sums[k].y + part[k].y};
    }
#pragma unroll
    for (int k = 0; k < HELD; k++)
        parts[warp][32 * k + lane] = sums[k];
    __syncthreads();
    static_assert(HELD == WARPS);
    double2 sum = {};
    for (int from = 0; from < WARPS; from++)
        sum = {sum.x + parts[from][threadIdx.x].x, sum.y + parts[from][threadIdx.x].y};
    if (top + threadIdx.x < job.own.count)
        reinterpret_cast<double2 *>(job.pushes)[top + threadIdx.x] = sum;
}

} // namespace

DC_KERNEL(stress_sums) {
    const auto kernel = job->axes <= 2   ? sum_stress<2>
                        : job->axes <= 4 ? sum_stress<4>
                                         : sum_stress<DC_MOST_MAP_AXES>;
    kernel<<<job->tile.count, THREADS, 0, dc_cuda_stream(device, stream)>>>(*job);
}

DC_KERNEL(repulsion_sums) {
    sum_repulsion<<<dc_ceil_div(job->own.count, 32 * HELD), 32 * WARPS, 0,
                    dc_cuda_stream(device, stream)>>>(*job);
}
