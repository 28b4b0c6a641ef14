/* Builds the levels below the finest, down to a single unknown. */
#pragma once

#include "grids/poisson/level.h"

/* The finest level's conductance along an axis is `weight` times k. If k is a field, the level's x
 * must hold 1 / 2k, and is cleared. Otherwise k counts as 1. */
dc_status dc_hierarchy_build(dc_level *finest, const double weight[DC_AXES]);

/* The memory of all levels. If k is a field, the axes may be halved in another order, which changes
 * the need little. Not collective. */
dc_memory_need dc_hierarchy_need(dc_grid grid, bool varied, bool on_gpu);
