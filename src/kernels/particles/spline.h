/* The cubic spline softening of Monaghan and Lattanzio (1985), for the CPU and the GPU.
 *
 * As in GADGET, a body's mass reaches to h = 2.8 ε, so that its potential at the centre is
 * Plummer's. With R = max(r, h), the potential is that of a point mass at R times a shape, and so
 * is each derivative that a kernel needs. From h on, all shapes are 1. */
#pragma once

#include "kernels/particles/lanes.h"

/* The factors of 1 / R, 1 / R³, 3 / R⁵ and 15 / R⁷. Each term is -d / (r dr) of the one before. */
enum { DC_SHAPE_DEPTH, DC_SHAPE_PULL, DC_SHAPE_TIDE, DC_SHAPE_THIRD, DC_SHAPES };

/* h², from the square of ε. */
DC_ON_LANES vector dc_spline_reach2(vector softening2) {
    return DC_LANES(2.8 * 2.8) * softening2;
}

/* `y` is 1 / R. The outer half goes by t = 1 - r / h, since powers of r / h would cancel there. */
DC_ON_LANES void dc_spline_shapes(vector r2, vector reach2, vector y, vector *shape) {
    const vector one = DC_LANES(1), u2 = r2 * y * y;
    const vector w = inverse_sqrt(larger(u2, DC_LANES(0x1p-40))), u = u2 * w, w2 = w * w;
    const vector quartic = u2 * mul_add(DC_LANES(-6.4), u, DC_LANES(9.6));
    const vector inner[DC_SHAPES] = {
        mul_add(u2, quartic - DC_LANES(16.0 / 3), DC_LANES(2.8)),
        mul_add(u2, mul_add(DC_LANES(32), u, DC_LANES(-38.4)), DC_LANES(32.0 / 3)),
        mul_add(DC_LANES(-32), u, DC_LANES(25.6)), DC_LANES(6.4) * w};
    const vector t = one - u, t2 = t * t, t4 = t2 * t2;
    const vector enclosed = mul_add(
        t4, mul_add(t, mul_add(DC_LANES(-32.0 / 3), t, DC_LANES(25.6)), DC_LANES(-16)), one);
    vector outer[DC_SHAPES];
    outer[DC_SHAPE_DEPTH] = mul_add(t4, mul_add(DC_LANES(-12.8), t, DC_LANES(16)), enclosed * w);
    outer[DC_SHAPE_PULL] = enclosed * w * w2;
    outer[DC_SHAPE_TIDE] = mul_add(DC_LANES(-64.0 / 3), t * t2, outer[DC_SHAPE_PULL]) * w2;
    outer[DC_SHAPE_THIRD] = mul_add(DC_LANES(-12.8), t2 * w, outer[DC_SHAPE_TIDE]) * w2;
    for (int k = 0; k < DC_SHAPES; k++)
        shape[k] =
            where_below(r2, reach2, where_below(u2, DC_LANES(0.25), inner[k], outer[k]), one);
}
