/* Builds the levels below the finest, down to a single unknown. */
#pragma once

#include "grids/poisson/level.h"

/* Makes the finest level's conductances along an axis, as `weight` times k. Its x holds 1 / 2k. */
void dc_make_finest_faces(dc_level *level, int axis, double weight);

/* Unless the finest level has its conductances as fields, they are these weights. */
dc_status dc_hierarchy_build(dc_level *finest, const double weight[DC_AXES]);

/* Brings the lower levels up to date with this one's leaks. */
void dc_restrict_leaks(dc_level *level);

/* The memory of all levels, whose matrix has `varied` fields. With any, the axes may be halved in
 * another order, which changes the need little. Not collective. */
dc_memory_need dc_hierarchy_need(dc_grid grid, int varied, bool on_gpu);
