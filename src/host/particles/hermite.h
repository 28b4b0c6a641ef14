/* The Hermite integrator on the CPU. */
#pragma once

#include "kernels/particles/hermite.h"

/* Adds the pull of the first `count` bodies of a tile, but for the one in lane `itself`, if that is
 * among them. There is one for each instruction set. */
typedef void dc_tile_pull(const dc_hermite_tile *tile, int count, int64_t itself, bool spline,
                          const dc_target *target, dc_target_sums *sums);
