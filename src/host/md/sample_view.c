#include "kernels/md/sample_view.h"

#include "base/passes.h"

DC_KERNEL(md_pick) {
#pragma omp parallel for if (job->count > DC_THREADED_ITEMS)
    for (int64_t atom = 0; atom < job->count; atom++)
        dc_pick_atom(job, atom);
}
