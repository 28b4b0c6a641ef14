/* A file NAME_simd.c is compiled for each instruction set and precision, and defines DC_SIMD_TABLE.
 * A file NAME_simd_double.c is compiled in double only. These macros gather what they define. */
#pragma once

#include "device/backend.h"

#ifdef __x86_64__
#define DC_EACH_ISA(X, type, name)                                                                 \
    X(type, name##_portable) X(type, name##_avx2) X(type, name##_avx512)
#else
#define DC_EACH_ISA(X, type, name) X(type, name##_portable)
#endif

#define DC_DECLARE_BOTH(type, name) extern type name##_single, name##_double;
#define DC_LIST_BOTH(type, name) {&name##_single, &name##_double},
#define DC_DECLARE_DOUBLE(type, name) extern type name##_double;
#define DC_LIST_DOUBLE(type, name) &name##_double,

/* Defines loops[isa][precision]. */
#define DC_SIMD_LOOPS(type, name)                                                                  \
    DC_EACH_ISA(DC_DECLARE_BOTH, type, dc_##name)                                                  \
    static __typeof__(type) *const loops[DC_ISAS][2] = {DC_EACH_ISA(DC_LIST_BOTH, type, dc_##name)}

/* Defines loops[isa]. */
#define DC_SIMD_DOUBLE_LOOPS(type, name)                                                           \
    DC_EACH_ISA(DC_DECLARE_DOUBLE, type, dc_##name)                                                \
    static __typeof__(type) *const loops[DC_ISAS] = {DC_EACH_ISA(DC_LIST_DOUBLE, type, dc_##name)}
