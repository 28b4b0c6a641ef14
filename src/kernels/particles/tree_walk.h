/* The choices and the arithmetic of a walk, for the CPU and the GPU.
 *
 * It is written for the lanes of kernels/particles/lanes.h. */
#pragma once

#include "kernels/particles/spline.h"
#include "kernels/particles/tree.h"

/* A node as a source, after the reals of a point: its moments times -3, and half of the
 * trace of those. */
enum { DC_SOURCE_MOMENT = DC_POINT_REALS, DC_SOURCE_TRACE = DC_SOURCE_MOMENT + 6, DC_SOURCE_REALS };

#define DC_MOMENT_FACTOR (-3.0)

/* A node takes about as long as this many points, and a far one half as long as one. */
enum { DC_NODE_COST = 3 };

/* A group's shape, in the walk's precision: half of its box's sides, and these. */
enum { DC_GROUP_RADIUS2 = 3, DC_GROUP_LEAST_SOFTENING2, DC_GROUP_MOST_SOFTENING2, DC_GROUP_REALS };

DC_ON_REALS void dc_shape_of(const dc_group *group, real *shape) {
    for (int axis = 0; axis < 3; axis++)
        shape[axis] = (real)group->box.half[axis];
    shape[DC_GROUP_RADIUS2] = (real)group->radius2;
    shape[DC_GROUP_LEAST_SOFTENING2] = (real)group->least_softening2;
    shape[DC_GROUP_MOST_SOFTENING2] = (real)group->most_softening2;
}

/* `shift` leads from the centre of the group's box to the node's. */
DC_ON_REALS bool dc_is_near(const real *shift, const real *half, real opening2) {
    real sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        const real gap = (shift[axis] < 0 ? -shift[axis] : shift[axis]) - half[axis];
        sum += gap > 0 ? gap * gap : 0;
    }
    return sum <= opening2;
}

/* A node that holds one of the group's own bodies is opened too, so that none pulls on itself. */
DC_INLINE bool dc_holds_own(int32_t first, int32_t count, const dc_group *group) {
    return first < group->first + group->count && group->first < first + count;
}

/* The whole group's time, shared among its bodies. */
DC_INLINE uint64_t dc_cost_of(const dc_group *group, int64_t nodes, int64_t points, int64_t far) {
    return (uint64_t)(DC_NODE_COST * nodes + points + far / 2) * DC_GROUP_BODIES /
           (uint64_t)group->count;
}

DC_INLINE void dc_add_walk(const dc_tree_job *job, int64_t at, const double sum[4], uint64_t cost) {
    dc_tree_body *body = &job->bodies[at];
    for (int axis = 0; axis < 3; axis++)
        body->acceleration[axis] += sum[axis] * job->acceleration_unit;
    if (job->with_potential)
        job->potential[at] -= sum[3] * job->potential_unit;
    const uint64_t room = DC_MOST_COST - 1 - dc_cost_in(body->tag);
    if (dc_is_due(body->tag, job->resting))
        body->tag += (cost < room ? cost : room) << DC_COST_SHIFT;
}

/* A target is its place and its softening's square. Returns r^2 + eps^2. */
DC_ON_LANES vector dc_reach(const vector *target, const vector *source, vector *gap) {
    vector r2 = larger(target[3], source[DC_POINT_SOFTENING2]);
    for (int axis = 0; axis < 3; axis++) {
        gap[axis] = source[axis] - target[axis];
        r2 = mul_add(gap[axis], gap[axis], r2);
    }
    return r2;
}

/* `y` is 1 / r. The sums are the acceleration and the depth of the potential. */
DC_ON_LANES void dc_pull_point(const vector *gap, vector mass, vector y, vector *sum) {
    const vector depth = mass * y, strength = depth * (y * y);
    for (int axis = 0; axis < 3; axis++)
        sum[axis] = mul_add(strength, gap[axis], sum[axis]);
    sum[3] += depth;
}

/* Turns a node's offset `u` into u / R^2, with which no power of R leaves the range of floats.
 * Returns u q u, for its moments q. */
DC_ON_LANES vector dc_turn_moments(const vector *q, vector y2, vector *u, vector *qu) {
    for (int axis = 0; axis < 3; axis++)
        u[axis] *= y2;
    qu[0] = mul_add(q[0], u[0], mul_add(q[3], u[1], q[4] * u[2]));
    qu[1] = mul_add(q[3], u[0], mul_add(q[1], u[1], q[5] * u[2]));
    qu[2] = mul_add(q[4], u[0], mul_add(q[5], u[1], q[2] * u[2]));
    return mul_add(u[0], qu[0], mul_add(u[1], qu[1], u[2] * qu[2]));
}

/* The softened field to second order. */
DC_ON_LANES void dc_pull_node(const vector *target, const vector *source, vector *sum) {
    const vector mass = source[DC_POINT_MASS];
    vector u[3], qu[3];
    const vector y = inverse_sqrt(dc_reach(target, source, u)), y2 = y * y;
    const vector uqu = dc_turn_moments(source + DC_SOURCE_MOMENT, y2, u, qu);
    const vector plain = mul_add(source[DC_SOURCE_TRACE], y2, mass);
    const vector along = y * mul_add(DC_LANES(-2.5F), uqu, plain), across = y * y2;
    for (int axis = 0; axis < 3; axis++)
        sum[axis] = mul_add(along, u[axis], mul_add(across, qu[axis], sum[axis]));
    const vector bulge = mul_add(DC_LANES(1.0 / 3), source[DC_SOURCE_TRACE] * y2, mass);
    sum[3] = mul_add(y, mul_add(DC_LANES(-0.5F), uqu, bulge), sum[3]);
}

/* The same three under the spline. The first returns 1 / R, and fills in the shapes. */
DC_ON_LANES vector dc_reach_spline(const vector *target, const vector *source, vector *gap,
                                   vector *shape) {
    const vector reach2 = dc_spline_reach2(larger(target[3], source[DC_POINT_SOFTENING2]));
    vector r2 = DC_LANES(0);
    for (int axis = 0; axis < 3; axis++) {
        gap[axis] = source[axis] - target[axis];
        r2 = mul_add(gap[axis], gap[axis], r2);
    }
    const vector y = inverse_sqrt(larger(reach2, r2));
    for (int k = 0; k < DC_SHAPES; k++)
        shape[k] = DC_LANES(1);
    if (any_below(r2, reach2))
        dc_spline_shapes(r2, reach2, y, shape);
    return y;
}

DC_ON_LANES void dc_pull_spline_point(const vector *gap, vector mass, vector y, const vector *shape,
                                      vector *sum) {
    const vector depth = mass * y, strength = depth * shape[DC_SHAPE_PULL] * (y * y);
    for (int axis = 0; axis < 3; axis++)
        sum[axis] = mul_add(strength, gap[axis], sum[axis]);
    sum[3] = mul_add(depth, shape[DC_SHAPE_DEPTH], sum[3]);
}

/* A node at the gap `u`, under any kernel that has shapes. */
DC_ON_LANES void dc_pull_shaped_node(const vector *source, vector *u, vector y, const vector *shape,
                                     vector *sum) {
    vector qu[3];
    const vector y2 = y * y;
    const vector uqu = dc_turn_moments(source + DC_SOURCE_MOMENT, y2, u, qu);
    const vector mass = source[DC_POINT_MASS], trace = source[DC_SOURCE_TRACE] * y2;
    const vector plain = mul_add(trace, shape[DC_SHAPE_TIDE], mass * shape[DC_SHAPE_PULL]);
    const vector along = y * mul_add(DC_LANES(-2.5) * shape[DC_SHAPE_THIRD], uqu, plain);
    const vector across = y * y2 * shape[DC_SHAPE_TIDE];
    for (int axis = 0; axis < 3; axis++)
        sum[axis] = mul_add(along, u[axis], mul_add(across, qu[axis], sum[axis]));
    const vector bulge =
        mul_add(DC_LANES(1.0 / 3) * shape[DC_SHAPE_PULL], trace, mass * shape[DC_SHAPE_DEPTH]);
    sum[3] = mul_add(y, mul_add(DC_LANES(-0.5) * shape[DC_SHAPE_TIDE], uqu, bulge), sum[3]);
}

DC_ON_LANES void dc_pull_spline_node(const vector *target, const vector *source, vector *sum) {
    vector u[3], shape[DC_SHAPES];
    const vector y = dc_reach_spline(target, source, u, shape);
    dc_pull_shaped_node(source, u, y, shape, sum);
}
