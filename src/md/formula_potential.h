/* A pair potential that is a formula of r. */
#pragma once

#include "base/arena.h"
#include "kernels/formula/item.h"

/* The program gives V and dV/dr, and lies in the arena. Not collective. */
dc_status dc_pair_formula_compile(const char *text, dc_arena *arena, dc_item_program *program,
                                  dc_error *error);
