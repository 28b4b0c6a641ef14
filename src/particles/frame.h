/* The units and the origin that the pair kernels work in.
 *
 * The units are powers of two, so scaling rounds nothing, and they come from the whole system
 * alone, so they are the same on any number of ranks. */
#pragma once

#include "io/particles/particles.h"
#include "kernels/particles/gravity.h"
#include "particles/sample.h"

typedef struct {
    double length, mass;
    double acceleration, potential; /* what 1 in the kernels' sums stands for */
    /* In single, coordinates count from an origin that moves with the system. In double, the
     * subtraction would only round them. */
    double origin[3], velocity[3], elapsed;
} dc_frame;

dc_status dc_frame_choose(dc_team *team, dc_isa isa, const dc_particles *particles,
                          dc_precision precision, dc_frame *frame);

/* Medians, since one escaper would drag a mean or the middle of a box far from all other bodies. */
void dc_frame_follow(dc_frame *frame, const dc_sample *positions, const dc_sample *velocities,
                     double elapsed);
