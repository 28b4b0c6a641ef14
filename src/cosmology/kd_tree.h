/* A balanced k-d tree over points in a periodic cube. */
#pragma once

#include "base/arena.h"
#include "base/sizes.h"

typedef struct {
    double x[3];
    int64_t tag;
} dc_kd_point;

typedef struct {
    double low[3], high[3]; /* its bounding box */
    dc_range points;
} dc_kd_node;

/* The root is node 1, and the children of node i are 2 i and 2 i + 1. */
typedef struct {
    double side;
    dc_kd_point *points;
    dc_kd_node *nodes;
    int64_t leaves; /* their number, and the first of them */
} dc_kd_tree;

/* The most that its nodes take for each point. */
enum { DC_KD_BYTES = 16 };

/* It reorders the points, which must be wrapped. */
dc_status dc_kd_build(dc_kd_tree *tree, dc_kd_point *points, int64_t count, double side,
                      dc_arena *arena, dc_error *error);

/* Bounds on the squared distance between the points of two nodes. They round as
 * dc_periodic_distance2 does, so no result depends on the shape of a tree. */
typedef struct {
    double least, most;
} dc_kd_bounds;

static inline dc_kd_bounds dc_kd_distances(const dc_kd_node *a, const dc_kd_node *b, double side) {
    dc_kd_bounds bounds = {0};
    for (int axis = 0; axis < 3; axis++) {
        const double up = b->low[axis] - a->high[axis], down = a->low[axis] - b->high[axis];
        const double gap = up > down ? up : down, far = up > down ? -down : -up;
        const double near = gap > 0 ? gap : 0;
        const double least = near < side - far ? near : side - far;
        const double most = far < side - near ? far : side - near;
        bounds.least += least * least;
        bounds.most += most * most;
    }
    return bounds;
}

/* The nearest point within `reach`, and among equals the one whose tag has the lowest `rank`; or
 * NULL. */
const dc_kd_point *dc_kd_nearest(const dc_kd_tree *tree, const double x[3], double reach,
                                 const int64_t *rank);
