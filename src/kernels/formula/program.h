/* A formula as a straight list of instructions, and the function that it becomes. */
#pragma once

#include "kernels/formula/operations.h"

#include <stdbool.h>
#include <stdint.h>

#define DC_NAME_OPERATION(name, operands, value) DC_OP_##name,

typedef enum {
    DC_OPERATIONS(DC_NAME_OPERATION) DC_OP_CONSTANT,
    DC_OP_SYMBOL,
    DC_OP_STORE /* its operand is a result */
} dc_operation;

enum { DC_MOST_SYMBOLS = 1024 };

/* The interpreter keeps so many values on its stack. */
enum { DC_MOST_REGISTERS = 8192 };

typedef struct {
    dc_operation operation;
    int operand[3]; /* earlier instructions; those that it does not need repeat the first */
    int index;      /* of a symbol, or of a result */
    int place;      /* the interpreter's register for its value */
    bool varies;    /* from one item to the next */
    double constant;
} dc_instruction;

typedef struct {
    dc_instruction *instructions;
    int count, registers;
} dc_program;

/* Works out each result for `count` items. A symbol's values are columns[symbol] if it varies, and
 * else numbers[symbol]. No result may overlap a column. */
typedef void dc_formula_function(int64_t count, const double *const *columns, const double *numbers,
                                 double *const *results);

/* As a dc_formula_function. */
typedef void dc_interpreter(const dc_program *program, int64_t count, const double *const *columns,
                            const double *numbers, double *const *results);

/* A formula in the forms in which kernels run it. All but `known` lies in the host's memory. */
typedef struct {
    dc_program program;
    int symbols;
    const int *places;     /* where a kernel finds each symbol's values; -1 for a number */
    const double *numbers; /* of each symbol */
    dc_interpreter *interpret;
    dc_formula_function *compiled; /* or NULL */
    void *card_kernel;             /* or NULL */
    double *known;                 /* for that: the value of each instruction that does not vary */
} dc_formula_code;

#ifndef __CUDACC__
/* As a dc_formula_function. It is thread-safe. */
static inline void dc_formula_run(const dc_formula_code *code, int64_t count,
                                  const double *const *columns, const double *numbers,
                                  double *const *results) {
    if (code->compiled)
        code->compiled(count, columns, numbers, results);
    else
        code->interpret(&code->program, count, columns, numbers, results);
}
#endif
