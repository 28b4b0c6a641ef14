#include "formula/source.h"

#include "base/bits.h"
#include "formula/graph.h"

#include <inttypes.h>

/* The text of kernels/formula/operations.h, which CMake turns into a list of bytes. */
static const unsigned char operations[] = {
#include "formula_operations.inc"
};

#define NAME_OF(name, operands, value) #name,

static void write_operation(FILE *file, const dc_instruction *next) {
    static const char *const names[] = {DC_OPERATIONS(NAME_OF)};
    const int *from = next->operand;
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): every operation has its name
    fprintf(file, "dc_do_%s(v%d, v%d, v%d);\n", names[next->operation], from[0], from[1], from[2]);
}

static void write_instruction(FILE *file, const dc_instruction *next, int at) {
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
        write_operation(file, next);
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

/* As a power of two. A factor that does not vary joins log2(e), outside the kernel's loops. */
static void write_quick_exp(FILE *file, const dc_program *program, const bool *varies, int of) {
    const dc_instruction *inner = &program->instructions[of];
    const bool product = inner->operation == DC_OP_MULTIPLY;
    const int side = product && !varies[inner->operand[0]];
    if ((product || inner->operation == DC_OP_DIVIDE) && !varies[inner->operand[!side]])
        fprintf(file, "dc_quick_exp2(v%d * (%af %c v%d));\n", inner->operand[side], M_LOG2E,
                product ? '*' : '/', inner->operand[!side]);
    else
        fprintf(file, "dc_quick_exp2(v%d * %af);\n", of, M_LOG2E);
}

static void write_for_card(FILE *file, const dc_formula_code *code, const bool *varies,
                           dc_arithmetic arithmetic, int at) {
    const dc_instruction *next = &code->program.instructions[at];
    const int *from = next->operand;
    if (next->operation == DC_OP_STORE) {
        fprintf(file, "results[%d] = v%d;\n", next->index, *from);
        return;
    }
    const bool single = arithmetic == DC_QUICK_SINGLE, quick = arithmetic != DC_STRICT_DOUBLE;
    fprintf(file, "const dc_number v%d = ", at);
    if (next->operation == DC_OP_SYMBOL)
        fprintf(file, "at(%d);\n", code->places[next->index]);
    else if (single && next->operation == DC_OP_EXP)
        write_quick_exp(file, &code->program, varies, *from);
    else if (single && next->operation == DC_OP_DIVIDE)
        fprintf(file, "v%d * dc_quick_inverse(v%d);\n", from[0], from[1]);
    else if (single && next->operation == DC_OP_SQRT)
        fprintf(file, "dc_quick_sqrt(v%d);\n", *from);
    else if (quick && next->operation == DC_OP_EXP)
        fprintf(file, "dc_quick_exp(v%d);\n", *from);
    else if (quick && next->operation == DC_OP_DIVIDE && !varies[from[1]])
        fprintf(file, "v%d * v%d_inverse;\n", from[0], from[1]);
    else
        write_operation(file, next);
}

/* Marks the instructions that a jump of the formula depends on. */
static void find_decisive(const dc_program *program, bool *decisive) {
    for (int at = program->count - 1; at >= 0; at--) {
        const dc_instruction *next = &program->instructions[at];
        const dc_operation operation = next->operation;
        const bool jumps = operation == DC_OP_LESS || operation == DC_OP_AT_MOST ||
                           operation == DC_OP_EQUAL || operation == DC_OP_FLOOR ||
                           operation == DC_OP_ROUND || operation == DC_OP_SIGN ||
                           operation == DC_OP_MODULO;
        for (int i = 0; i < dc_operand_count(operation); i++)
            decisive[next->operand[i]] |= decisive[at] || jumps || (operation == DC_OP_WHERE && !i);
    }
}

void dc_write_card_source(FILE *file, const dc_formula_code *code, const bool *varies,
                          dc_arithmetic arithmetic) {
    const dc_program *program = &code->program;
    bool decisive[DC_MOST_COMPILED] = {0};
    find_decisive(program, decisive);
    fputs("#include \"kernels/formula/operations.h\"\n"
          "struct dc_card_formula {\nconst double *known;\n",
          file);
    for (int at = 0; at < program->count; at++)
        if (program->instructions[at].operation == DC_OP_CONSTANT)
            fprintf(file, "const dc_number v%d = __longlong_as_double(0x%" PRIx64 "ULL);\n", at,
                    dc_bits_of(program->instructions[at].constant));
        else if (!varies[at])
            fprintf(file, "const dc_number v%d = __ldg(known + %d);\n", at, at);
    for (int at = 0; at < program->count && arithmetic == DC_QUICK_DOUBLE; at++)
        if (!varies[at])
            fprintf(file, "const double v%d_inverse = 1 / v%d;\n", at, at);
    fputs(
        "__forceinline__ dc_card_formula(const double *known) : known(known) {}\n"
        "template <class At> __forceinline__ void operator()(At at, dc_number *results) const {\n",
        file);
    for (int at = 0; at < program->count; at++)
        if (varies[at])
            write_for_card(file, code, varies, decisive[at] ? DC_STRICT_DOUBLE : arithmetic, at);
    fputs("}\n};\n", file);
}
