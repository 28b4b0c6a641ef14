/* A graph's nodes as instructions. */
#pragma once

#include "formula/graph.h"
#include "kernels/formula/item.h"

/* The program whose results are these nodes. It lies in the graph's arena. Not collective. */
dc_status dc_program_of(const dc_graph *graph, const dc_node *results, int count,
                        dc_program *program);

/* The same for dc_run_item, which is given the first `variables` symbols. The others are numbers.
 */
dc_status dc_item_program_of(const dc_graph *graph, const dc_node *results, int count,
                             int variables, dc_item_program *made);
