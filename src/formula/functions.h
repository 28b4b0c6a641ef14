/* The functions that a formula may call. */
#pragma once

#include "formula/graph.h"

typedef struct {
    const char *names; /* with spaces between them */
    dc_operation operation;
    /* If not NULL, it stands in place of the operation: a rule with so many operands. */
    const char *rule;
    int operands;
} dc_function;

/* The list ends with a zeroed one. A name that begins with _ is for rules alone. */
extern const dc_function dc_functions[];
