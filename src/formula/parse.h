/* Turns text into nodes of a graph. docs/formulas.md has the language. Nothing here is collective.
 */
#pragma once

#include "formula/graph.h"
#include "io/text/lines.h"

enum { DC_LONGEST_FORMULA = 1 << 16, DC_DEEPEST_NESTING = 200 };

/* A formula's last statement. */
typedef struct {
    dc_node right, left;
    dc_span left_text; /* empty if there is no left side */
} dc_statement;

/* Names that it does not define become the graph's symbols, which point into `text`. */
dc_status dc_parse_formula(dc_graph *graph, const char *text, dc_statement *statement);

/* A rule is a formula of the program's own, in which a, b, c and f stand for these nodes. */
dc_node dc_apply_rule(dc_graph *graph, const char *rule, const dc_node nodes[4]);
#define DC_RULE(graph, rule, ...) dc_apply_rule(graph, rule, (const dc_node[4]){__VA_ARGS__})
