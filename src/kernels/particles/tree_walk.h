/* The choices and the arithmetic of a walk, for the CPU and the GPU.
 *
 * C includes host/simd.h first, and works on a `vector` of targets; CUDA works on one. */
#pragma once

#include "kernels/particles/tree.h"

#ifdef __CUDACC__
#define DC_ON_LANES template <class vector> __device__ __forceinline__
#define DC_LANES(value) vector(value)
#else
#define DC_ON_LANES static inline __attribute__((always_inline))
#define DC_LANES(value) splat(value)
#endif

/* A node as a source, after the reals of a point: its moments times -3, and half of the
 * trace of those. */
enum { DC_SOURCE_MOMENT = DC_POINT_REALS, DC_SOURCE_TRACE = DC_SOURCE_MOMENT + 6, DC_SOURCE_REALS };

#define DC_MOMENT_FACTOR (-3.0)

/* A node takes about as long as this many points. */
enum { DC_NODE_COST = 3 };

/* A node that holds one of the group's own bodies is opened too, so that none pulls on itself. */
DC_INLINE bool dc_must_open(const dc_tree_node *node, const dc_group *group, bool foreign) {
    return dc_distance2(&group->box, node->centre) <= node->opening2 ||
           (!foreign && node->first < group->first + group->count &&
            group->first < node->first + node->count);
}

/* The whole group's time, shared among its bodies. */
DC_INLINE uint64_t dc_cost_of(const dc_group *group, int64_t nodes, int64_t points) {
    return (uint64_t)(DC_NODE_COST * nodes + points) * DC_GROUP_BODIES / (uint64_t)group->count;
}

DC_INLINE void dc_add_walk(const dc_tree_job *job, int64_t at, const double sum[4], uint64_t cost) {
    dc_tree_body *body = &job->bodies[at];
    for (int axis = 0; axis < 3; axis++)
        body->acceleration[axis] += sum[axis] * job->acceleration_unit;
    if (job->with_potential)
        job->potential[at] -= sum[3] * job->potential_unit;
    const uint64_t most = (UINT64_MAX >> DC_INDEX_BITS) - 1,
                   total = (body->tag >> DC_INDEX_BITS) + cost;
    body->tag = (uint64_t)dc_index_of(body) | (total < most ? total : most) << DC_INDEX_BITS;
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

/* The softened field to second order. With u = d / R^2 no power of R leaves the range of floats. */
DC_ON_LANES void dc_pull_node(const vector *target, const vector *source, vector *sum) {
    const vector *q = source + DC_SOURCE_MOMENT, mass = source[DC_POINT_MASS];
    vector u[3];
    const vector y = inverse_sqrt(dc_reach(target, source, u)), y2 = y * y;
    for (int axis = 0; axis < 3; axis++)
        u[axis] *= y2;
    const vector qu[] = {mul_add(q[0], u[0], mul_add(q[3], u[1], q[4] * u[2])),
                         mul_add(q[3], u[0], mul_add(q[1], u[1], q[5] * u[2])),
                         mul_add(q[4], u[0], mul_add(q[5], u[1], q[2] * u[2]))};
    const vector uqu = mul_add(u[0], qu[0], mul_add(u[1], qu[1], u[2] * qu[2]));
    const vector plain = mul_add(source[DC_SOURCE_TRACE], y2, mass);
    const vector along = y * mul_add(DC_LANES(-2.5F), uqu, plain), across = y * y2;
    for (int axis = 0; axis < 3; axis++)
        sum[axis] = mul_add(along, u[axis], mul_add(across, qu[axis], sum[axis]));
    const vector bulge = mul_add(DC_LANES(1.0 / 3), source[DC_SOURCE_TRACE] * y2, mass);
    sum[3] = mul_add(y, mul_add(DC_LANES(-0.5F), uqu, bulge), sum[3]);
}
