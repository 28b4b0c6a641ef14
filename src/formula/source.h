/* A program as C or CUDA. It is made of numbers and of the operations' names, and never of a user's
 * text.
 */
#pragma once

#include "kernels/formula/program.h"

#include <stdio.h>

#define DC_FORMULA_SYMBOL "dc_formula"

/* Writes a file that defines that symbol as a dc_formula_function. */
void dc_write_source(FILE *file, const dc_program *program);

/* The quick kinds save time on quotients, roots and exponentials, at the cost of a rounding or two.
 * They leave those alone that a comparison or a rounding depends on. */
typedef enum { DC_STRICT_DOUBLE, DC_QUICK_DOUBLE, DC_QUICK_SINGLE } dc_arithmetic;

/* Beyond so many instructions, a compiler's time and memory grow much faster than the formula. */
enum { DC_MOST_COMPILED = 2000 };

/* Writes the struct dc_card_formula. It is made from the code's `known`, and called with a function
 * that gives the value at a place, and with room for the results. `varies` is for each instruction.
 */
void dc_write_card_source(FILE *file, const dc_formula_code *code, const bool *varies,
                          dc_arithmetic arithmetic);
