/* Several steps of plain heat for one pass over memory.
 *
 * A tile marches along axis 0. For each step, a thread keeps the last two planes of its few cells
 * in registers, so a new plane of the input moves every step on by a plane. Neighbours across come
 * by shuffles; in 3-D, those above and below a warp's rows come through shared memory. Each step
 * spoils one more cell at the tile's rim, so tiles overlap, and only their middles are stored. In
 * 2-D a tile is one warp, and needs no barrier at all. */
#include "kernels/grids/grid_heat.cuh"
#include "kernels/grids/stencil.h"
#include "kernels/launch.h"
#include "kernels/pack.cuh"

namespace {

template <class T, int STEPS, bool THREE> struct Shape {
    static constexpr int PACK = Pack<T>::SIZE;
    static constexpr int COLUMNS = THREE ? PACK : 2 * PACK, ROWS = THREE ? 4 : 1; /* a thread's */
    static constexpr int WARPS = THREE ? 8 : 4, THREADS = 32 * WARPS;
    static constexpr int TILES = THREE ? 1 : WARPS; /* in a block */
    static constexpr int RIM = (STEPS + PACK - 1) / PACK * PACK, ROW_RIM = THREE ? STEPS : 0;
    static constexpr int WIDTH = 32 * COLUMNS - 2 * RIM,
                         HEIGHT = THREE ? WARPS * ROWS - 2 * STEPS : 1;
    static constexpr int AHEAD = THREE ? 1 : 3; /* planes that are prefetched */
    static_assert(DC_ROW_ALIGNMENT % PACK == 0);
};

struct Tiling {
    int64_t first_column, planes, count;
    int across, up;
};

template <class T, int ROWS, int COLUMNS> struct Patch { T cell[ROWS][COLUMNS]; };

/* A bit for each of a thread's cells whose row and column lie in the brick. */
template <class S>
__device__ __forceinline__ unsigned mask_of(dc_range rows, dc_range columns, int64_t y, int64_t x) {
    unsigned mask = 0;
#pragma unroll
    for (int i = 0; i < S::ROWS * S::COLUMNS; i++)
        mask |= unsigned(dc_range_holds(rows, y + i / S::COLUMNS) &&
                         dc_range_holds(columns, x + i % S::COLUMNS))
                << i;
    return mask;
}

template <class T, int STEPS, bool THREE> struct March {
    using S = Shape<T, STEPS, THREE>;
    using Plane = Patch<T, S::ROWS, S::COLUMNS>;
    using Rims = Pack<T>[STEPS][2][S::WARPS][32];
    static constexpr unsigned ALL = (1U << S::ROWS * S::COLUMNS) - 1;

    const T *__restrict__ in; /* both move on with the planes */
    T *__restrict__ out;
    int64_t plane, pitch;
    T weight[DC_AXES];
    unsigned stored, wanted, moving; /* masks */
    int planes;                      /* to be stored */
    int first_moving, last_moving;   /* planes, counted from the first that is read */

    /* What is not loaded keeps its old values, which reach only spoilt cells. */
    __device__ __forceinline__ void load(int z, Plane &loaded) {
#pragma unroll
        for (int i = 0; i < S::ROWS * S::COLUMNS; i += S::PACK)
            if (stored >> i & 1 && z < planes + 2 * STEPS) {
                const int row = i / S::COLUMNS, column = i % S::COLUMNS;
                const auto pack = *reinterpret_cast<const Pack<T> *>(in + row * pitch + column);
#pragma unroll
                for (int j = 0; j < S::PACK; j++)
                    loaded.cell[row][column + j] = pack.value[j];
            }
        in += plane;
    }

    /* Without RAGGED, a pack is wanted as a whole or not at all. */
    template <bool RAGGED> __device__ __forceinline__ void store(const Plane &result) {
#pragma unroll
        for (int i = 0; i < S::ROWS * S::COLUMNS; i += S::PACK) {
            const int row = i / S::COLUMNS, column = i % S::COLUMNS;
            T *to = out + row * pitch + column;
            Pack<T> pack;
#pragma unroll
            for (int j = 0; j < S::PACK; j++) {
                pack.value[j] = result.cell[row][column + j];
                if (RAGGED && wanted >> (i + j) & 1)
                    to[j] = pack.value[j];
            }
            if (!RAGGED && wanted >> i & 1)
                *reinterpret_cast<Pack<T> *>(to) = pack;
        }
        out += plane;
    }

    __device__ __forceinline__ void publish(Rims &rims, const Plane (&centre)[STEPS]) const {
        __syncthreads();
#pragma unroll
        for (int step = 0; step < STEPS; step++)
#pragma unroll
            for (int side = 0; side < 2; side++) {
                Pack<T> pack;
#pragma unroll
                for (int j = 0; j < S::PACK; j++)
                    pack.value[j] = centre[step].cell[side * (S::ROWS - 1)][j];
                rims[step][side][threadIdx.x / 32][threadIdx.x % 32] = pack;
            }
        __syncthreads();
    }

    __device__ __forceinline__ Plane diffuse(const Plane &below, const Plane &centre,
                                             const Plane &above, const Pack<T> &over,
                                             const Pack<T> &under, unsigned moves) const {
        Plane next;
#pragma unroll
        for (int row = 0; row < S::ROWS; row++) {
            const T *line = centre.cell[row];
            const T left = __shfl_up_sync(~0U, line[S::COLUMNS - 1], 1);
            const T right = __shfl_down_sync(~0U, line[0], 1);
#pragma unroll
            for (int x = 0; x < S::COLUMNS; x++) {
                T sum = dc_diffuse(line[x], weight[2], x ? line[x - 1] : left, line[x],
                                   x + 1 < S::COLUMNS ? line[x + 1] : right);
                if constexpr (THREE)
                    sum = dc_diffuse(sum, weight[1], row ? centre.cell[row - 1][x] : over.value[x],
                                     line[x],
                                     row + 1 < S::ROWS ? centre.cell[row + 1][x] : under.value[x]);
                sum = dc_diffuse(sum, weight[0], below.cell[row][x], line[x], above.cell[row][x]);
                next.cell[row][x] = moves >> (row * S::COLUMNS + x) & 1 ? sum : line[x];
            }
        }
        return next;
    }

    /* Without FROZEN, no cell that matters lies on a fixed face, and the tile has whole packs. */
    template <bool FROZEN> __device__ __forceinline__ void run(Rims *rims) {
        const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
        Plane below[STEPS] = {}, centre[STEPS] = {}, coming[S::AHEAD] = {};
#pragma unroll
        for (int i = 0; i < S::AHEAD; i++)
            load(i, coming[i]);
        /* Three planes at a time, after which the registers are back in their roles. */
        for (int first = 0; first < planes + 2 * STEPS; first += 3)
#pragma unroll
            for (int turn = 0; turn < 3; turn++) {
                const int z = first + turn;
                Plane above = coming[turn % S::AHEAD];
                load(z + S::AHEAD, coming[turn % S::AHEAD]);
                if constexpr (THREE)
                    publish(*rims, centre);
#pragma unroll
                for (int step = 0; step < STEPS; step++) {
                    Pack<T> over = {}, under = {};
                    if constexpr (THREE) {
                        over = (*rims)[step][1][(warp + S::WARPS - 1) % S::WARPS][lane];
                        under = (*rims)[step][0][(warp + 1) % S::WARPS][lane];
                    }
                    const int at = z - step - 1;
                    const unsigned moves = !FROZEN                                   ? ALL
                                           : at >= first_moving && at <= last_moving ? moving
                                                                                     : 0;
                    const Plane next =
                        diffuse(below[step], centre[step], above, over, under, moves);
                    below[step] = centre[step];
                    centre[step] = above;
                    above = next;
                }
                if (z >= 2 * STEPS && z < planes + 2 * STEPS)
                    store<FROZEN>(above);
            }
    }
};

template <class T, int STEPS, bool THREE>
__global__ void __launch_bounds__(Shape<T, STEPS, THREE>::THREADS)
    heat(const dc_stencil_job job, const Tiling tiling) {
    using S = Shape<T, STEPS, THREE>;
    using M = March<T, STEPS, THREE>;
    const int warp = threadIdx.x / 32;
    const int64_t tile = int64_t(blockIdx.x) * S::TILES + (THREE ? 0 : warp);
    if (tile >= tiling.count)
        return;
    const dc_range *region = job.region.axis, *active = job.active.axis;
    const int64_t line = tile / tiling.across;
    const dc_range columns = dc_range_overlap(
        region[2], {tiling.first_column + tile % tiling.across * S::WIDTH, S::WIDTH});
    const dc_range rows =
        dc_range_overlap(region[1], {region[1].first + line % tiling.up * S::HEIGHT, S::HEIGHT});
    const dc_range planes = dc_range_overlap(
        region[0], {region[0].first + line / tiling.up * tiling.planes, tiling.planes});
    const int64_t x = tiling.first_column + tile % tiling.across * S::WIDTH - S::RIM +
                      threadIdx.x % 32 * S::COLUMNS;
    const int64_t y = rows.first - S::ROW_RIM + (THREE ? warp * S::ROWS : 0);
    const int64_t z = planes.first - STEPS, plane = job.extent[1] * job.extent[2];
    const int64_t at = z * plane + y * job.extent[2] + x;
    const dc_range moving = dc_range_overlap(active[0], dc_range_grown(planes, STEPS));
    const dc_range needed_rows = dc_range_grown(rows, S::ROW_RIM);
    const dc_range needed_columns = dc_range_grown(columns, STEPS);
    /* A pack is loaded if its first cell is in this range. */
    const dc_range packs = {needed_columns.first / S::PACK * S::PACK,
                            needed_columns.count + needed_columns.first % S::PACK};
    M march = {static_cast<const T *>(job.in) + at,
               static_cast<T *>(job.out) + (at + STEPS * plane - job.out_shift),
               plane,
               job.extent[2],
               {T(job.weight[0]), T(job.weight[1]), T(job.weight[2])},
               mask_of<S>(needed_rows, packs, y, x),
               mask_of<S>(rows, columns, y, x),
               mask_of<S>(active[1], active[2], y, x),
               int(planes.count),
               moving.count ? int(moving.first - z) : 0,
               moving.count ? int(dc_range_end(moving) - 1 - z) : -1};
    typename M::Rims *rims = nullptr;
    if constexpr (THREE) {
        __shared__ typename M::Rims shared;
        rims = &shared;
    }
    if (moving.count == planes.count + 2 * STEPS &&
        (columns.first | columns.count) % S::PACK == 0 &&
        dc_range_overlap(active[1], needed_rows).count == needed_rows.count &&
        dc_range_overlap(active[2], needed_columns).count == needed_columns.count)
        march.template run<false>(rims);
    else
        march.template run<true>(rims);
}

template <class T, int STEPS, bool THREE>
void launch(dc_device *device, dc_stream stream, const dc_stencil_job &job) {
    using S = Shape<T, STEPS, THREE>;
    /* Enough tiles to fill the rank's share of a large card several times, each long beside its 2
     * STEPS idle planes. In 2-D half as many do, where other ranks' kernels fill the last gaps. */
    const int64_t WANTED_TILES =
        THREE ? dc_ceil_div(2048, device->sharers) : dc_ceil_div(16384, 2 * device->sharers - 1);
    const int64_t SHORTEST = 8 * STEPS + 8, LONGEST = 1024;
    const dc_range *region = job.region.axis;
    Tiling tiling = {region[2].first - region[2].first % S::PACK};
    tiling.across = dc_ceil_div(dc_range_end(region[2]) - tiling.first_column, S::WIDTH);
    tiling.up = dc_ceil_div(region[1].count, S::HEIGHT);
    const int64_t front = int64_t(tiling.across) * tiling.up;
    const int64_t length =
        dc_min(LONGEST, dc_max(SHORTEST, region[0].count * front / WANTED_TILES));
    tiling.planes = dc_ceil_div(region[0].count, dc_ceil_div(region[0].count, length));
    tiling.count = front * dc_ceil_div(region[0].count, tiling.planes);
    heat<T, STEPS, THREE>
        <<<dc_ceil_div(tiling.count, S::TILES), S::THREADS, 0, dc_cuda_stream(device, stream)>>>(
            job, tiling);
}

template <class T, int MOST, bool THREE>
void launch_steps(dc_device *device, dc_stream stream, const dc_stencil_job &job) {
    if (job.steps == MOST)
        launch<T, MOST, THREE>(device, stream, job);
    else if constexpr (MOST > 1)
        launch_steps<T, MOST / 2, THREE>(device, stream, job);
}

template <class T> void launch_any(dc_device *device, dc_stream stream, const dc_stencil_job &job) {
    (job.form & DC_FORM_3D ? launch_steps<T, DC_MOST_FUSED_3D, true>
                           : launch_steps<T, DC_MOST_FUSED_2D, false>)(device, stream, job);
}

} // namespace

void dc_gpu_plain_heat(dc_device *device, dc_stream stream, const dc_stencil_job *job) {
    (job->precision == DC_SINGLE ? launch_any<float> : launch_any<double>)(device, stream, *job);
}
