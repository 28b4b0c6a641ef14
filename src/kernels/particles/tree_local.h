/* A group's local expansion: the field of far nodes, to second order about the group's centre. It
 * takes one evaluation for a node, where the walk's plain sum takes one for each body.
 *
 * Here a lane holds a node. Offsets count in the group's radius, so all terms are accelerations,
 * and none leaves the range of floats. */
#pragma once

#include "kernels/particles/tree_walk.h"

/* The acceleration and the potential's depth; the acceleration's gradient, in the moments' order;
 * and half of its second derivatives: xxx, yyy, zzz, xxy, xxz, yyx, yyz, zzx, zzy, xyz. */
enum { DC_LOCAL_TIDE = 4, DC_LOCAL_BEND = DC_LOCAL_TIDE + 6, DC_LOCAL_REALS = DC_LOCAL_BEND + 10 };

/* With the group at up to a third of the distance, this keeps it beyond 2.8 softenings. */
#define DC_SPLINE_CLEARANCE2 (4.2 * 4.2)

/* For a node that need not be opened. All of the group's bodies must see it with one softening, or
 * beyond the spline's reach. */
DC_ON_REALS bool dc_is_far(const real *shift, const real *shape, real softening2, real far2,
                           bool spline) {
    const real most = shape[DC_GROUP_MOST_SOFTENING2], pair = softening2 > most ? softening2 : most;
    const real distance2 = shift[0] * shift[0] + shift[1] * shift[1] + shift[2] * shift[2];
    const bool alike = spline ? distance2 > (real)DC_SPLINE_CLEARANCE2 * pair
                              : shape[DC_GROUP_LEAST_SOFTENING2] == most || softening2 >= most;
    return alike && shape[DC_GROUP_RADIUS2] < far2 * (spline ? distance2 : distance2 + pair);
}

/* `softening2` is the pair's under Plummer's kernel, and 0 under the spline. */
DC_ON_LANES void dc_expand_node(const vector *source, vector softening2, vector radius,
                                vector *local) {
    vector n[3], qn[3], r2 = softening2;
    for (int axis = 0; axis < 3; axis++)
        r2 = mul_add(source[axis], source[axis], r2);
    const vector y = inverse_sqrt(r2), y2 = y * y, angle = radius * y;
    vector q[6];
    for (int k = 0; k < 6; k++)
        q[k] = source[DC_SOURCE_MOMENT + k] * y2;
    for (int axis = 0; axis < 3; axis++)
        n[axis] = source[axis];
    const vector nqn = dc_turn_moments(q, y, n, qn);
    const vector mass = source[DC_POINT_MASS], trace = source[DC_SOURCE_TRACE] * y2;
    const vector along = mul_add(DC_LANES(-2.5), nqn, mass + trace);
    for (int axis = 0; axis < 3; axis++)
        local[axis] = mul_add(y2, mul_add(along, n[axis], qn[axis]), local[axis]);
    local[3] =
        mul_add(y, mul_add(DC_LANES(-0.5), nqn, mul_add(DC_LANES(1.0 / 3), trace, mass)), local[3]);

    /* The gradient is (n w + w n - q - along I) / R³. */
    const vector first = y2 * angle;
    const vector half =
        mul_add(DC_LANES(-8.75), nqn, mul_add(DC_LANES(2.5), trace, DC_LANES(1.5) * mass));
    vector w[3], *tide = local + DC_LOCAL_TIDE, *bend = local + DC_LOCAL_BEND;
    for (int axis = 0; axis < 3; axis++) {
        w[axis] = mul_add(half, n[axis], DC_LANES(5) * qn[axis]);
        tide[axis] =
            mul_add(first, mul_add(n[axis] + n[axis], w[axis], -q[axis] - along), tide[axis]);
    }
    for (int k = 3; k < 6; k++) {
        const int i = k / 5, j = k > 3 ? 2 : 1;
        tide[k] = mul_add(first, mul_add(n[i], w[j], mul_add(n[j], w[i], -q[k])), tide[k]);
    }

    const vector second = first * angle * mass;
    vector g[3], across[3];
    for (int axis = 0; axis < 3; axis++) {
        g[axis] = second * n[axis];
        across[axis] = mul_add(DC_LANES(7.5) * n[axis], n[axis], DC_LANES(-1.5));
        bend[axis] = mul_add(g[axis], across[axis] - DC_LANES(3), bend[axis]);
    }
    for (int k = 0; k < 6; k++)
        bend[3 + k] = mul_add(across[k / 2], g[k % 2 + (k % 2 >= k / 2)], bend[3 + k]);
    bend[9] = mul_add(DC_LANES(7.5) * n[0] * n[1], g[2], bend[9]);
}

/* Adds the field at a target's place. Here a lane holds a target. */
DC_ON_LANES void dc_evaluate_local(const vector *local, vector radius, const vector *target,
                                   vector *sum) {
    const vector *t = local + DC_LOCAL_TIDE, *b = local + DC_LOCAL_BEND;
    const vector unit = DC_LANES(1) / larger(radius, DC_LANES(0x1p-120));
    const vector x = target[0] * unit, y = target[1] * unit, z = target[2] * unit;
    const vector xx = x * x, yy = y * y, zz = z * z;
    const vector xy = (x + x) * y, xz = (x + x) * z, yz = (y + y) * z;
    const vector linear[] = {t[0] * x + t[3] * y + t[4] * z, t[3] * x + t[1] * y + t[5] * z,
                             t[4] * x + t[5] * y + t[2] * z};
    const vector square[] = {b[0] * xx + b[5] * yy + b[7] * zz + b[3] * xy + b[4] * xz + b[9] * yz,
                             b[3] * xx + b[1] * yy + b[8] * zz + b[5] * xy + b[9] * xz + b[6] * yz,
                             b[4] * xx + b[6] * yy + b[2] * zz + b[9] * xy + b[7] * xz + b[8] * yz};
    sum[3] += local[3];
    for (int axis = 0; axis < 3; axis++) {
        sum[axis] += local[axis] + (linear[axis] + square[axis]);
        sum[3] += target[axis] *
                  (local[axis] + DC_LANES(0.5) * linear[axis] + DC_LANES(1.0 / 3) * square[axis]);
    }
}
