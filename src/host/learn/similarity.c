#include "kernels/learn/similarity.h"

enum { BATCH = 1024, THREADED = 1 << 14 };

DC_KERNEL(similarity_values) {
#pragma omp parallel for collapse(2) if (job->rows * job->columns > THREADED)
    for (int64_t row = 0; row < job->rows; row++)
        for (int64_t first = 0; first < job->columns; first += BATCH) {
            const int64_t count = dc_min(BATCH, job->columns - first);
            double *values = job->values + row * job->columns + first, squares[BATCH],
                   products[BATCH];
#pragma omp simd
            for (int64_t i = 0; i < count; i++) {
                products[i] = values[i];
                squares[i] = dc_distance2_of_product(values[i], job->row_norms[row],
                                                     job->column_norms[first + i]);
            }
            const double *columns[] = {
                [DC_SIMILARITY_D2] = squares, [DC_SIMILARITY_DOT] = products};
            dc_formula_run(&job->code, count, columns, job->code.numbers, &values);
        }
}
