/* Neighbour lists on a card, where each atom has a thread.
 *
 * An entry is a site's index. Entries come in fours, and the fours of a tile's atoms lie side by
 * side, so a warp reads whole lines. A list holds the atom itself too, which also fills its last
 * four. `counts` are of the fours. */
#pragma once

#include "kernels/md/pair.h"

constexpr int DC_MD_THREADS = 128;

DC_INLINE unsigned dc_md_blocks(int64_t atoms) {
    return unsigned(dc_max(1, dc_ceil_div(atoms, DC_MD_THREADS)));
}

__device__ __forceinline__ void raise_alarm(int64_t *alarm, int64_t value) {
    if (value > *alarm)
        atomicMax(reinterpret_cast<long long *>(alarm), (long long)value);
}

/* The next four lies DC_LIST_TILE further on. */
__device__ __forceinline__ uint4 *first_four(const dc_neighbour_lists &lists, unsigned atom) {
    const unsigned lane = atom % DC_LIST_TILE;
    return reinterpret_cast<uint4 *>(lists.entries + (atom - lane) * lists.stride) + lane;
}

/* This thread's atom, or -1 if it has none in the job's part. All of a warp must call it. */
__device__ __forceinline__ int own_atom(const dc_md_pair_job &job) {
    const int atom = blockIdx.x * DC_MD_THREADS + threadIdx.x;
    const bool exists = atom < job.count;
    if (job.part != DC_ALL_ATOMS &&
        (__any_sync(~0U, exists && job.at_edge[atom]) != 0) != (job.part == DC_EDGE_ATOMS))
        return -1;
    return exists ? atom : -1;
}

__device__ __forceinline__ dc_site load_site(const dc_site *site) {
    const double2 *halves = reinterpret_cast<const double2 *>(site);
    const double2 xy = __ldg(halves), rest = __ldg(halves + 1);
    return {{xy.x, xy.y, rest.x}, uint64_t(__double_as_longlong(rest.y))};
}

__device__ __forceinline__ uint4 load_site(const uint4 *site) {
    return __ldg(site);
}

/* Calls meet(site, is_other) for each entry. Four sites are on their way at a time. */
template <class Site, class Meet>
__device__ __forceinline__ void each_entry(const dc_neighbour_lists &lists, const Site *sites,
                                           unsigned atom, Meet meet) {
    const uint4 *list = first_four(lists, atom);
    uint4 next = __ldcs(list);
    for (int left = lists.counts[atom]; left > 0; left--) {
        const unsigned entries[] = {next.x, next.y, next.z, next.w};
        if (left > 1)
            next = __ldcs(list += DC_LIST_TILE);
        Site others[4];
#pragma unroll
        for (int i = 0; i < 4; i++)
            others[i] = load_site(sites + entries[i]);
#pragma unroll
        for (int i = 0; i < 4; i++)
            meet(others[i], entries[i] != atom);
    }
}

/* Calls meet(site, apart, r2) for each other site that is nearer than the root of `cutoff2`. */
template <class Meet>
__device__ __forceinline__ void each_neighbour(const dc_md_pair_job &job, const dc_site &own,
                                               unsigned atom, double cutoff2, Meet meet) {
    each_entry(job.lists, job.sites, atom, [&](const dc_site &other, bool is_other) {
        double apart[3];
        if (const double r2 = dc_separation(&own, &other, apart); is_other && r2 < cutoff2)
            meet(other, apart, r2);
    });
}
