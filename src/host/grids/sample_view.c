#include "kernels/grids/sample_view.h"

#include "base/passes.h"

DC_KERNEL(view_bin) {
    const int64_t bins = dc_bin_count(job);
#pragma omp parallel for if (bins > DC_THREADED_ITEMS)
    for (int64_t bin = 0; bin < bins; bin++)
        dc_bin_cells(job, bin);
}
