#include "formula/source.h"

#include "base/bits.h"

#include <inttypes.h>

/* The text of kernels/formula/operations.h, which CMake turns into a list of bytes. */
static const unsigned char operations[] = {
#include "formula_operations.inc"
};

#define NAME_OF(name, operands, value) #name,

static void write_instruction(FILE *file, const dc_instruction *next, int at) {
    static const char *const names[] = {DC_OPERATIONS(NAME_OF)};
    const int *from = next->operand;
    if (next->operation == DC_OP_STORE) {
        fprintf(file, "result%d[i] = v%d;\n", next->index, *from);
        return;
    }
    fprintf(file, "const double v%d = ", at);
    if (next->operation == DC_OP_CONSTANT)
        fprintf(file, "(dc_word_of_real){.bits = 0x%" PRIx64 "ULL}.real;\n",
                dc_bits_of(next->constant));
    else if (next->operation == DC_OP_SYMBOL)
        fprintf(file, next->varies ? "column%d[i];\n" : "numbers[%d];\n", next->index);
    else
        fprintf(file, "dc_do_%s(v%d, v%d, v%d);\n", names[next->operation], from[0], from[1],
                from[2]);
}

void dc_write_source(FILE *file, const dc_program *program) {
    fwrite(operations, 1, sizeof operations, file);
    fputs("void " DC_FORMULA_SYMBOL "(__INT64_TYPE__ count, const double *const *columns,\n"
          "const double *numbers, double *const *results) {\n",
          file);
    for (int at = 0; at < program->count; at++) {
        const dc_instruction *next = &program->instructions[at];
        if (!next->varies)
            write_instruction(file, next, at);
        else if (next->operation == DC_OP_SYMBOL)
            fprintf(file, "const double *column%d = columns[%d];\n", next->index, next->index);
        else if (next->operation == DC_OP_STORE)
            fprintf(file, "double *result%d = results[%d];\n", next->index, next->index);
    }
    fputs("#pragma omp simd\nfor (__INT64_TYPE__ i = 0; i < count; i++) {\n", file);
    for (int at = 0; at < program->count; at++)
        if (program->instructions[at].varies)
            write_instruction(file, &program->instructions[at], at);
    fputs("}\n}\n", file);
}
