#include "cosmology/kd_tree.h"

#include "base/partition.h"
#include "kernels/mesh/periodic.h"

enum { LEAF_POINTS = 16, DEEPEST = 64 };

#define PRECEDES(name, axis)                                                                       \
    static inline bool name(const void *a, const void *b) {                                        \
        return ((const dc_kd_point *)a)->x[axis] < ((const dc_kd_point *)b)->x[axis];              \
    }
PRECEDES(lower_x, 0)
PRECEDES(lower_y, 1)
PRECEDES(lower_z, 2)

/* Quickselect: brings the `wanted` lowest points to the front. */
static void select_lowest(dc_kd_point *points, int64_t count, int64_t wanted, int axis) {
    while (wanted > 0 && wanted < count) {
        const dc_range equal = axis == 0   ? dc_partition(points, count, sizeof *points, lower_x)
                               : axis == 1 ? dc_partition(points, count, sizeof *points, lower_y)
                                           : dc_partition(points, count, sizeof *points, lower_z);
        const int64_t settled = wanted < equal.first ? 0 : dc_range_end(equal);
        count = settled ? count - settled : equal.first;
        points += settled;
        wanted -= settled;
    }
}

static void split(const dc_kd_tree *tree, int64_t index) {
    dc_kd_node *node = &tree->nodes[index];
    dc_kd_point *points = tree->points + node->points.first;
    int widest = 0;
    for (int axis = 0; axis < 3; axis++) {
        double low = tree->side, high = 0;
        for (int64_t i = 0; i < node->points.count; i++) {
            low = points[i].x[axis] < low ? points[i].x[axis] : low;
            high = points[i].x[axis] > high ? points[i].x[axis] : high;
        }
        node->low[axis] = low;
        node->high[axis] = high;
        widest = high - low > node->high[widest] - node->low[widest] ? axis : widest;
    }
    if (index >= tree->leaves)
        return;
    for (int child = 0; child < 2; child++)
        tree->nodes[2 * index + child].points = dc_split_range(node->points, 2, child);
    select_lowest(points, node->points.count, tree->nodes[2 * index].points.count, widest);
}

dc_status dc_kd_build(dc_kd_tree *tree, dc_kd_point *points, int64_t count, double side,
                      dc_arena *arena, dc_error *error) {
    *tree = (dc_kd_tree){side, points, .leaves = 1};
    while (tree->leaves * LEAF_POINTS < count)
        tree->leaves *= 2;
    tree->nodes = dc_arena_alloc(arena, 2 * tree->leaves, sizeof *tree->nodes, error);
    if (!tree->nodes)
        return error->status;
    tree->nodes[1].points.count = count;
    for (int64_t level = 1; level <= tree->leaves; level *= 2) {
#pragma omp parallel for
        for (int64_t index = level; index < 2 * level; index++)
            split(tree, index);
    }
    return DC_OK;
}

const dc_kd_point *dc_kd_nearest(const dc_kd_tree *tree, const double x[3], double reach,
                                 const int64_t *rank) {
    const dc_kd_node place = {{x[0], x[1], x[2]}, {x[0], x[1], x[2]}};
    const dc_kd_point *nearest = NULL;
    double best = reach * reach;
    int64_t stack[DEEPEST] = {1};
    for (int depth = 1; depth;) {
        const int64_t index = stack[--depth];
        const dc_kd_node *node = &tree->nodes[index];
        if (dc_kd_distances(&place, node, tree->side).least > best)
            continue;
        if (index < tree->leaves) {
            const dc_kd_node *children = &tree->nodes[2 * index];
            const bool second_nearer = dc_kd_distances(&place, children + 1, tree->side).least <
                                       dc_kd_distances(&place, children, tree->side).least;
            stack[depth++] = 2 * index + !second_nearer;
            stack[depth++] = 2 * index + second_nearer;
            continue;
        }
        for (int64_t i = node->points.first; i < dc_range_end(node->points); i++) {
            const dc_kd_point *point = &tree->points[i];
            const double distance2 = dc_periodic_distance2(x, point->x, tree->side);
            if (distance2 < best ||
                (distance2 == best && (!nearest || rank[point->tag] < rank[nearest->tag]))) {
                best = distance2;
                nearest = point;
            }
        }
    }
    return nearest;
}
