/* Runs each instruction over a block of items, so that choosing it costs little. */
#include "base/sizes.h"
#include "host/formula/formula.h"

#include <string.h>

enum { LARGEST_BLOCK = 256, LANES = 8 };

#define LOOP_OF(name, operands, value)                                                             \
    case DC_OP_##name:                                                                             \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++) to[i] =                            \
            dc_do_##name(a[i], b[i], c[i]);                                                        \
        break;

static void operate(dc_operation operation, int64_t count, const double *a, const double *b,
                    const double *c, double *to) {
    switch (operation) {
        DC_OPERATIONS(LOOP_OF) // NOLINT(bugprone-branch-clone): it cannot see into the loops
    default:
        break;
    }
}

typedef struct {
    const dc_instruction *instructions;
    const double *const *columns;
    double *registers;
    int64_t width; /* of a register */
    dc_range items;
} block;

static const double *values_of(const block *block, int instruction) {
    const dc_instruction *source = &block->instructions[instruction];
    return source->operation == DC_OP_SYMBOL && source->varies
               ? block->columns[source->index] + block->items.first
               : block->registers + source->place * block->width;
}

static void execute(const block *block, const dc_instruction *next, const double *numbers,
                    double *const *results) {
    const int64_t count = block->items.count;
    double *to = block->registers + next->place * block->width, uniform = next->constant;
    if (next->operation == DC_OP_STORE) {
        memcpy(results[next->index] + block->items.first, values_of(block, *next->operand),
               (size_t)count * sizeof *to);
        return;
    }
    if (next->operation < DC_OP_CONSTANT)
        operate(next->operation, next->varies ? count : 1, values_of(block, next->operand[0]),
                values_of(block, next->operand[1]), values_of(block, next->operand[2]),
                next->varies ? to : &uniform);
    if (next->varies)
        return;
    if (next->operation == DC_OP_SYMBOL)
        uniform = numbers[next->index];
    for (int64_t i = 0; i < count; i++)
        to[i] = uniform;
}

static void interpret(const dc_program *program, int64_t count, const double *const *columns,
                      const double *numbers, double *const *results) {
    _Alignas(64) double registers[DC_MOST_REGISTERS];
    int64_t width = dc_min(LARGEST_BLOCK, DC_MOST_REGISTERS / dc_max(1, program->registers));
    width -= width > LANES ? width % LANES : 0;
    for (int64_t first = 0; first < count; first += width) {
        const block block = {program->instructions,
                             columns,
                             registers,
                             width,
                             {first, dc_min(width, count - first)}};
        for (int i = 0; i < program->count; i++)
            execute(&block, &program->instructions[i], numbers, results);
    }
}

dc_interpreter *const DC_SIMD_TABLE = interpret;
