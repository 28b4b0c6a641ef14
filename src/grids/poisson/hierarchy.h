/* Builds the levels below the finest, down to a single unknown. */
#pragma once

#include "grids/poisson/level.h"

/* The finest level's conductance along an axis is its weight times k. For a varied k its x holds
 * 1 / 2k, which is used up; else k is 1. */
dc_status dc_hierarchy_build(dc_level *finest, const double weight[DC_AXES]);

/* For all levels. With a varied k the axes may be halved in another order, which changes little.
 * Not collective. */
dc_memory_need dc_hierarchy_need(dc_grid grid, bool varied, bool on_gpu);
