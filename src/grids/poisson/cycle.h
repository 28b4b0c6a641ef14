/* The V-cycle. As a map from b to x it is symmetric and positive, as conjugate gradients need. */
#pragma once

#include "grids/poisson/level.h"

/* Sets the level's x to an approximate solution for its b. The host waits only for halo
 * exchanges. */
void dc_cycle(dc_level *level);
