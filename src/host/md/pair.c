#include "host/md/loops.h"
#include "host/variants.h"

/* The atoms that a thread takes at a time. */
enum { CHUNK = 256 };

static void find_forces(const dc_md_pair_job *job, dc_force_loop loop) {
    int64_t overlap = job->alarms->overlap;
#pragma omp parallel for schedule(dynamic) reduction(max : overlap) if (job->count > CHUNK)
    for (int64_t first = 0; first < job->count; first += CHUNK)
        overlap = dc_max(overlap, loop(job, (dc_range){first, dc_min(CHUNK, job->count - first)}));
    job->alarms->overlap = overlap;
}

DC_KERNEL(md_lennard_jones) {
    DC_SIMD_DOUBLE_LOOPS(dc_force_loop, lennard_jones);
    find_forces(job, *loops[device->isa]);
}

DC_KERNEL(md_formula) {
    DC_SIMD_DOUBLE_LOOPS(dc_force_loop, formula_force);
    find_forces(job, *loops[device->isa]);
}

/* It first drops the pairs in the skin without a branch, which would often be mispredicted. */
static bool measure_atom(dc_md_pair_job job, int64_t atom, int64_t *histogram) {
    enum { BATCH = 128 };
    const dc_site *site = &job.sites[atom];
    dc_share_sums sums = {0};
    bool sound = true;
    for (int entry = 0; entry < job.lists.counts[atom];) {
        double r2[BATCH], apart[3];
        int64_t type[BATCH], count = 0;
        for (; entry < job.lists.counts[atom] && count < BATCH; entry++) {
            const dc_site *other = dc_neighbour(&job, atom, entry);
            r2[count] = dc_separation(site, other, apart);
            type[count] = other->type;
            count += r2[count] < job.longest_cutoff2;
        }
        for (int64_t i = 0; i < count; i++)
            /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): all below the count are set */
            sound &= dc_measure_pair(&job, site->type, type[i], r2[i], &sums, histogram);
    }
    job.shares[atom] = dc_share_of(&sums, job.potential.energy_unit);
    return sound;
}

DC_KERNEL(md_measure) {
    int64_t overlap = job->alarms->overlap, histogram[DC_RDF_BINS] = {0};
#pragma omp parallel for schedule(dynamic, CHUNK) reduction(max : overlap) reduction(+ : histogram) if (job->count > CHUNK)
    for (int64_t atom = 0; atom < job->count; atom++)
        if (!measure_atom(*job, atom, histogram))
            overlap = dc_max(overlap, job->atoms[atom].id);
    job->alarms->overlap = overlap;
    for (int bin = 0; bin < DC_RDF_BINS; bin++)
        job->histogram[bin] += histogram[bin];
}
