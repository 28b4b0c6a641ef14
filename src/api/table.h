/* The callers' rows as one table, of which each rank holds the part that a fit reads there: an even
 * share of the rows, or of the columns if there are more of those. */
#pragma once

#include "io/arrays/array.h"

/* Starts zeroed, and must not be moved. Free the array's arena whatever happens. */
typedef struct {
    dc_array array;
    dc_rectangle rectangle; /* what this rank holds */
    const double *values;
} dc_spread_table;

/* This rank has the rows `held` of the matrix `shape`. Any copy comes out of `room`. */
dc_status dc_spread_table_open(dc_team *team, dc_spread_table *table, dc_shape shape, dc_range held,
                               const double *values, int64_t *room);
