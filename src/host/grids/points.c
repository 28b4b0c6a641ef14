#include "kernels/grids/points.h"

enum { PARALLEL_RECEIVERS = 4096 };

DC_KERNEL(grid_sample) {
#pragma omp parallel for if (job->count > PARALLEL_RECEIVERS)
    for (int64_t receiver = 0; receiver < job->count; receiver++)
        dc_sample_receiver(job, receiver);
}

DC_KERNEL(grid_inject) {
    for (int64_t item = 0; item < dc_inject_items(job); item++)
        dc_inject_item(job, item);
}
