/* Recursive descent, with a function for each level of precedence. */
#include "formula/parse.h"

#include "formula/functions.h"
#include "formula/scanner.h"
#include "io/text/tokens.h"

#define LARGEST_OFFSET 1e15

typedef struct {
    dc_graph *graph;
    const char *text;
    const dc_node *rule_nodes; /* NULL for a user's formula */
    dc_token token;
    int depth;
} parser;

static void advance(parser *p) {
    p->token = dc_scan(p->text, p->token.end, p->graph->error);
}

static bool take(parser *p, const char *spelling) {
    const bool found = dc_token_is(&p->token, spelling);
    if (found)
        advance(p);
    return found;
}

/* It also ends the text, so that every loop stops. */
#define REFUSE(p, place, ...)                                                                      \
    (dc_refuse_at((p)->graph->error, (p)->text, place, __VA_ARGS__), advance(p), DC_ZERO)

static dc_node refuse_token(parser *p, const char *expected) {
    const dc_token token = p->token;
    if (token.kind == DC_TOKEN_END)
        return REFUSE(p, token.place, "the formula ends where %s should follow", expected);
    const bool is_value = token.kind != DC_TOKEN_SIGN || dc_token_is(&token, "(");
    return REFUSE(p, token.place, "the formula has '%s' where %s should be",
                  dc_say_excerpt(token.span.text, token.span.length).text,
                  is_value && *expected == '\'' ? "an operator, such as *," : expected);
}

static void expect(parser *p, const char *sign) {
    if (!take(p, sign))
        refuse_token(p, dc_word_printf("'%s'", sign).text);
}

static const dc_function *find_function(parser *p, const dc_token *name) {
    const dc_word typed = dc_say_excerpt(name->span.text, name->span.length);
    dc_guess guess = {.typed = typed.text};
    dc_word nearest = {""};
    for (const dc_function *function = dc_functions; function->names; function++) {
        dc_tokens names = dc_tokens_of(dc_span_of(function->names), ' ');
        for (dc_span known;
             dc_tokens_next(&names, &known) && (p->rule_nodes || *known.text != '_');) {
            if (dc_same_span(known, name->span))
                return function;
            const dc_word offered = dc_say_excerpt(known.text, known.length);
            dc_guess_offer(&guess, offered.text);
            nearest = guess.best == offered.text ? offered : nearest;
            guess.best = guess.best ? nearest.text : NULL;
        }
    }
    if (guess.best)
        (void)REFUSE(p, name->place, "unknown function '%s'; did you mean %s?", typed.text,
                     nearest.text);
    else
        (void)REFUSE(p, name->place, "unknown function '%s'; a product needs its *", typed.text);
    return NULL;
}

static int64_t read_offset(parser *p) {
    const bool negative = !take(p, "+") && take(p, "-");
    const double size = p->token.number;
    if (p->token.kind != DC_TOKEN_NUMBER || size != floor(size) || size > LARGEST_OFFSET)
        return REFUSE(p, p->token.place,
                      "brackets hold a neighbour's offsets, as in a[-1,0], or new axes, as in "
                      "a[:,None]; for grouping, use ( and )");
    advance(p);
    return (int64_t)(negative ? -size : size);
}

static void read_brackets(parser *p, dc_symbol *symbol) {
    do {
        if (symbol->axes == DC_MOST_OFFSETS)
            (void)REFUSE(p, p->token.place, "brackets hold %d axes at most", DC_MOST_OFFSETS);
        else if (take(p, "None") || take(p, "newaxis"))
            symbol->new_axes |= 1U << symbol->axes++;
        else
            symbol->offset[symbol->axes++] = take(p, ":") ? 0 : read_offset(p);
    } while (take(p, ","));
    expect(p, "]");
}

static const char *copy_name(const parser *p, const dc_token *name) {
    return dc_arena_format(p->graph->arena, p->graph->error, "%.*s", (int)name->span.length,
                           name->span.text);
}

static dc_node named_value(parser *p, const dc_token *name) {
    if (p->rule_nodes)
        return p->rule_nodes[dc_min(3, *name->span.text - 'a')];
    for (const dc_definition *known = p->graph->definitions; known; known = known->earlier)
        if (dc_same_span(dc_span_of(known->name), name->span))
            return !dc_token_is(&p->token, "[")
                       ? known->node
                       : REFUSE(p, name->place,
                                "only an input has neighbours, and this name is "
                                "defined in the formula");
    dc_symbol symbol = {copy_name(p, name), .text = p->text, .place = name->place};
    if (take(p, "["))
        read_brackets(p, &symbol);
    return p->graph->error->status ? DC_ZERO : dc_symbol_node(p->graph, symbol);
}

// NOLINTBEGIN(misc-no-recursion): DC_DEEPEST_NESTING bounds it.

static dc_node disjunction(parser *p);
static dc_node signed_power(parser *p);

static dc_node nested(parser *p, dc_node (*level)(parser *p)) {
    if (p->depth == DC_DEEPEST_NESTING)
        return REFUSE(p, p->token.place, "the formula is nested more than %d deep",
                      DC_DEEPEST_NESTING);
    p->depth++;
    const dc_node node = level(p);
    p->depth--;
    return node;
}

static dc_node call(parser *p, const dc_token *name) {
    const dc_function *function = find_function(p, name);
    if (!function)
        return DC_ZERO;
    const dc_operation operation = function->operation;
    const int wanted = function->rule ? function->operands : dc_operand_count(operation);
    const bool takes_more = operation == DC_OP_MIN || operation == DC_OP_MAX;
    dc_node operands[4] = {0};
    int count = 0;
    do {
        if (takes_more && count == 2)
            operands[--count - 1] = dc_apply(p->graph, operation, operands);
        operands[dc_min(count++, 3)] = nested(p, disjunction);
    } while (take(p, ","));
    expect(p, ")");
    if (count != wanted)
        return REFUSE(p, name->place, "%.*s takes %d value%s, not %d", (int)name->span.length,
                      name->span.text, wanted,
                      takes_more   ? "s or more"
                      : wanted > 1 ? "s"
                                   : "",
                      count);
    return function->rule ? dc_apply_rule(p->graph, function->rule, operands)
                          : dc_apply(p->graph, operation, operands);
}

static dc_node primary(parser *p) {
    const dc_token token = p->token;
    if (take(p, "(")) {
        const dc_node inner = nested(p, disjunction);
        expect(p, ")");
        return inner;
    }
    if (token.kind != DC_TOKEN_NUMBER && token.kind != DC_TOKEN_NAME)
        return refuse_token(p, "a value");
    advance(p);
    if (token.kind == DC_TOKEN_NUMBER)
        return dc_constant(p->graph, token.number);
    return !token.quoted && take(p, "(") ? call(p, &token) : named_value(p, &token);
}

/* -a^b is -(a^b), and a^b^c is a^(b^c). */
static dc_node signed_power(parser *p) {
    if (take(p, "-"))
        return DC_APPLY(p->graph, NEGATE, nested(p, signed_power));
    if (take(p, "+"))
        return nested(p, signed_power);
    if (take(p, "~"))
        return DC_APPLY(p->graph, EQUAL, nested(p, signed_power), DC_ZERO);
    const dc_node base = primary(p);
    return take(p, "^") || take(p, "**") ? DC_APPLY(p->graph, POWER, base, nested(p, signed_power))
                                         : base;
}

static dc_node product(parser *p) {
    for (dc_node left = signed_power(p);;)
        if (take(p, "*"))
            left = DC_APPLY(p->graph, MULTIPLY, left, signed_power(p));
        else if (take(p, "/"))
            left = DC_APPLY(p->graph, DIVIDE, left, signed_power(p));
        else if (take(p, "%"))
            left = DC_APPLY(p->graph, MODULO, left, signed_power(p));
        else if (take(p, "//"))
            left = DC_RULE(p->graph, "floor_divide(a, b)", left, signed_power(p));
        else
            return left;
}

static dc_node sum(parser *p) {
    for (dc_node left = product(p);;)
        if (take(p, "+"))
            left = DC_APPLY(p->graph, ADD, left, product(p));
        else if (take(p, "-"))
            left = DC_APPLY(p->graph, SUBTRACT, left, product(p));
        else
            return left;
}

/* a < b < c is a < b and b < c. */
static dc_node comparison(parser *p) {
    static const struct {
        const char *sign;
        dc_operation operation;
        bool swapped, negated;
    } relations[] = {{"<", DC_OP_LESS},     {">", DC_OP_LESS, true},
                     {"<=", DC_OP_AT_MOST}, {">=", DC_OP_AT_MOST, true},
                     {"==", DC_OP_EQUAL},   {"!=", DC_OP_EQUAL, .negated = true}};
    dc_node left = sum(p), result = left, all = DC_ONE;
    for (int i = 0; i < DC_COUNT(relations); i++) {
        if (!take(p, relations[i].sign))
            continue;
        dc_node sides[3] = {0};
        sides[relations[i].swapped] = left;
        sides[!relations[i].swapped] = left = sum(p);
        dc_node holds = dc_apply(p->graph, relations[i].operation, sides);
        if (relations[i].negated)
            holds = DC_APPLY(p->graph, EQUAL, holds, DC_ZERO);
        result = all = DC_APPLY(p->graph, MULTIPLY, all, holds);
        i = -1;
    }
    return result;
}

static dc_node negation(parser *p) {
    return take(p, "not") ? DC_APPLY(p->graph, EQUAL, nested(p, negation), DC_ZERO) : comparison(p);
}

static dc_node conjunction(parser *p) {
    dc_node left = negation(p);
    while (take(p, "&") || take(p, "&&") || take(p, "and"))
        left = DC_RULE(p->graph, "where(a, where(b, 1, 0), 0)", left, negation(p));
    return left;
}

static dc_node disjunction(parser *p) {
    dc_node left = conjunction(p);
    while (take(p, "|") || take(p, "||") || take(p, "or"))
        left = DC_RULE(p->graph, "where(a, 1, where(b, 1, 0))", left, conjunction(p));
    return left;
}

dc_node dc_apply_rule(dc_graph *graph, const char *rule, const dc_node nodes[4]) {
    parser p = {graph, rule, nodes};
    advance(&p);
    return disjunction(&p);
}

// NOLINTEND(misc-no-recursion)

static bool another_statement_follows(const parser *p) {
    bool ended = false;
    for (dc_token token = p->token; token.kind != DC_TOKEN_END;
         token = dc_scan(p->text, token.end, p->graph->error)) {
        if (ended && !dc_token_is(&token, ";"))
            return true;
        ended |= dc_token_is(&token, ";");
    }
    return false;
}

static void define(parser *p) {
    const dc_token name = p->token;
    advance(p);
    if (name.kind != DC_TOKEN_NAME || !take(p, "="))
        (void)REFUSE(p, name.place,
                     "each statement before the last defines a name, as in r = 2*x;");
    const dc_node node = disjunction(p);
    expect(p, ";");
    const dc_definition definition = {copy_name(p, &name), node, p->graph->definitions};
    dc_definition *kept = dc_arena_alloc(p->graph->arena, 1, sizeof *kept, p->graph->error);
    if (kept && definition.name) {
        *kept = definition;
        p->graph->definitions = kept;
    }
}

dc_status dc_parse_formula(dc_graph *graph, const char *text, dc_statement *statement) {
    if (strlen(text) > DC_LONGEST_FORMULA)
        return dc_refuse(graph->error, "the formula has %zu bytes, and the limit is %d",
                         strlen(text), DC_LONGEST_FORMULA);
    parser p = {graph, text};
    for (advance(&p); another_statement_follows(&p);)
        define(&p);
    const int64_t first = p.token.place;
    *statement = (dc_statement){disjunction(&p)};
    const dc_span before = {text + first, p.token.place - first};
    if (take(&p, "=")) {
        statement->left = statement->right;
        statement->left_text = dc_span_trimmed(before);
        statement->right = disjunction(&p);
    }
    while (take(&p, ";"))
        continue;
    if (p.token.kind != DC_TOKEN_END)
        refuse_token(&p, dc_token_is(&p.token, ")") ? "its end" : "an operator, such as *,");
    return graph->error->status;
}
