/* A formula at each place of a tile. */
#pragma once

#include "base/sizes.h"
#include "device/kernel.h"
#include "kernels/formula/program.h"

/* A symbol's place is the number of its operand. */
typedef struct {
    dc_formula_code code;
    const double *operands; /* `count` values of each, one after another */
    double *results;
    int64_t count;
} dc_map_job;

enum { DC_MAP_THREADS = 256, DC_MAP_ITEMS = 2 /* for a thread */ };

DC_DECLARE_KERNEL(map_formula, dc_map_job);
