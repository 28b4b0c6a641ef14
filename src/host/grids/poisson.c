#include "host/grids/poisson.h"

#include "host/variants.h"

/* A tile's rows stay in the cache from one plane to the next. Less work than PARALLEL_CELLS does
 * not pay for waking the threads. */
enum { TILE_PLANES = 16, TILE_ROWS = 16, PARALLEL_CELLS = 16384 };

DC_SIMD_DOUBLE_LOOPS(const dc_poisson_loops, poisson);

static void merge(dc_poisson_tally *into, dc_poisson_tally *own) {
    dc_sum_carry(&own->sum);
#pragma omp critical
    {
        for (int digit = 0; digit < DC_SUM_DIGITS; digit++)
            into->sum.digit[digit] += own->sum.digit[digit];
        into->sum.nans +=
            own->sum.nans + own->sum.positive_infinities + own->sum.negative_infinities;
        into->largest = own->largest > into->largest ? own->largest : into->largest;
    }
}

DC_KERNEL(poisson_multigrid) {
    const dc_range *axis = job->region.axis;
    const int64_t along = dc_ceil_div(axis[0].count, TILE_PLANES),
                  up = dc_ceil_div(axis[1].count, TILE_ROWS),
                  across = dc_ceil_div(axis[2].count, DC_SLICE_TERMS);
#pragma omp parallel if (dc_brick_size(job->region) > PARALLEL_CELLS)
    {
        dc_poisson_tally own = {0};
#pragma omp for nowait
        for (int64_t tile = 0; tile < along * up * across; tile++)
            loops[device->isa]->run_tile(
                job,
                (dc_brick){{dc_split_range(axis[0], along, tile / (up * across)),
                            dc_split_range(axis[1], up, tile / across % up),
                            dc_split_range(axis[2], across, tile % across)}},
                &own);
        if (job->tally)
            merge(job->tally, &own);
    }
}
