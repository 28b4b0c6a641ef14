#include "kernels/items.cuh"
#include "kernels/learn/similarity.h"

namespace {

__device__ void convert(const dc_similarity_job *job, int64_t i) {
    double symbols[DC_SIMILARITY_SYMBOLS];
    symbols[DC_SIMILARITY_DOT] = job->values[i];
    symbols[DC_SIMILARITY_D2] = dc_distance2_of_product(
        job->values[i], job->row_norms[i / job->columns], job->column_norms[i % job->columns]);
    dc_run_item(job->program, symbols, job->values + i);
}

} // namespace

DC_ITEM_KERNEL(similarity_values, job->rows * job->columns, convert)
