/* Lennard-Jones forces, with a thread for each atom. */
#include "kernels/items.cuh"
#include "kernels/md/lists.cuh"

namespace {

using Job = dc_md_pair_job;

/* CUDA's own division, without its branch for numbers at the ends of the range. */
__device__ __forceinline__ double inverse_of(double x) {
    double y;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
    const double error = fma(-x, y, 1.0);
    y = fma(y, fma(error, error, error), y);
    return fma(y, fma(-x, y, 1.0), y);
}

struct DoublePair {
    double c12, c6, cutoff2, closest2;

    __device__ DoublePair(const dc_pair_row *row, int type)
        : c12(12 * __ldg(row->c12 + type)), c6(-6 * __ldg(row->c6 + type)),
          cutoff2(__ldg(row->cutoff2 + type)), closest2(__ldg(row->closest2 + type)) {
    }
};

/* The arithmetic is the CPU's. */
template <bool MIXTURE>
__global__ void __launch_bounds__(DC_MD_THREADS, 8) in_double(const __grid_constant__ Job job) {
    const int atom = own_atom(job);
    if (atom < 0)
        return;
    const dc_site own = load_site(job.sites + atom);
    const dc_pair_row *row = job.potential.rows + (MIXTURE ? dc_type_of(&own) : 0);
    const DoublePair only(row, 0);
    const double quantum = job.potential.force_quantum, rounder = dc_rounder(quantum);
    uint64_t sums[3] = {};
    bool overlaps = false;
    each_entry(job.lists, job.sites, atom, [&](const dc_site &other, bool is_other) {
        const DoublePair pair = MIXTURE ? DoublePair(row, dc_type_of(&other)) : only;
        double apart[3];
        for (int axis = 0; axis < 3; axis++)
            apart[axis] = own.position[axis] - other.position[axis];
        const double r2 = fma(apart[2], apart[2], fma(apart[1], apart[1], apart[0] * apart[0]));
        const double inverse = inverse_of(r2);
        const double inverse2 = is_other & (r2 < pair.cutoff2) ? inverse : 0,
                     inverse4 = inverse2 * inverse2;
        const double pull = fma(pair.c12, inverse4 * inverse2, pair.c6) * (inverse4 * inverse4);
        overlaps |= is_other & (r2 < pair.closest2);
        for (int axis = 0; axis < 3; axis++)
            sums[axis] += __double_as_longlong(fma(pull, apart[axis], rounder));
    });
    const uint64_t offset = 4 * uint64_t(job.lists.counts[atom]) * __double_as_longlong(rounder);
    for (int axis = 0; axis < 3; axis++)
        job.forces[3 * int64_t(atom) + axis] = double(int64_t(sums[axis] - offset)) * quantum;
    if (overlaps)
        raise_alarm(&job.alarms->overlap, job.atoms[atom].id);
}

/* In single precision a coordinate is a count of `single_length`s, modulo 2^32. That range is over
 * four cutoffs, so a difference within a list is right. It is the same for all images, since the
 * position in the box and the box's length are rounded apart. */
__device__ void narrow_site(const Job *job, int64_t item) {
    const int64_t index = item + (job->part == DC_EDGE_ATOMS ? job->count : 0);
    const dc_site site = load_site(job->sites + index);
    const double unit = job->potential.single_length;
    unsigned counts[3];
    for (int axis = 0; axis < 3; axis++) {
        const double position = site.position[axis], length = job->box.length[axis];
        const int image = (position >= length) - (position < 0);
        counts[axis] =
            unsigned(dc_quanta(position - image * length, unit) + image * dc_quanta(length, unit));
    }
    static_cast<uint4 *>(job->single_sites)[index] = {counts[0], counts[1], counts[2],
                                                      unsigned(dc_type_of(&site))};
}

/* A sum of products below 2^22, each to 2^-18, without a conversion or a 64-bit operation. */
struct SingleSum {
    static constexpr float COARSE = 0x1.8p23f, FINE = 0x1.8p5f;
    unsigned high = 0, low = 0;

    __device__ void add(float a, float b) {
        const float whole = fmaf(a, b, COARSE);
        high += __float_as_uint(whole);
        low += __float_as_uint(fmaf(a, b, COARSE - whole) + FINE);
    }

    __device__ double value(unsigned terms) const {
        return int(high - terms * __float_as_uint(COARSE)) +
               int(low - terms * __float_as_uint(FINE)) * 0x1p-18;
    }
};

__device__ __forceinline__ dc_single_pair single_pair(const dc_pair_row *row, unsigned type) {
    const float4 pair = __ldg(reinterpret_cast<const float4 *>(row->single + type));
    return {pair.x, pair.y, pair.z, pair.w};
}

template <bool MIXTURE>
__global__ void __launch_bounds__(DC_MD_THREADS) in_single(const __grid_constant__ Job job) {
    const int atom = own_atom(job);
    if (atom < 0)
        return;
    const uint4 *sites = static_cast<const uint4 *>(job.single_sites), own = sites[atom];
    const dc_pair_row *row = job.potential.rows + (MIXTURE ? own.w : 0);
    const dc_single_pair only = single_pair(row, 0);
    SingleSum sums[3];
    bool overlaps = false;
    each_entry(job.lists, sites, atom, [&](const uint4 &other, bool is_other) {
        const dc_single_pair pair = MIXTURE ? single_pair(row, other.w) : only;
        const float apart[] = {float(int(own.x - other.x)), float(int(own.y - other.y)),
                               float(int(own.z - other.z))};
        const float r2 = fmaf(apart[2], apart[2], fmaf(apart[1], apart[1], apart[0] * apart[0]));
        float inverse2;
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse2) : "f"(r2));
        inverse2 = is_other & (r2 < pair.cutoff2) ? inverse2 : 0;
        const float ratio2 = pair.sigma2 * inverse2, ratio6 = ratio2 * ratio2 * ratio2;
        const float pull = fmaf(2, ratio6, -1) * ratio6 * (pair.strength * inverse2);
        overlaps |= is_other & (r2 < pair.closest2);
        for (int axis = 0; axis < 3; axis++)
            sums[axis].add(pull, apart[axis]);
    });
    for (int axis = 0; axis < 3; axis++)
        job.forces[3 * int64_t(atom) + axis] = sums[axis].value(4 * job.lists.counts[atom]) *
                                               (DC_SINGLE_QUANTA * job.potential.force_quantum);
    if (overlaps)
        raise_alarm(&job.alarms->overlap, job.atoms[atom].id);
}

} // namespace

DC_KERNEL(md_lennard_jones) {
    const bool mixture = job->potential.types > 1;
    auto kernel = mixture ? in_double<true> : in_double<false>;
    if (job->single_sites) {
        dc_launch_items<Job, narrow_site>(device, stream, job,
                                          (job->part == DC_EDGE_ATOMS ? 0 : job->count) +
                                              (job->part == DC_INTERIOR_ATOMS ? 0 : job->ghosts));
        kernel = mixture ? in_single<true> : in_single<false>;
    }
    kernel<<<dc_md_blocks(job->count), DC_MD_THREADS, 0, dc_cuda_stream(device, stream)>>>(*job);
}

DC_KERNEL(md_formula) {
    dc_launch_compiled(device, stream, job->potential.pull.card_kernel, dc_md_blocks(job->count), 1,
                       DC_MD_THREADS, job);
}
