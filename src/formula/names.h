/* Gives a formula's names their meanings. A name is open until it has one, and the first meaning
 * that it is offered stays. Nothing here is collective. */
#pragma once

#include "formula/parse.h"
#include "mpi/team.h"
#include "run/invocation.h"

/* In a for loop's head: each open symbol of the graph, by its address. */
#define DC_EACH_OPEN(symbol, graph)                                                                \
    dc_symbol *symbol = dc_next_open(graph, NULL);                                                 \
    symbol;                                                                                        \
    (symbol) = dc_next_open(graph, symbol)

dc_symbol *dc_next_open(const dc_graph *graph, dc_symbol *after);

static inline int dc_symbol_index(const dc_graph *graph, const dc_symbol *symbol) {
    return (int)(symbol - graph->symbols);
}

/* Opens the symbols that these nodes need. The others stay out of all that follows. */
dc_status dc_open_names(dc_graph *graph, const dc_node *roots, int count);

/* These refuse a symbol that has offsets. */
void dc_bind_number(dc_graph *graph, dc_symbol *symbol, double value);
void dc_bind_varying(dc_graph *graph, dc_symbol *symbol);

/* The value that the list has for this name, or NULL. */
const dc_named *dc_find_named(const dc_named *list, int count, const char *name);

/* Binds those of the list that are numbers, and warns of all that the formula does not use. */
void dc_bind_named_numbers(dc_graph *graph, dc_team *team, const dc_named *list, int count);

/* The number in a name such as x12, for the stem "x"; or -1. */
int64_t dc_numbered(const char *name, const char *stem);

/* What a mistyped name may have meant, and what to do if nothing is close. */
typedef struct {
    const dc_named *named;
    int named_count;
    const char *lists[2]; /* each name ends with a line end; either may be NULL */
    const char *advice;
} dc_known_names;

/* Binds pi, inf and nan, and refuses any name that is still open. */
dc_status dc_close_names(dc_graph *graph, dc_known_names known);

/* For a command's check_line. */
dc_status dc_check_syntax(const char *formula, dc_error *error);
