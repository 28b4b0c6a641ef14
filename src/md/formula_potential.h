/* A pair potential that is a formula of r. */
#pragma once

#include "formula/evaluator.h"
#include "kernels/formula/item.h"

/* Starts zeroed. */
typedef struct {
    dc_graph graph;
    dc_node pull;           /* -dV/dr / r */
    dc_evaluator evaluator; /* of that, for many pairs at a time */
} dc_pair_formula;

/* The program gives V and dV/dr for one pair. All lies in the arena. Not collective. */
dc_status dc_pair_formula_parse(dc_pair_formula *formula, const char *text, dc_arena *arena,
                                dc_item_program *program, dc_error *error);

/* Makes the evaluator, for a job that has its device and will meet about so many pairs. On a card,
 * it has a `card` unless the formula could not be compiled. */
dc_status dc_pair_formula_prepare(dc_pair_formula *formula, dc_job *job, double pairs, bool single);
