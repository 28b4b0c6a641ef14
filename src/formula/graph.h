/* Expressions as a graph, in which equal subexpressions are one node. Nothing here is collective.
 */
#pragma once

#include "base/arena.h"
#include "base/sizes.h"
#include "kernels/formula/program.h"

enum { DC_MOST_NODES = 1 << 16, DC_MOST_OFFSETS = 8 };

/* A node's operands come before it. */
typedef int dc_node;

/* Every graph begins with these constants. */
enum { DC_ZERO, DC_ONE };

/* A name that the formula does not define, or one neighbour of it, as in a[-1,0]. */
typedef struct {
    const char *name;
    int axes; /* 0 without brackets */
    int64_t offset[DC_MOST_OFFSETS];
    unsigned new_axes; /* a bit for each None between the brackets, as in a[:,None] */
    const char *text;  /* the formula where it first stands, */
    int64_t place;     /* and the byte in that */
    dc_node node;

    /* See formula/names.h. */
    bool open, varies;
} dc_symbol;

typedef struct {
    dc_operation operation;
    dc_node operand[3]; /* as in an instruction; a symbol has its index here */
    double constant;
} dc_term;

/* From a statement such as r = 2*x; */
typedef struct dc_definition {
    const char *name;
    dc_node node;
    const struct dc_definition *earlier;
} dc_definition;

/* After an error every new node is DC_ZERO, so that callers need check only once. */
typedef struct {
    dc_term *terms;
    int count;
    dc_symbol *symbols;
    int symbol_count;
    double *numbers;                  /* the value of each symbol that does not vary */
    int *places;                      /* where a kernel finds each of the others; else -1 */
    const dc_definition *definitions; /* the latest, or NULL */
    dc_node *slots;                   /* a hash table of the nodes, plus 1 */
    dc_arena *arena;
    dc_error *error;
} dc_graph;

dc_status dc_graph_create(dc_graph *graph, dc_arena *arena, dc_error *error);

int dc_operand_count(dc_operation operation);
double dc_operate(dc_operation operation, double a, double b, double c);

dc_node dc_constant(dc_graph *graph, double value);
dc_node dc_symbol_node(dc_graph *graph, dc_symbol symbol);

/* It works constants out at once, and turns small powers into products. */
dc_node dc_apply(dc_graph *graph, dc_operation operation, const dc_node *operands);
#define DC_APPLY(graph, name, ...) dc_apply(graph, DC_OP_##name, (const dc_node[3]){__VA_ARGS__})

/* For each node, whether any of the roots needs it; or NULL after an error. */
bool *dc_needed_nodes(const dc_graph *graph, const dc_node *roots, int count, dc_arena *arena);

/* Works out the first `count` nodes for one item, with the C library's functions alone. It is what
 * --verify compares with. */
void dc_evaluate_plainly(const dc_graph *graph, int count, const double *symbols, double *values);
