/* A program as C. It is made of numbers and of the operations' names, and never of a user's text.
 */
#pragma once

#include "kernels/formula/program.h"

#include <stdio.h>

#define DC_FORMULA_SYMBOL "dc_formula"

/* Writes a file that defines that symbol as a dc_formula_function. */
void dc_write_source(FILE *file, const dc_program *program);
