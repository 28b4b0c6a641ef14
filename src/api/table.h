/* The callers' rows as one table, of which each rank holds the part that a fit reads there: an even
 * share of the rows, or of the columns if there are more of those. */
#pragma once

#include "io/arrays/array.h"

/* This rank has the rows `held` of the matrix `shape`. Any copy is subtracted from `room`. The
 * table starts zeroed; free its arena whatever this returns. */
dc_status dc_distribute_table(dc_team *team, dc_array *table, dc_shape shape, dc_range held,
                              const double *values, int64_t *room);
