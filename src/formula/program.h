/* A graph's nodes as instructions. */
#pragma once

#include "formula/graph.h"

/* The program whose results are these nodes. It lies in the graph's arena. Not collective. */
dc_status dc_program_of(const dc_graph *graph, const dc_node *results, int count,
                        dc_program *program);
