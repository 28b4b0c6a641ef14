/* An interpreter for one item at a time, with which a built-in kernel runs a user's formula. */
#pragma once

#include "base/inline.h"
#include "kernels/formula/program.h"

enum { DC_ITEM_REGISTERS = 256 };

typedef struct {
    const dc_instruction *on_host, *on_device;
    int count;
} dc_item_program;

#ifdef __CUDACC__
#define DC_OUT_OF_LINE static __host__ __device__ __noinline__
#else
#define DC_OUT_OF_LINE static inline
#endif

#define DC_ITEM_CASE(name, operands, value)                                                        \
    case DC_OP_##name:                                                                             \
        *to = dc_do_##name(a, b, c);                                                               \
        break;

/* An instruction's operands are registers here, and not instructions. */
DC_OUT_OF_LINE void dc_run_item(dc_item_program program, const double *symbols, double *results) {
#ifdef __CUDA_ARCH__
    const dc_instruction *next = program.on_device;
#else
    const dc_instruction *next = program.on_host;
#endif
    double registers[DC_ITEM_REGISTERS];
    for (const dc_instruction *end = next + program.count; next < end; next++) {
        double *to = registers + next->place;
        if (next->operation == DC_OP_CONSTANT || next->operation == DC_OP_SYMBOL) {
            *to = next->operation == DC_OP_SYMBOL ? symbols[next->index] : next->constant;
            continue;
        }
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): they were written before */
        const double a = registers[next->operand[0]], b = registers[next->operand[1]],
                     c = registers[next->operand[2]];
        switch (next->operation) {
            DC_OPERATIONS(DC_ITEM_CASE)
        default:
            results[next->index] = a;
        }
    }
}
