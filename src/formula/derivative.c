#include "formula/derivative.h"

#include "formula/parse.h"

/* An operation's derivatives by its operands a and b, where f is its value. NULL stands for 0. */
static const char *const rules[DC_OP_CONSTANT][2] = {
    [DC_OP_ADD] = {"1", "1"},
    [DC_OP_SUBTRACT] = {"1", "-1"},
    [DC_OP_MULTIPLY] = {"b", "a"},
    [DC_OP_CHAIN] = {"b", "a"},
    [DC_OP_DIVIDE] = {"1/b", "-f/b"},
    [DC_OP_NEGATE] = {"-1"},
    [DC_OP_MODULO] = {"1", "-floor_divide(a, b)"},
    [DC_OP_POWER] = {"b*a^(b - 1)", "where(f == 0, 0, f*log(a))"},
    [DC_OP_MIN] = {"(1 - sign(a - b))/2", "(1 + sign(a - b))/2"},
    [DC_OP_MAX] = {"(1 + sign(a - b))/2", "(1 - sign(a - b))/2"},
    [DC_OP_ABS] = {"sign(a)"},
    [DC_OP_SQRT] = {"0.5/f"},
    [DC_OP_CBRT] = {"1/(3*f^2)"},
    [DC_OP_HYPOT] = {"a/f", "b/f"},
    [DC_OP_EXP] = {"f"},
    [DC_OP_EXPM1] = {"exp(a)"},
    [DC_OP_LOG] = {"1/a"},
    [DC_OP_LOG1P] = {"1/(1 + a)"},
    [DC_OP_LOG2] = {"1/log(2)/a"},
    [DC_OP_LOG10] = {"1/log(10)/a"},
    [DC_OP_SIN] = {"cos(a)"},
    [DC_OP_COS] = {"-sin(a)"},
    [DC_OP_TAN] = {"1 + f^2"},
    [DC_OP_ASIN] = {"1/sqrt((1 - a)*(1 + a))"},
    [DC_OP_ACOS] = {"-1/sqrt((1 - a)*(1 + a))"},
    [DC_OP_ATAN] = {"1/(1 + a^2)"},
    [DC_OP_ATAN2] = {"b/(a^2 + b^2)", "-a/(a^2 + b^2)"},
    [DC_OP_SINH] = {"cosh(a)"},
    [DC_OP_COSH] = {"sinh(a)"},
    [DC_OP_TANH] = {"(1/cosh(a))^2"},
    [DC_OP_ASINH] = {"1/hypot(a, 1)"},
    [DC_OP_ACOSH] = {"1/sqrt((a - 1)*(a + 1))"},
    [DC_OP_ATANH] = {"1/((1 - a)*(1 + a))"},
    [DC_OP_ERF] = {"2/sqrt(acos(-1))*exp(-a^2)"},
    [DC_OP_ERFC] = {"-2/sqrt(acos(-1))*exp(-a^2)"},
    [DC_OP_GAMMA] = {"f*_digamma(a)"},
    [DC_OP_LGAMMA] = {"_digamma(a)"},
    [DC_OP_DIGAMMA] = {"_trigamma(a)"},
    [DC_OP_TRIGAMMA] = {"0/0"},
};

/* `slopes` has the derivatives of the earlier nodes. */
static dc_node slope_of(dc_graph *graph, dc_node node, const dc_node *slopes) {
    const dc_term term = graph->terms[node];
    const dc_node *from = term.operand;
    if (term.operation == DC_OP_WHERE)
        return DC_APPLY(graph, WHERE, from[0], slopes[from[1]], slopes[from[2]]);
    dc_node total = DC_ZERO;
    for (int i = 0; i < dc_operand_count(term.operation); i++) {
        const char *rule = rules[term.operation][i];
        if (!rule || slopes[from[i]] == DC_ZERO)
            continue;
        const dc_node partial = DC_RULE(graph, rule, from[0], from[1], from[2], node);
        const dc_node part = DC_APPLY(graph, CHAIN, partial, slopes[from[i]]);
        total = total == DC_ZERO ? part : DC_APPLY(graph, ADD, total, part);
    }
    return total;
}

dc_node dc_derivative(dc_graph *graph, dc_node function, dc_node variable) {
    DC_SCOPED_ARENA(arena);
    dc_node *slopes = dc_arena_alloc(&arena, function + 1, sizeof *slopes, graph->error);
    const bool *needed = dc_needed_nodes(graph, &function, 1, &arena);
    if (!needed)
        return DC_ZERO;
    for (dc_node node = variable; node <= function; node++)
        if (needed[node])
            slopes[node] = node == variable ? DC_ONE : slope_of(graph, node, slopes);
    return slopes[function];
}
