#include "host/learn/smo.h"

#include "host/variants.h"

DC_SIMD_DOUBLE_LOOPS(const dc_smo_loops, smo);

dc_smo_solver *dc_smo_solver_for(dc_isa isa) {
    return loops[isa]->solve;
}
