#include "kernels/mesh/influence.h"

#include "kernels/mesh/assign.h"

/* Fewer columns do not pay for waking the threads. */
enum { THREADED = 512 };

DC_KERNEL(mesh_influence) {
#pragma omp parallel for if (dc_mode_columns(&job->layout) > THREADED)
    for (int tally = 0; tally < DC_MESH_TALLIES; tally++) {
        const dc_range columns = dc_split(dc_mode_columns(&job->layout), DC_MESH_TALLIES, tally);
        for (int64_t run = 0; run < dc_influence_runs(job); run++)
            for (int64_t column = columns.first; column < dc_range_end(columns); column++)
                if (job->layout.precision == DC_SINGLE)
                    dc_apply_influence(job, DC_SINGLE, run, (uint32_t)column, tally);
                else
                    dc_apply_influence(job, DC_DOUBLE, run, (uint32_t)column, tally);
    }
}
