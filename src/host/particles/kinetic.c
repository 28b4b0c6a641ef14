#include "kernels/particles/kinetic.h"

#include "base/passes.h"

DC_KERNEL(kinetic_parts) {
    const int64_t parts = dc_kinetic_parts(job);
#pragma omp parallel for if (job->count > DC_THREADED_ITEMS)
    for (int64_t part = 0; part < parts; part++)
        dc_kinetic_part(job, part);
}
