/* Exact derivatives, as more nodes of the same graph. */
#pragma once

#include "formula/graph.h"

/* The variable may be any node. A function can be differentiated twice. */
dc_node dc_derivative(dc_graph *graph, dc_node function, dc_node variable);
