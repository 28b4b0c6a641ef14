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

/* A table in memory is cut into tiles of so many rows. */
enum { DC_TILE_ROWS = 256 };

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
