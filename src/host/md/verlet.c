#include "kernels/md/verlet.h"

#include "base/passes.h"
#include "base/sizes.h"

DC_KERNEL(md_kick) {
#pragma omp parallel for if (job->count > DC_THREADED_ITEMS)
    for (int64_t atom = 0; atom < job->count; atom++)
        dc_kick_atom(job, atom);
}

DC_KERNEL(md_drift) {
    const dc_md_verlet_job copy = *job; /* which no store can change */
    int64_t stale = job->alarms->stale, runaway = job->alarms->runaway;
#pragma omp parallel for firstprivate(copy)                                                        \
    reduction(max                                                                                  \
              : stale, runaway) if (job->count > DC_THREADED_ITEMS / 8)
    for (int64_t atom = 0; atom < copy.count; atom++) {
        const dc_drift_outcome outcome = dc_drift_atom(&copy, atom);
        stale = dc_max(stale, outcome.stale);
        if (outcome.runaway)
            runaway = dc_max(runaway, copy.atoms[atom].id);
    }
    job->alarms->stale = stale;
    job->alarms->runaway = runaway;
}
