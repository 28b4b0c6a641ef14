/* The V-cycle. As a map from b to x it is symmetric and positive, as conjugate gradients need. */
#pragma once

#include "grids/poisson/level.h"

/* Sets the level's x near the solution for its b. It waits for nothing but halos. */
void dc_cycle(dc_level *level);
