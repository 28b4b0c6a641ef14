#include "host/pairs/pairs.h"

#include "host/variants.h"

DC_SIMD_DOUBLE_LOOPS(const dc_pair_loops, pairs);

const dc_pair_loops *dc_host_pair_loops(dc_isa isa) {
    return loops[isa];
}
