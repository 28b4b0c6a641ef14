/* Each pair of bodies once. One block of four warps takes one pair of tiles.
 *
 * Every warp holds the whole row tile in registers, and takes a quarter of the columns, 32 at a
 * time. In turn s a lane meets column lane + s. That column's reaction moves one lane on after each
 * turn, so it is home after 32, and a turn costs one load and three shuffles for 16 pairs. */
#include "base/sizes.h"
#include "kernels/launch.h"
#include "kernels/particles/gravity.h"
#include "kernels/particles/gravity_math.h"
#include "kernels/particles/inverse.cuh"
#include "kernels/particles/spline.h"
#include "kernels/warp.cuh"

namespace {

constexpr int WARPS = 4, THREADS = 32 * WARPS, UNROLL = 4;

/* Neighbouring blocks share a row tile, up to this many, so that their sums stay in the L2 cache.
 */
constexpr int64_t MOST_ABREAST = 16;

/* Double runs faster with more registers, and single with more warps. The spline needs the
 * registers. */
template <class T> constexpr int BLOCKS_PER_SM = sizeof(T) == 4 ? 3 : 2;

template <class T> constexpr dc_precision PRECISION = sizeof(T) == 4 ? DC_SINGLE : DC_DOUBLE;
template <class T> constexpr int TILE = DC_FIELD_BYTES / sizeof(T);

/* A square of a distance at which nothing is felt. */
template <class T> constexpr T NO_PAIR = sizeof(T) == 4 ? T(INFINITY) : T(0x1p1000);

/* What the two tiles' headers let the inner loop leave out. */
enum Path {
    EQUAL,   /* one mass in each tile, one softening: masses multiply the finished sums */
    MASSES,  /* one softening */
    GENERAL, /* also a tile with itself */
    SPLINE   /* as general, under the other kernel */
};

template <class T> struct alignas(16) Body { T x, y, z, mass; };

template <class T, int COMPONENTS> struct Shared {
    Body<T> column[WARPS][64]; /* 32 bodies twice over, so that lane + s needs no modulo */
    T softening2[WARPS][64];
    T action[WARPS][COMPONENTS][TILE<T>];
};

template <class T>
__device__ __forceinline__ T field(const dc_body_tile *tile, int which, int lane) {
    return __ldg(static_cast<const T *>(dc_tile_array(tile, which)) + lane);
}

template <class T>
__device__ __forceinline__ Body<T> load_body(const dc_body_tile *tile, int lane) {
    return {field<T>(tile, DC_X, lane), field<T>(tile, DC_Y, lane), field<T>(tile, DC_Z, lane),
            field<T>(tile, DC_MASS, lane)};
}

/* The same value, where all lanes have one, but in a uniform register: the inner loop is short of
 * register-file reads, and this saves one for each pair. */
__device__ __forceinline__ float uniform(float value) {
    return __uint_as_float(warp_max(__float_as_uint(value)));
}

__device__ __forceinline__ double uniform(double value) {
    return value;
}

/* One side of a pair of tiles. */
struct Side {
    const dc_body_tile *tile;
    int64_t *sums;
};

/* Adds one body's sums, times `weight`. Returns false if one did not fit, and leaves that out. */
template <class T, int COMPONENTS>
__device__ __forceinline__ bool deposit(int64_t *sums, const T (&value)[COMPONENTS],
                                        double weight) {
    auto *word = reinterpret_cast<unsigned long long *>(sums);
    bool all_fit = true;
#pragma unroll
    for (int c = 0; c < COMPONENTS; c++) {
        double rest = value[c] * weight, unit = dc_top_limb_unit(PRECISION<T>);
        if (!dc_fits_sum(rest, PRECISION<T>)) {
            all_fit = false;
            rest = 0;
        }
#pragma unroll
        for (int k = 0; k < dc_limbs(PRECISION<T>); k++, word += TILE<T>) {
            if (int64_t limb = dc_take_limb(&rest, unit))
                atomicAdd(word, limb);
            unit *= 1 / DC_LIMB_RADIX;
        }
    }
    return all_fit;
}

/* One turn under the spline. Few pairs lie within its reach, so a first pass without branches takes
 * the others, and a second one runs only for a lane that has met some. */
template <class T, int COMPONENTS, int ROWS>
__device__ __forceinline__ void
turn_of_spline(const Body<T> (&row)[ROWS], const T (&row_softening2)[ROWS], Body<T> column,
               T softening2, int itself, T (&action)[ROWS][COMPONENTS], T (&reaction)[COMPONENTS]) {
    bool any_near = false;
#pragma unroll
    for (int pass = 0; pass < 2; pass++) {
        if (pass && !any_near)
            return;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const T gap[3] = {column.x - row[r].x, column.y - row[r].y, column.z - row[r].z};
            const T r2 = fma(gap[2], gap[2], fma(gap[1], gap[1], gap[0] * gap[0]));
            const T reach2 = dc_spline_reach2(fmax(softening2, row_softening2[r]));
            const bool near = r2 < reach2;
            any_near |= near;
            if (pass && (!near || r == itself))
                continue;
            Inverse<T> inverse = invert(pass ? reach2 : near || r == itself ? NO_PAIR<T> : r2);
            if (pass) {
                T shape[DC_SHAPES];
                dc_spline_shapes(r2, reach2, inverse.plain, shape);
                inverse = {inverse.cubed * shape[DC_SHAPE_PULL],
                           inverse.plain * shape[DC_SHAPE_DEPTH]};
            }
            const T pull = column.mass * inverse.cubed, push = row[r].mass * inverse.cubed;
#pragma unroll
            for (int axis = 0; axis < 3; axis++) {
                action[r][axis] = fma(pull, gap[axis], action[r][axis]);
                reaction[axis] = fma(-push, gap[axis], reaction[axis]);
            }
            if constexpr (COMPONENTS == 4) {
                action[r][3] = fma(column.mass, inverse.plain, action[r][3]);
                reaction[3] = fma(row[r].mass, inverse.plain, reaction[3]);
            }
        }
    }
}

/* Leaves each warp's part of the rows' sums in shared memory, and deposits the reactions.
 * Returns a column whose reaction did not fit, or -1. */
template <class T, int COMPONENTS, bool MUTUAL, Path PATH>
__device__ __forceinline__ int meet(const dc_body_tile *rows, Side columns,
                                    Shared<T, COMPONENTS> &shared) {
    constexpr int ROWS = TILE<T> / 32;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, count = int(columns.tile->count);
    const bool diagonal = PATH >= GENERAL && rows == columns.tile;
    const T common_softening2 = uniform(T(fmax(rows->softening2, columns.tile->softening2)));
    Body<T> row[ROWS];
    T row_softening2[ROWS], action[ROWS][COMPONENTS] = {};
    int unfit = -1;
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        row[r] = load_body<T>(rows, 32 * r + lane);
        row_softening2[r] = field<T>(rows, DC_SOFTENING2, 32 * r + lane);
    }

#pragma unroll 1
    for (int group = warp; 32 * group < count; group += WARPS) {
        const int own = 32 * group + lane;
        __syncwarp();
        shared.column[warp][lane] = shared.column[warp][lane + 32] =
            load_body<T>(columns.tile, own);
        if (PATH >= GENERAL)
            shared.softening2[warp][lane] = shared.softening2[warp][lane + 32] =
                field<T>(columns.tile, DC_SOFTENING2, own);
        __syncwarp();

        T reaction[COMPONENTS] = {};
#pragma unroll(PATH >= GENERAL ? 1 : UNROLL)
        for (int turn = 0; turn < 32; turn++) {
            const Body<T> column = shared.column[warp][lane + turn];
            const T softening2 = shared.softening2[warp][lane + turn];
            const int itself = diagonal && turn == 0 ? group : -1;
            if constexpr (PATH == SPLINE)
                turn_of_spline(row, row_softening2, column, softening2, itself, action, reaction);
#pragma unroll
            for (int r = 0; PATH != SPLINE && r < ROWS; r++) {
                T gap[3] = {column.x - row[r].x, column.y - row[r].y, column.z - row[r].z};
                T r2 = PATH == GENERAL ? fmax(softening2, row_softening2[r]) : common_softening2;
                r2 = fma(gap[2], gap[2], fma(gap[1], gap[1], fma(gap[0], gap[0], r2)));
                if (r == itself)
                    r2 = NO_PAIR<T>;
                const Inverse<T> inverse = invert(r2);
                const T pull = PATH == EQUAL ? inverse.cubed : column.mass * inverse.cubed;
                const T push = PATH == EQUAL ? inverse.cubed : row[r].mass * inverse.cubed;
#pragma unroll
                for (int axis = 0; axis < 3; axis++) {
                    action[r][axis] = fma(pull, gap[axis], action[r][axis]);
                    reaction[axis] = fma(-push, gap[axis], reaction[axis]);
                }
                if constexpr (COMPONENTS == 4) {
                    action[r][3] =
                        fma(PATH == EQUAL ? 1 : column.mass, inverse.plain, action[r][3]);
                    reaction[3] = fma(PATH == EQUAL ? 1 : row[r].mass, inverse.plain, reaction[3]);
                }
            }
#pragma unroll
            for (int c = 0; MUTUAL && c < COMPONENTS; c++)
                reaction[c] = __shfl_sync(~0U, reaction[c], lane + 1);
        }
        if (MUTUAL && !diagonal && own < count &&
            !deposit(columns.sums + own, reaction, PATH == EQUAL ? rows->mass : 1))
            unfit = own;
    }

#pragma unroll
    for (int r = 0; r < ROWS; r++)
#pragma unroll
        for (int c = 0; c < COMPONENTS; c++)
            shared.action[warp][c][32 * r + lane] = action[r][c];
    return unfit;
}

__device__ __noinline__ void report_fault(dc_fault *fault, uint64_t step, const dc_body_tile *tile,
                                          int lane, const dc_body_tile *sources,
                                          dc_precision precision) {
    if (atomicMin(reinterpret_cast<unsigned long long *>(&fault->step), step) >= step)
        atomicMin(reinterpret_cast<unsigned long long *>(&fault->pair),
                  dc_blame_pair(tile, lane, sources, precision));
}

template <class T, int COMPONENTS, bool MUTUAL, bool BY_SPLINE>
__global__ void __launch_bounds__(THREADS, BY_SPLINE ? 2 : BLOCKS_PER_SM<T>)
    pairs(const dc_pair_job job, unsigned abreast) {
    __shared__ Shared<T, COMPONENTS> shared;
    int64_t row, column;
    const int64_t across = blockIdx.y * abreast + blockIdx.x % abreast;
    if (across >= dc_pair_grid_width(&job) ||
        !dc_pair_at(&job, blockIdx.x / abreast, across, &row, &column))
        return;
    const int64_t words = dc_tile_words({PRECISION<T>, COMPONENTS});
    const Side rows = {dc_tile_at(job.rows.tiles, row), job.rows.sums + row * words};
    const Side columns = {dc_tile_at(job.columns.tiles, column),
                          MUTUAL ? job.columns.sums + column * words : nullptr};

    int unfit;
    double weight = 1;
    if constexpr (BY_SPLINE) {
        unfit = meet<T, COMPONENTS, MUTUAL, SPLINE>(rows.tile, columns, shared);
    } else if (rows.tile == columns.tile || rows.tile->softening2 < 0 ||
               columns.tile->softening2 < 0) {
        unfit = meet<T, COMPONENTS, MUTUAL, GENERAL>(rows.tile, columns, shared);
    } else if (columns.tile->mass < 0 || (MUTUAL && rows.tile->mass < 0)) {
        unfit = meet<T, COMPONENTS, MUTUAL, MASSES>(rows.tile, columns, shared);
    } else {
        unfit = meet<T, COMPONENTS, MUTUAL, EQUAL>(rows.tile, columns, shared);
        weight = columns.tile->mass;
    }
    if (unfit >= 0)
        report_fault(job.fault, job.step, columns.tile, unfit, rows.tile, PRECISION<T>);
    __syncthreads();

    for (int body = threadIdx.x; body < rows.tile->count; body += THREADS) {
        T action[COMPONENTS];
#pragma unroll
        for (int c = 0; c < COMPONENTS; c++)
            action[c] = (shared.action[0][c][body] + shared.action[1][c][body]) +
                        (shared.action[2][c][body] + shared.action[3][c][body]);
        if (!deposit(rows.sums + body, action, weight))
            report_fault(job.fault, job.step, rows.tile, body, columns.tile, PRECISION<T>);
    }
}

using Kernel = void (*)(dc_pair_job, unsigned);

template <class T, bool BY_SPLINE> Kernel choose_sums(const dc_pair_job &job) {
    bool potential = job.shape.components == 4;
    if (job.pairing == DC_PAIRS_ONE_SIDED)
        return potential ? pairs<T, 4, false, BY_SPLINE> : pairs<T, 3, false, BY_SPLINE>;
    return potential ? pairs<T, 4, true, BY_SPLINE> : pairs<T, 3, true, BY_SPLINE>;
}

template <class T> Kernel choose_kernel(const dc_pair_job &job) {
    return job.spline ? choose_sums<T, true>(job) : choose_sums<T, false>(job);
}

} // namespace

DC_KERNEL(gravity_pairs) {
    Kernel kernel = job->shape.precision == DC_SINGLE ? choose_kernel<float>(*job)
                                                      : choose_kernel<double>(*job);
    const int64_t width = dc_pair_grid_width(job), bands = dc_ceil_div(width, MOST_ABREAST);
    if (!job->rows.count || !width)
        return;
    const int64_t abreast = dc_ceil_div(width, bands);
    kernel<<<dim3(job->rows.count * abreast, bands), THREADS, 0, dc_cuda_stream(device, stream)>>>(
        *job, abreast);
}
