/* Accelerations and jerks on a list of targets. A warp holds a tile of sources in registers, and
 * takes the targets one at a time.
 *
 * So the lanes are full however short the list is, and one target already gives work to a warp for
 * each tile. The grid is what the card holds at once, and its warps take equal shares of all pairs
 * of a tile and a target. A pair ends in nine shuffles and a share of four atomics. */
#include "kernels/launch.h"
#include "kernels/particles/hermite.h"
#include "kernels/particles/hermite_math.h"
#include "kernels/particles/inverse.cuh"
#include "kernels/particles/spline.h"

namespace {

constexpr int WARPS = 4, BLOCKS_PER_SM = 2, HELD = DC_HERMITE_TILE / 32;

enum Softening { ONE_PLUMMER, PLUMMER, SPLINE };

/* Source 32 k + lane of a tile is that lane's number k. The registers have no room for the
 * residuals, which lie in shared memory. */
struct Sources {
    double field[HELD][DC_LANE_FIELDS];
    const volatile double *residuals; /* this lane's first */
};
using Sums = double[DC_HERMITE_SUMS];

/* `itself` is the number of the source that the target is, if this lane holds it. */
template <Softening KIND, class Between>
__device__ __forceinline__ void meet(const Sources &sources, const dc_target &target, int itself,
                                     Sums &sum, Between between) {
#pragma unroll
    for (int k = 0; k < HELD; k++) {
        const double *source = sources.field[k];
        const double softening2 = KIND == ONE_PLUMMER
                                      ? target.softening2
                                      : fmax(target.softening2, source[DC_LANE_SOFTENING2]);
        double gap[3], drift[3], r2 = KIND == SPLINE ? 0 : softening2;
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            gap[axis] = (source[DC_LANE_POSITION + axis] - target.position[axis]) +
                        (sources.residuals[32 * (3 * k + axis)] - target.residual[axis]);
            drift[axis] = source[DC_LANE_VELOCITY + axis] - target.velocity[axis];
            r2 = fma(gap[axis], gap[axis], r2);
        }
        const double approach = fma(gap[2], drift[2], fma(gap[1], drift[1], gap[0] * drift[0]));
        r2 = k == itself ? 0x1p1000 : r2;
        const double reach2 = dc_spline_reach2(softening2);
        const bool near = KIND == SPLINE && r2 < reach2;
        const double inverse = invert(near ? reach2 : r2).plain, inverse2 = inverse * inverse;
        double depth = source[DC_LANE_MASS] * inverse;
        double pull = depth * inverse2, turn = -3 * approach * inverse2;
        sum[DC_SUM_CLOSING] = fma(turn * turn, turn * turn, sum[DC_SUM_CLOSING]);
        if (near) {
            double shape[DC_SHAPES];
            dc_spline_shapes(r2, reach2, inverse, shape);
            depth *= shape[DC_SHAPE_DEPTH];
            pull *= shape[DC_SHAPE_PULL];
            turn *= shape[DC_SHAPE_TIDE] / shape[DC_SHAPE_PULL];
        }
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            double &acceleration = sum[DC_SUM_ACCELERATION + axis], &jerk = sum[DC_SUM_JERK + axis];
            acceleration = fma(pull, gap[axis], acceleration);
            jerk = fma(pull, fma(turn, gap[axis], drift[axis]), jerk);
        }
        sum[DC_SUM_DEPTH] += depth;
        between(k);
    }
}

/* After five rounds, the first is sum number lane / 4 of the whole warp. In each of the first
 * three, a lane hands half of its sums to its partner, and takes the partner's of the other half.
 */
__device__ __forceinline__ void reduce_round(Sums &sum, int lane, int round) {
    const int half = DC_HERMITE_SUMS / 2 >> round, partner = 16 >> round;
#pragma unroll
    for (int c = 0; c < half; c++) {
        const double low = sum[c], high = sum[c + half];
        const bool upper = lane & partner;
        sum[c] = (upper ? high : low) + __shfl_xor_sync(~0U, upper ? low : high, partner);
    }
    if (!half && partner)
        sum[0] += __shfl_xor_sync(~0U, sum[0], partner);
}

__device__ __forceinline__ double reduce(Sums &sum, int lane) {
#pragma unroll
    for (int round = 0; round < 5; round++)
        reduce_round(sum, lane, round);
    return sum[0];
}

/* The top limb is nearly always 0. */
__device__ __forceinline__ void deposit(dc_target_sums *sums, int c, double rest) {
    const auto add = [](int64_t *word, int64_t value) {
        if (value)
            atomicAdd(reinterpret_cast<unsigned long long *>(word), value);
    };
    rest = c == DC_SUM_CLOSING ? dc_closing_deposit(rest) : rest;
    if (!dc_fits_sum(rest, DC_DOUBLE)) {
        add(&sums->unfit, 1);
        return;
    }
    double unit = dc_top_limb_unit(DC_DOUBLE);
#pragma unroll
    for (int limb = 0; limb < DC_LIMBS_DOUBLE; limb++, unit *= 1 / DC_LIMB_RADIX)
        add(&sums->limb[limb][c], dc_take_limb(&rest, unit));
}

template <Softening KIND>
__device__ __forceinline__ void pull_of_tile(const dc_hermite_job &job, int64_t tile, int first,
                                             int end) {
    const int lane = threadIdx.x % 32;
    const int lanes_first = int(job.first_source + tile * DC_HERMITE_TILE) + lane;
    __shared__ double residuals[WARPS][3 * HELD][32];
    Sources sources;
    sources.residuals = &residuals[threadIdx.x / 32][0][lane];
#pragma unroll
    for (int k = 0; k < HELD; k++)
#pragma unroll
        for (int field = 0; field < DC_LANE_FIELDS - (KIND == ONE_PLUMMER); field++) {
            const double value = __ldg(&job.tiles[tile].field[field][32 * k + lane]);
            if (field >= DC_LANE_RESIDUAL && field < DC_LANE_MASS)
                residuals[threadIdx.x / 32][3 * k + field - DC_LANE_RESIDUAL][lane] = value;
            else
                sources.field[k][field] = value;
        }

    const auto meet_at = [&](const dc_target &target, Sums &sum, auto between) {
        const int offset = target.source - lanes_first;
        meet<KIND>(sources, target, offset % 32 ? -1 : offset / 32, sum, between);
    };
    /* Four lanes get each sum, so they keep those of four targets and deposit them together. */
    double kept = 0;
    const auto finish = [&](int place, double total) {
        const int turn = (place - first) % 4;
        kept = turn == lane % 4 ? total : kept;
        if ((turn == 3 || place == end - 1) && lane % 4 <= turn)
            deposit(job.sums + (place - turn + lane % 4), lane / 4, kept);
    };
    Sums last = {};
    dc_target next = job.targets[min(first + 1, end - 1)];
    meet_at(job.targets[first], last, [](int) {});
    /* The next target arrives, and the last one's shuffles run, while this one is worked on. */
#pragma unroll 1
    for (int place = first + 1; place < end; place++) {
        const dc_target target = next;
        next = job.targets[min(place + 1, end - 1)];
        Sums sum = {};
        meet_at(target, sum, [&](int k) { reduce_round(last, lane, k); });
        finish(place - 1, last[0]);
#pragma unroll
        for (int c = 0; c < DC_HERMITE_SUMS; c++)
            last[c] = sum[c];
    }
    finish(end - 1, reduce(last, lane));
}

template <Softening KIND>
__global__ void __launch_bounds__(32 * WARPS, BLOCKS_PER_SM)
    pull(const __grid_constant__ dc_hermite_job job) {
    const int64_t count = dc_hermite_count(&job);
    const dc_range share =
        dc_split(dc_source_tiles(&job) * count, int64_t(gridDim.x) * WARPS,
                 int64_t(__shfl_sync(~0U, threadIdx.x / 32, 0)) * gridDim.x + blockIdx.x);
    for (int64_t at = share.first; at < dc_range_end(share);) {
        const int64_t first = at % count, taken = dc_min(count - first, dc_range_end(share) - at);
        pull_of_tile<KIND>(job, at / count, int(first), int(first + taken));
        at += taken;
    }
}

} // namespace

DC_KERNEL(hermite_pull) {
    int processors;
    if (!job->sources || !dc_cuda_ok(device,
                                     cudaDeviceGetAttribute(
                                         &processors, cudaDevAttrMultiProcessorCount, device->card),
                                     "counting its multiprocessors"))
        return;
    const int64_t most = dc_source_tiles(job) * (job->block ? dc_hermite_bodies(job) : job->count);
    const int64_t blocks = dc_max(1, dc_min(most, int64_t(processors) * BLOCKS_PER_SM));
    const auto kernel = job->spline          ? pull<SPLINE>
                        : job->one_softening ? pull<ONE_PLUMMER>
                                             : pull<PLUMMER>;
    kernel<<<blocks, 32 * WARPS, 0, dc_cuda_stream(device, stream)>>>(*job);
}
