#include "formula/kinks.h"

#include "formula/derivative.h"
#include "formula/parse.h"

/* For the gap c, and r = sqrt(c² + width²) as f. */
static const char *const rounded_forms[DC_OP_CONSTANT] = {
    [DC_OP_ABS] = "f",    [DC_OP_MIN] = "(a + b - f)/2", [DC_OP_MAX] = "(a + b + f)/2",
    [DC_OP_SIGN] = "c/f", [DC_OP_LESS] = "(1 - c/f)/2",  [DC_OP_AT_MOST] = "(1 - c/f)/2"};

static bool is_staircase(dc_operation operation) {
    return operation == DC_OP_FLOOR || operation == DC_OP_ROUND || operation == DC_OP_MODULO;
}

/* For each node, whether the function needs it and it depends on a variable; or NULL. */
static bool *moving_nodes(dc_function_of f, dc_arena *arena) {
    bool *moves = dc_arena_alloc(arena, f.graph->count, sizeof *moves, f.graph->error);
    const bool *needed = dc_needed_nodes(f.graph, &f.function, 1, arena);
    if (!needed)
        return NULL;
    for (int i = 0; i < f.count; i++)
        moves[f.variables[i]] = true;
    for (dc_node node = 0; node <= f.function; node++) {
        const dc_term *term = &f.graph->terms[node];
        for (int i = 0; needed[node] && i < dc_operand_count(term->operation); i++)
            moves[node] |= moves[term->operand[i]];
    }
    return moves;
}

bool dc_has_kink(dc_function_of f) {
    DC_SCOPED_ARENA(arena);
    const bool *moves = moving_nodes(f, &arena);
    for (dc_node node = 0; moves && node <= f.function; node++) {
        const dc_operation operation = f.graph->terms[node].operation;
        if (moves[node] && operation < DC_OP_CONSTANT &&
            (rounded_forms[operation] || is_staircase(operation)))
            return true;
    }
    return false;
}

typedef struct {
    dc_node node;
    bool is_truth; /* it stands for a value that is 0 or 1, and lies between them */
    dc_node dent;  /* of a comparison: width² / 2r */
} rounded;

/* A choice by a rounded truth is a blend. Any other choice stays sharp. */
static rounded round_off(dc_graph *graph, dc_node node, const rounded *done, dc_kink_width *width,
                         void *context) {
    const dc_term term = graph->terms[node];
    const rounded a = done[term.operand[0]], b = done[term.operand[1]], c = done[term.operand[2]];
    if (rounded_forms[term.operation]) {
        const bool compares = dc_operand_count(term.operation) > 1;
        const dc_node *sharp = term.operand;
        const dc_node gap = compares ? DC_APPLY(graph, SUBTRACT, a.node, b.node) : a.node;
        const dc_node reach =
            width(context, compares ? DC_APPLY(graph, SUBTRACT, sharp[0], sharp[1]) : *sharp);
        const dc_node root = DC_RULE(graph, "sqrt(a^2 + b^2)", gap, reach);
        const bool is_step = term.operation == DC_OP_LESS || term.operation == DC_OP_AT_MOST;
        return (rounded){DC_RULE(graph, rounded_forms[term.operation], a.node, b.node, gap, root),
                         is_step, is_step ? DC_RULE(graph, "a^2/(2*b)", reach, root) : DC_ZERO};
    }
    if (term.operation == DC_OP_EQUAL)
        return a.is_truth && b.node == DC_ZERO ? (rounded){DC_RULE(graph, "1 - a", a.node), true}
                                               : (rounded){node};
    if (term.operation == DC_OP_WHERE)
        return (rounded){a.is_truth ? DC_RULE(graph, "a*b + (1 - a)*c", a.node, b.node, c.node)
                                    : DC_APPLY(graph, WHERE, *term.operand, b.node, c.node),
                         b.is_truth && c.is_truth};
    return (rounded){dc_apply(graph, term.operation, (dc_node[]){a.node, b.node, c.node}),
                     term.operation == DC_OP_MULTIPLY && a.is_truth && b.is_truth};
}

/* A rounded step times its own gap, as in x*(x > 0), dips below 0, and so makes false minima. This
 * term turns it into the rounded max(x, 0), which is convex. `side` is one of those compared. */
static dc_node filling(dc_graph *graph, dc_node function, rounded step, dc_node side,
                       bool is_left) {
    const dc_node slope = dc_derivative(graph, dc_derivative(graph, function, step.node), side);
    return DC_RULE(graph, is_left ? "-a*b" : "a*b", slope, step.dent);
}

dc_node dc_round_kinks_off(dc_function_of f, dc_kink_width *width, void *context) {
    DC_SCOPED_ARENA(arena);
    rounded *done = dc_arena_alloc(&arena, f.function + 1, sizeof *done, f.graph->error);
    const bool *moves = moving_nodes(f, &arena);
    if (!moves)
        return f.function;
    for (dc_node node = 0; node <= f.function; node++) {
        const dc_operation operation = f.graph->terms[node].operation;
        if (moves[node] && is_staircase(operation))
            return f.function;
        done[node] = moves[node] && operation < DC_OP_CONSTANT
                         ? round_off(f.graph, node, done, width, context)
                         : (rounded){node, node == DC_ZERO || node == DC_ONE};
    }
    dc_node total = done[f.function].node;
    for (dc_node node = 0; node <= f.function; node++) {
        const dc_node *sides = f.graph->terms[node].operand;
        if (done[node].dent != DC_ZERO)
            total = DC_APPLY(f.graph, ADD, total,
                             filling(f.graph, done[f.function].node, done[node],
                                     done[sides[!moves[*sides]]].node, moves[*sides]));
    }
    return total;
}
