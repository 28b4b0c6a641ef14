#include "formula/graph.h"

#include "base/bits.h"
#include "base/checksum.h"

enum { SLOTS = 2 * DC_MOST_NODES };

/* Up to this, a whole power or a half of one takes fewer cycles as products, and as little error.
 */
enum { LARGEST_PRODUCT_POWER = 8 };

#define OPERANDS_OF(name, operands, value) operands,
#define RESULT_OF(name, operands, value)                                                           \
    case DC_OP_##name:                                                                             \
        return dc_do_##name(a, b, c);

int dc_operand_count(dc_operation operation) {
    static const int counts[DC_OP_STORE + 1] = {DC_OPERATIONS(OPERANDS_OF)[DC_OP_STORE] = 1};
    return counts[operation];
}

double dc_operate(dc_operation operation, double a, double b, double c) {
    switch (operation) {
        DC_OPERATIONS(RESULT_OF)
    default:
        return NAN;
    }
}

static bool same_term(const dc_term *a, const dc_term *b) {
    return a->operation == b->operation && !memcmp(a->operand, b->operand, sizeof a->operand) &&
           dc_bits_of(a->constant) == dc_bits_of(b->constant);
}

static dc_node node_of(dc_graph *graph, dc_term term) {
    _Static_assert(sizeof term == 4 * sizeof(int) + sizeof(double), "padding would be hashed");
    uint64_t slot = dc_hash(&term, sizeof term, 0) % SLOTS;
    for (; graph->slots[slot]; slot = (slot + 1) % SLOTS)
        if (same_term(&graph->terms[graph->slots[slot] - 1], &term))
            return graph->slots[slot] - 1;
    if (graph->count == DC_MOST_NODES)
        dc_error_set(graph->error, DC_REFUSED,
                     "the formula, with any derivatives, has more than %d operations",
                     DC_MOST_NODES);
    if (graph->error->status)
        return DC_ZERO;
    graph->terms[graph->count] = term;
    graph->slots[slot] = ++graph->count;
    return graph->count - 1;
}

dc_node dc_constant(dc_graph *graph, double value) {
    return node_of(graph, (dc_term){DC_OP_CONSTANT, .constant = isnan(value) ? NAN : value});
}

dc_status dc_graph_create(dc_graph *graph, dc_arena *arena, dc_error *error) {
    *graph = (dc_graph){.arena = arena, .error = error};
    graph->terms = dc_arena_alloc(arena, DC_MOST_NODES, sizeof *graph->terms, error);
    graph->symbols = dc_arena_alloc(arena, DC_MOST_SYMBOLS, sizeof *graph->symbols, error);
    graph->numbers = dc_arena_alloc(arena, DC_MOST_SYMBOLS, sizeof *graph->numbers, error);
    graph->slots = dc_arena_alloc(arena, SLOTS, sizeof *graph->slots, error);
    graph->places = dc_arena_alloc(arena, DC_MOST_SYMBOLS, sizeof *graph->places, error);
    DC_TRY(error->status);
    memset(graph->places, -1, DC_MOST_SYMBOLS * sizeof *graph->places);
    dc_constant(graph, 0);
    dc_constant(graph, 1);
    return DC_OK;
}

dc_node dc_symbol_node(dc_graph *graph, dc_symbol symbol) {
    for (const dc_symbol *old = graph->symbols; old < graph->symbols + graph->symbol_count; old++)
        if (!strcmp(old->name, symbol.name) && old->axes == symbol.axes &&
            old->new_axes == symbol.new_axes &&
            !memcmp(old->offset, symbol.offset, sizeof symbol.offset))
            return old->node;
    if (graph->symbol_count == DC_MOST_SYMBOLS)
        dc_error_set(graph->error, DC_REFUSED, "the formula has more than %d names and neighbours",
                     DC_MOST_SYMBOLS);
    symbol.node = node_of(graph, (dc_term){DC_OP_SYMBOL, {graph->symbol_count}});
    if (!graph->error->status)
        graph->symbols[graph->symbol_count++] = symbol;
    return symbol.node;
}

static dc_node apply(dc_graph *graph, dc_operation operation, dc_node a, dc_node b, dc_node c) {
    const int count = dc_operand_count(operation);
    const dc_term term = {operation, {a, count > 1 ? b : a, count > 2 ? c : a}};
    const dc_term *first = &graph->terms[a], *second = &graph->terms[term.operand[1]],
                  *third = &graph->terms[term.operand[2]];
    if (first->operation == DC_OP_CONSTANT && second->operation == DC_OP_CONSTANT &&
        third->operation == DC_OP_CONSTANT)
        return dc_constant(
            graph, dc_operate(operation, first->constant, second->constant, third->constant));
    const bool product = operation == DC_OP_MULTIPLY || operation == DC_OP_CHAIN;
    if (product && (a == DC_ONE || b == DC_ONE))
        return a == DC_ONE ? b : a;
    if (operation == DC_OP_WHERE && b == c)
        return b;
    return node_of(graph, term);
}

static dc_node power_by_products(dc_graph *graph, dc_node base, double exponent) {
    const int halves = (int)fabs(2 * exponent);
    dc_node power = halves % 2 ? apply(graph, DC_OP_SQRT, base, 0, 0) : DC_ONE;
    for (int rest = halves / 2; rest; rest /= 2) {
        if (rest % 2)
            power = apply(graph, DC_OP_MULTIPLY, power, base, 0);
        if (rest > 1)
            base = apply(graph, DC_OP_MULTIPLY, base, base, 0);
    }
    return exponent < 0 ? apply(graph, DC_OP_DIVIDE, DC_ONE, power, 0) : power;
}

dc_node dc_apply(dc_graph *graph, dc_operation operation, const dc_node *operands) {
    const dc_term *base = &graph->terms[operands[0]], *exponent = &graph->terms[operands[1]];
    if (operation == DC_OP_POWER && base->operation != DC_OP_CONSTANT &&
        exponent->operation == DC_OP_CONSTANT &&
        fabs(exponent->constant) <= LARGEST_PRODUCT_POWER && fmod(exponent->constant, 0.5) == 0)
        return power_by_products(graph, operands[0], exponent->constant);
    return apply(graph, operation, operands[0], operands[1], operands[2]);
}

bool *dc_needed_nodes(const dc_graph *graph, const dc_node *roots, int count, dc_arena *arena) {
    bool *needed = dc_arena_alloc(arena, graph->count, sizeof *needed, graph->error);
    if (graph->error->status)
        return NULL;
    for (int i = 0; i < count; i++)
        needed[roots[i]] = true;
    for (dc_node node = graph->count - 1; node >= 0; node--)
        for (int i = 0; needed[node] && i < dc_operand_count(graph->terms[node].operation); i++)
            needed[graph->terms[node].operand[i]] = true;
    return needed;
}

void dc_evaluate_plainly(const dc_graph *graph, int count, const double *symbols, double *values) {
    for (dc_node node = 0; node < count; node++) {
        const dc_term *term = &graph->terms[node];
        const dc_node *from = term->operand;
        if (term->operation == DC_OP_CONSTANT)
            values[node] = term->constant;
        else if (term->operation == DC_OP_SYMBOL)
            values[node] = symbols[*from];
        else if (term->operation == DC_OP_EXP)
            values[node] = exp(values[*from]);
        else if (term->operation == DC_OP_LOG)
            values[node] = log(values[*from]);
        else
            values[node] =
                dc_operate(term->operation, values[from[0]], values[from[1]], values[from[2]]);
    }
}
