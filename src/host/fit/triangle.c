#include "host/fit/triangle.h"

#include "host/variants.h"

DC_SIMD_DOUBLE_LOOPS(const dc_triangle_loops, triangle);

const dc_triangle_loops *dc_host_triangle_loops(dc_isa isa) {
    return loops[isa];
}
