/* A tile that marches along axis 0 keeps its planes, each with its rim, in a ring in shared memory.
 * They arrive by asynchronous copies, some planes ahead of their use. Rims are fetched at about the
 * same moment as the neighbouring tiles fetch those cells, so they come from the cache. */
#pragma once

#include "base/brick.h"
#include "kernels/launch.h"
#include "kernels/pack.cuh"

#include <cuda_pipeline.h>

#define DC_EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

/* A thread takes a pack in each of OWN_ROWS rows. Widths count in packs. In 2-D a plane is one
 * row. */
template <class Real, int REACH, bool THREE, int WIDE, int HIGH, int OWN_ROWS> struct RingShape {
    using T = Real;
    static constexpr int R = REACH, PACK = Pack<T>::SIZE, ROWS = OWN_ROWS;
    static constexpr int ACROSS = WIDE, THREADS = WIDE * HIGH, HEIGHT = HIGH * ROWS;
    static constexpr int RIM = (R + PACK - 1) / PACK, ROW_RIM = THREE ? R : 0;
    static constexpr int PITCH = ACROSS + 2 * RIM, PLANE = PITCH * (HEIGHT + 2 * ROW_RIM);
    static constexpr int COPIES = (PLANE + THREADS - 1) / THREADS; /* a thread's, for each plane */
};

/* Tiles begin on aligned columns, so that a warp's loads do. */
struct RingTiling {
    int64_t first_column;
    unsigned across, up, count;
    int planes;
};

/* Short tiles fetch more planes twice, and long ones drift apart and miss the cache. There
 * should be enough of them to fill the rank's share of a large card several times. */
template <class S>
RingTiling tiling_of(const dc_device *device, const dc_brick &brick, int64_t longest) {
    const int64_t WANTED_TILES = dc_ceil_div(2048 * 256 / S::THREADS, device->sharers),
                  SHORTEST = 8;
    const dc_range *region = brick.axis;
    RingTiling tiling = {region[2].first - region[2].first % 16};
    tiling.across = dc_ceil_div(dc_range_end(region[2]) - tiling.first_column, S::ACROSS * S::PACK);
    tiling.up = dc_ceil_div(region[1].count, S::HEIGHT);
    const int64_t front = int64_t(tiling.across) * tiling.up;
    const int64_t length =
        dc_min(longest, dc_max(SHORTEST, region[0].count * front / WANTED_TILES));
    tiling.planes = int(dc_ceil_div(region[0].count, dc_ceil_div(region[0].count, length)));
    tiling.count = front * dc_ceil_div(region[0].count, tiling.planes);
    return tiling;
}

/* Whether a block of the card can have so much shared memory. */
inline bool has_shared_memory(int bytes) {
    int card = 0, most = 0;
    cudaGetDevice(&card);
    cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, card);
    return bytes <= most;
}

/* A thread's place in its tile, and its share of the copies into the ring. */
template <class S> struct RingThread {
    using T = typename S::T;
    int64_t z, y, x, plane;
    int planes, first_active, end_active; /* counted from `z` */
    int place;                            /* of its first pack in a slot */
    unsigned wanted, moving;              /* a bit for each of its cells */
    int64_t from[S::COPIES];
    unsigned needed = 0;

    template <class Job>
    __device__ __forceinline__ RingThread(const Job &job, const RingTiling &tiling) {
        const dc_range *region = job.region.axis;
        const unsigned line = blockIdx.x / tiling.across;
        const int lane = threadIdx.x % S::ACROSS, row = threadIdx.x / S::ACROSS * S::ROWS;
        const int64_t left = tiling.first_column +
                             int64_t(blockIdx.x % tiling.across) * S::ACROSS * S::PACK,
                      top = region[1].first + int64_t(line % tiling.up) * S::HEIGHT;
        z = region[0].first + int64_t(line / tiling.up) * tiling.planes;
        y = top + row;
        x = left + lane * S::PACK;
        plane = job.extent[1] * job.extent[2];
        planes = int(dc_min(tiling.planes, dc_range_end(region[0]) - z));
        const dc_range active = dc_range_overlap(job.active.axis[0], {z, planes});
        first_active = int(dc_min(planes, active.first - z));
        end_active = first_active + int(active.count);
        place = (row + S::ROW_RIM) * S::PITCH + S::RIM + lane;
        wanted = mask_of(job.region);
        moving = wanted & mask_of(job.active);
        const dc_range rows = dc_range_grown(region[1], S::ROW_RIM),
                       columns = dc_range_grown(region[2], S::R);
        DC_EACH(i, S::COPIES) {
            const int to = i * S::THREADS + threadIdx.x;
            const int64_t its_row = top + to / S::PITCH - S::ROW_RIM,
                          column = left + (to % S::PITCH - S::RIM) * S::PACK;
            from[i] = ((z - S::R) * job.extent[1] + its_row) * job.extent[2] + column;
            needed |= unsigned(to < S::PLANE && dc_range_holds(rows, its_row) &&
                               column + S::PACK > columns.first && column < dc_range_end(columns))
                      << i;
        }
    }

    __device__ __forceinline__ unsigned mask_of(const dc_brick &brick) const {
        unsigned mask = 0;
        DC_EACH(i, S::ROWS * S::PACK)
        mask |= unsigned(dc_range_holds(brick.axis[1], y + i / S::PACK) &&
                         dc_range_holds(brick.axis[2], x + i % S::PACK))
                << i;
        return mask;
    }

    __device__ __forceinline__ unsigned moves(int k) const {
        return k >= first_active && k < end_active ? moving : 0;
    }

    /* `field` is moved on by so many planes as have been fetched. */
    __device__ __forceinline__ void fetch(Pack<T> *slot, const T *field) const {
        DC_EACH(i, S::COPIES)
        if (needed >> i & 1)
            __pipeline_memcpy_async(slot + i * S::THREADS + threadIdx.x, field + from[i],
                                    sizeof *slot);
    }
};

template <int SLOTS> __device__ __forceinline__ int slot_after(int slot, int more) {
    return slot + more >= SLOTS ? slot + more - SLOTS : slot + more;
}

/* `wanted` has a bit for each cell. What is stored is not read again soon, so the cache keeps the
 * rims instead. */
template <class T> __device__ __forceinline__ void store(T *to, Pack<T> pack, unsigned wanted) {
    if (~wanted % (1U << Pack<T>::SIZE) == 0) {
        int4 bits;
        memcpy(&bits, &pack, sizeof bits);
        __stcs(reinterpret_cast<int4 *>(to), bits);
        return;
    }
    DC_EACH(i, Pack<T>::SIZE) if (wanted >> i & 1) to[i] = pack.value[i];
}
