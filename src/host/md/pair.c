#include "host/md/loops.h"
#include "host/variants.h"

DC_SIMD_DOUBLE_LOOPS(dc_force_loop, lennard_jones);

/* The atoms that a thread takes at a time. */
enum { CHUNK = 256 };

DC_KERNEL(md_lennard_jones) {
    int64_t overlap = job->alarms->overlap;
#pragma omp parallel for schedule(dynamic) reduction(max : overlap) if (job->count > 2 * CHUNK)
    for (int64_t first = 0; first < job->count; first += CHUNK)
        overlap = dc_max(overlap, (*loops[device->isa])(
                                      job, (dc_range){first, dc_min(CHUNK, job->count - first)}));
    job->alarms->overlap = overlap;
}

DC_KERNEL(md_formula) {
    int64_t overlap = job->alarms->overlap;
#pragma omp parallel for schedule(dynamic, CHUNK) reduction(max : overlap) if (job->count > CHUNK)
    for (int64_t atom = 0; atom < job->count; atom++)
        if (dc_is_in_part(job, atom) && !dc_formula_force(job, atom))
            overlap = dc_max(overlap, job->atoms[atom].id);
    job->alarms->overlap = overlap;
}

DC_KERNEL(md_measure) {
    int64_t overlap = job->alarms->overlap, histogram[DC_RDF_BINS] = {0};
#pragma omp parallel for schedule(dynamic, CHUNK) reduction(max : overlap) reduction(+ : histogram) if (job->count > CHUNK)
    for (int64_t atom = 0; atom < job->count; atom++)
        if (!dc_measure_atom(job, atom, histogram))
            overlap = dc_max(overlap, job->atoms[atom].id);
    job->alarms->overlap = overlap;
    for (int bin = 0; bin < DC_RDF_BINS; bin++)
        job->histogram[bin] += histogram[bin];
}
