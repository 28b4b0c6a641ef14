/* Each thread makes tiles of products that fit its cache, and scans them there. */
#include "host/learn/nearest.h"

#include "host/blas.h"
#include "host/variants.h"

DC_SIMD_DOUBLE_LOOPS(const dc_nearest_loops, nearest);

enum { TILE_HEIGHT = 128, TILE_WIDTH = 512 };

DC_KERNEL(nearest_round) {
    const int64_t width = dc_padded(job->columns), rows = dc_padded(job->x.rows.count);
#pragma omp parallel for if (rows * width > 1 << 16)
    for (int64_t row = 0; row < rows; row++) {
        double norm = 0;
        for (int64_t column = 0; column < width; column++) {
            const float value = job->x.rounded[row * width + column] =
                dc_nearest_rounded(job, row, column);
            norm += (double)value * value;
        }
        job->x.norms[row] = (float)norm;
    }
}

DC_KERNEL(nearest_meet) {
    const dc_blas *blas = device->blas;
    const int64_t depth = dc_padded(job->columns);
    int64_t measured = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : measured) if (job->x.rows.count > TILE_HEIGHT)
    for (int64_t top = 0; top < job->x.rows.count; top += TILE_HEIGHT) {
        _Alignas(64) float products[TILE_HEIGHT * TILE_WIDTH];
        const int64_t height = dc_min(TILE_HEIGHT, job->x.rows.count - top);
        for (int64_t i = 0; job->fresh && i < height * job->neighbours; i++)
            job->lists[top * job->neighbours + i] = (dc_neighbour){INFINITY, -1};
        for (int64_t left = 0; left < job->y.rows.count; left += TILE_WIDTH) {
            const int64_t width = dc_min(TILE_WIDTH, job->y.rows.count - left);
            blas->multiply(&(dc_array_job){DC_SINGLE, height, width, job->x.rounded + top * depth,
                                           job->y.rounded + left * depth, products, .depth = depth,
                                           .b_transposed = true},
                           (dc_range){0, height}, (dc_range){0, width});
            for (int64_t i = 0; i < height; i++)
                measured += loops[device->isa]->scan(job, top + i, (dc_range){left, width},
                                                     products + i * width);
        }
    }
    *job->measured += measured;
}
