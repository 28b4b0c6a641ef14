#include "host/formula/formula.h"

#include "host/variants.h"

DC_SIMD_DOUBLE_LOOPS(dc_interpreter *const, formula);

dc_interpreter *dc_host_interpreter(dc_isa isa) {
    return *loops[isa];
}
