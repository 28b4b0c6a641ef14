/* Exact derivatives, as more nodes of the same graph. */
#pragma once

#include "formula/graph.h"

/* The variable may be any node. A function can be differentiated twice. */
dc_node dc_derivative(dc_graph *graph, dc_node function, dc_node variable);

/* Whether the function has a kink or a jump, as from abs or a comparison, that moves with any of
 * the variables. */
bool dc_has_kink(dc_graph *graph, dc_node function, const dc_node *variables, int count);
