#include "kernels/md/measure.h"

#include "host/md/loops.h"

/* It first drops the pairs in the skin without a branch, which would often be mispredicted. */
static bool measure_atom(dc_md_measure_job job, int64_t atom, int64_t *histogram) {
    enum { BATCH = 128 };
    const dc_site *site = &job.pairs.sites[atom];
    dc_share_sums sums = {0};
    bool sound = true;
    for (int entry = 0; entry < job.pairs.lists.counts[atom];) {
        double r2[BATCH], apart[3];
        const dc_site *near[BATCH];
        int64_t count = 0;
        for (; entry < job.pairs.lists.counts[atom] && count < BATCH; entry++) {
            near[count] = dc_neighbour(&job.pairs, atom, entry);
            r2[count] = dc_separation(site, near[count], apart);
            count += r2[count] < job.longest_cutoff2;
        }
        for (int64_t i = 0; i < count; i++)
            /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): all below the count are set */
            sound &= dc_measure_pair(&job.pairs.potential, site, near[i], r2[i], &sums);
        for (int64_t i = 0; i < count; i++)
            histogram[dc_rdf_bin(&job, r2[i])]++;
    }
    job.shares[atom] = dc_share_of(&sums, job.pairs.potential.energy_unit);
    return sound;
}

static void add_shares(const dc_md_measure_job *job) {
    for (int64_t atom = 0; atom < job->pairs.count; atom++) {
        double terms[DC_MD_SUMS];
        job->sums->fastest2 = fmax(job->sums->fastest2, dc_terms_of_atom(job, atom, terms));
        for (int sum = 0; sum < DC_MD_SUMS; sum++)
            dc_sum_deposit(&job->sums->exact[sum], terms[sum]);
    }
}

DC_KERNEL(md_measure) {
    int64_t overlap = job->pairs.alarms->overlap, histogram[DC_RDF_BINS + 1] = {0};
    // clang-format off
#pragma omp parallel for schedule(dynamic, DC_MD_CHUNK) if (job->pairs.count > DC_MD_CHUNK) \
    reduction(max : overlap) reduction(+ : histogram)
    // clang-format on
    for (int64_t atom = 0; atom < job->pairs.count; atom++)
        if (!measure_atom(*job, atom, histogram))
            overlap = dc_max(overlap, job->pairs.atoms[atom].id);
    job->pairs.alarms->overlap = overlap;
    for (int bin = 0; bin < DC_RDF_BINS; bin++)
        job->sums->histogram[bin] += histogram[bin];
    add_shares(job);
}
