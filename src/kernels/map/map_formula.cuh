/* Compiled at run time, after a dc_card_formula. */
#include "kernels/map/map.h"

extern "C" __global__ void __launch_bounds__(DC_MAP_THREADS)
    dc_kernel(const __grid_constant__ dc_map_job job) {
    const dc_card_formula formula(job.code.known);
    const int64_t first = int64_t(blockIdx.x) * DC_MAP_THREADS * DC_MAP_ITEMS + threadIdx.x;
    /* All loads go out before any arithmetic waits for one. */
    double values[DC_MAP_ITEMS][DC_OPERANDS + 1];
#pragma unroll
    for (int item = 0; item < DC_MAP_ITEMS; item++)
#pragma unroll
        for (int operand = 0; operand < DC_OPERANDS; operand++)
            values[item][operand] = __ldg(job.operands + operand * job.count +
                                          dc_min(first + item * DC_MAP_THREADS, job.count - 1));
#pragma unroll
    for (int item = 0; item < DC_MAP_ITEMS; item++)
        if (const int64_t place = first + item * DC_MAP_THREADS; place < job.count)
            formula([&](int operand) { return values[item][operand]; }, job.results + place);
}
