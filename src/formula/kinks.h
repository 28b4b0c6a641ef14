/* The kinks and jumps of a function that move with its variables. Nothing here is collective. */
#pragma once

#include "formula/graph.h"

typedef struct {
    dc_graph *graph;
    dc_node function;
    const dc_node *variables;
    int count;
} dc_function_of;

/* As from abs, max or a comparison. */
bool dc_has_kink(dc_function_of f);

/* Gives the width over which a kink is rounded off. The kink lies where `gap` is 0. */
typedef dc_node dc_kink_width(void *context, dc_node gap);

/* A smooth function that tends to this one as the widths shrink. It is the function itself if that
 * has a kink that cannot be rounded off, as from floor. */
dc_node dc_round_kinks_off(dc_function_of f, dc_kink_width *width, void *context);
