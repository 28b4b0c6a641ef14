#include "kernels/launch.h"
#include "kernels/md/lists.cuh"
#include "kernels/md/measure.h"
#include "kernels/warp.cuh"

namespace {

using Job = dc_md_measure_job;

/* Only a formula needs the interpreter, whose registers take much of a card's memory. */
template <bool FORMULA>
__global__ void __launch_bounds__(DC_MD_THREADS) share_out(const __grid_constant__ Job job) {
    __shared__ unsigned histogram[DC_RDF_BINS + 1];
    for (int bin = threadIdx.x; bin <= DC_RDF_BINS; bin += DC_MD_THREADS)
        histogram[bin] = 0;
    __syncthreads();
    if (const int atom = own_atom(job.pairs); atom >= 0) {
        dc_pair_potential potential = job.pairs.potential;
        potential.formula.count = FORMULA ? potential.formula.count : 0;
        const dc_site own = load_site(job.pairs.sites + atom);
        dc_share_sums sums = {};
        bool sound = true;
        each_neighbour(job.pairs, own, atom, job.longest_cutoff2,
                       [&](const dc_site &other, const double *, double r2) {
                           atomicAdd(&histogram[dc_rdf_bin(&job, r2)], 1);
                           sound &= dc_measure_pair(&potential, &own, &other, r2, &sums);
                       });
        job.shares[atom] = dc_share_of(&sums, potential.energy_unit);
        if (!sound)
            raise_alarm(&job.pairs.alarms->overlap, job.pairs.atoms[atom].id);
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < DC_RDF_BINS; bin += DC_MD_THREADS)
        dc_word_add(&job.sums->histogram[bin], histogram[bin]);
}

/* A warp first adds up those of its terms that have the same digits, which most do. */
__device__ void deposit_together(dc_exact_sum *sum, double term) {
    if (!isfinite(term))
        dc_sum_deposit(sum, term);
    const dc_unpacked parts = dc_unpack(isfinite(term) ? term : 0);
    const int digit = parts.place / 32, shift = parts.place % 32;
    const uint64_t upper = parts.mantissa >> (32 - shift);
    const int64_t pieces[] = {uint32_t(parts.mantissa << shift), uint32_t(upper),
                              int64_t(upper >> 32)};
    for (unsigned left = __ballot_sync(~0U, parts.mantissa != 0); left;) {
        const int chosen = __shfl_sync(~0U, digit, __ffs(left) - 1);
        left &= __ballot_sync(~0U, digit != chosen);
        for (int i = 0; i < 3; i++) {
            const int64_t total = warp_sum(digit != chosen  ? 0
                                           : parts.negative ? -pieces[i]
                                                            : pieces[i]);
            if (threadIdx.x % 32 == 0)
                dc_word_add(&sum->digit[chosen + i], total);
        }
    }
}

__global__ void __launch_bounds__(DC_MD_THREADS) add_shares(const __grid_constant__ Job job) {
    const int atom = own_atom(job.pairs);
    double terms[DC_MD_SUMS] = {};
    /* The bits of numbers from 0 up are in their order. */
    if (atom >= 0)
        raise_alarm(reinterpret_cast<int64_t *>(&job.sums->fastest2),
                    __double_as_longlong(fmax(0.0, dc_terms_of_atom(&job, atom, terms))));
#pragma unroll
    for (int sum = 0; sum < DC_MD_SUMS; sum++)
        deposit_together(&job.sums->exact[sum], terms[sum]);
}

} // namespace

DC_KERNEL(md_measure) {
    const cudaStream_t queue = dc_cuda_stream(device, stream);
    const unsigned blocks = dc_md_blocks(job->pairs.count);
    const auto kernel = job->pairs.potential.formula.count ? share_out<true> : share_out<false>;
    kernel<<<blocks, DC_MD_THREADS, 0, queue>>>(*job);
    add_shares<<<blocks, DC_MD_THREADS, 0, queue>>>(*job);
}
