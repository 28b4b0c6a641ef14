#include "kernels/mesh/spectrum.h"

DC_KERNEL(spectrum_interlace) {
#pragma omp parallel for
    for (int64_t item = 0; item < dc_mesh_modes(&job->layout); item++)
        dc_interlace_mode(job, item);
}

DC_KERNEL(spectrum_bins) {
#pragma omp parallel for schedule(dynamic, 64)
    for (int64_t item = 0; item < job->layout.y.count * job->bins; item++)
        dc_sum_ring(job, item);
}
