/* The Hermite integrator on the CPU. */
#pragma once

#include "kernels/particles/hermite.h"

extern const dc_hermite_kernels dc_host_hermite;

/* Adds the pull of the first `count` bodies of a tile, but for the one in lane `itself`, if that is
 * among them. There is one for each instruction set. */
typedef void dc_tile_pull(const dc_hermite_tile *tile, int count, int64_t itself,
                          const dc_target *target, dc_target_sums *sums);

dc_tile_pull dc_hermite_portable_double, dc_hermite_avx2_double, dc_hermite_avx512_double;
