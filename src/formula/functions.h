/* The functions that a formula may call. */
#pragma once

#include "formula/graph.h"

typedef struct {
    const char *names; /* with spaces between them */
    dc_operation operation;
    int operands;     /* of the rule */
    const char *rule; /* if not NULL, it stands in place of the operation */
} dc_function;

/* The list ends with a zeroed one. A name that begins with _ is for rules alone. */
extern const dc_function dc_functions[];
