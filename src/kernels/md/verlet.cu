#include "kernels/items.cuh"
#include "kernels/md/lists.cuh"
#include "kernels/md/verlet.h"

static __device__ void drift(const dc_md_verlet_job *job, int64_t atom) {
    const dc_drift_outcome outcome = dc_drift_atom(job, atom);
    if (outcome.stale != DC_FRESH)
        raise_alarm(&job->alarms->stale, outcome.stale);
    if (outcome.runaway)
        raise_alarm(&job->alarms->runaway, job->atoms[atom].id);
}

DC_ITEM_KERNEL(md_kick, job->count, dc_kick_atom)
DC_ITEM_KERNEL(md_drift, job->count, drift)
