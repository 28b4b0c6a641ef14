/* Friends of friends among the points of one tree. */
#pragma once

#include "cosmology/kd_tree.h"

/* Sets `root`, for each point in the tree's order, to the first point of its group. Friends lie at
 * most `length` apart. */
dc_status dc_link_friends(const dc_kd_tree *tree, double length, int64_t *root, dc_error *error);
