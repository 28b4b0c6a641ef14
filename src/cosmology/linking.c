/* A walk over pairs of nodes, with union-find. Two nodes that are known to be in one group are
 * never opened, so a dense halo costs no more for each point than the field does. */
#include "cosmology/linking.h"

#include "kernels/mesh/periodic.h"

typedef struct {
    const dc_kd_tree *tree;
    double length2;
    int64_t *parent; /* of each point; never a later one */
    bool *connected; /* for each node: all its points are in one group */
} linker;

static int64_t find(const linker *linker, int64_t point) {
    int64_t *parent = linker->parent;
    while (parent[point] != point)
        point = parent[point] = parent[parent[point]];
    return point;
}

static void unite(const linker *linker, int64_t a, int64_t b) {
    a = find(linker, a);
    b = find(linker, b);
    linker->parent[dc_max(a, b)] = dc_min(a, b);
}

static dc_range points_of(const linker *linker, int64_t node) {
    return linker->tree->nodes[node].points;
}

static bool in_one_group(const linker *linker, int64_t a, int64_t b) {
    return linker->connected[a] && linker->connected[b] &&
           find(linker, points_of(linker, a).first) == find(linker, points_of(linker, b).first);
}

// NOLINTBEGIN(misc-no-recursion): the tree is balanced
static void connect_all(const linker *linker, int64_t node) {
    const dc_range points = points_of(linker, node);
    if (linker->connected[node])
        return;
    linker->connected[node] = true;
    if (node < linker->tree->leaves) {
        connect_all(linker, 2 * node);
        connect_all(linker, 2 * node + 1);
        unite(linker, points.first, dc_range_end(points) - 1);
    } else {
        for (int64_t i = points.first + 1; i < dc_range_end(points); i++)
            unite(linker, points.first, i);
    }
}

/* The two may be the same leaf. */
static void link_leaves(const linker *linker, int64_t a, int64_t b) {
    const dc_kd_tree *tree = linker->tree;
    const dc_range these = points_of(linker, a), those = points_of(linker, b);
    for (int64_t i = these.first; i < dc_range_end(these); i++) {
        const double *x = tree->points[i].x;
        const dc_kd_node place = {{x[0], x[1], x[2]}, {x[0], x[1], x[2]}};
        if (dc_kd_distances(&place, &tree->nodes[b], tree->side).least > linker->length2)
            continue;
        for (int64_t j = a == b ? i + 1 : those.first; j < dc_range_end(those); j++)
            if (dc_periodic_distance2(x, tree->points[j].x, tree->side) <= linker->length2)
                unite(linker, i, j);
    }
}

/* Notes it if links have come to join all of a node's points. */
static void review(const linker *linker, int64_t node) {
    const dc_range points = points_of(linker, node);
    if (linker->connected[node])
        return;
    if (node < linker->tree->leaves) {
        linker->connected[node] = in_one_group(linker, 2 * node, 2 * node + 1);
        return;
    }
    int64_t i = points.first + 1;
    while (i < dc_range_end(points) && find(linker, i) == find(linker, points.first))
        i++;
    linker->connected[node] = i >= dc_range_end(points);
}

static void link_between(const linker *linker, int64_t a, int64_t b) {
    const dc_kd_tree *tree = linker->tree;
    const dc_kd_bounds distance2 = dc_kd_distances(&tree->nodes[a], &tree->nodes[b], tree->side);
    if (distance2.least > linker->length2 || in_one_group(linker, a, b))
        return;
    const int64_t larger = dc_min(a, b), other = dc_max(a, b);
    if (distance2.most <= linker->length2) {
        connect_all(linker, a);
        connect_all(linker, b);
        unite(linker, points_of(linker, a).first, points_of(linker, b).first);
    } else if (larger >= tree->leaves) {
        link_leaves(linker, a, b);
        review(linker, other);
    } else {
        link_between(linker, 2 * larger, other);
        link_between(linker, 2 * larger + 1, other);
    }
    review(linker, larger);
}
// NOLINTEND(misc-no-recursion)

/* From the leaves up. Until a node's turn no link leaves it, so the threads share nothing. */
dc_status dc_link_friends(const dc_kd_tree *tree, double length, int64_t *root, dc_error *error) {
    DC_SCOPED_ARENA(arena);
    const linker linker = {tree, length * length, root,
                           dc_arena_alloc(&arena, 2 * tree->leaves, sizeof(bool), error)};
    if (!linker.connected)
        return error->status;
    const int64_t count = tree->nodes[1].points.count;
    for (int64_t i = 0; i < count; i++)
        root[i] = i;
    for (int64_t level = tree->leaves; level; level /= 2) {
#pragma omp parallel for schedule(dynamic, 1 + level / 1024)
        for (int64_t node = level; node < 2 * level; node++) {
            if (level == tree->leaves)
                link_leaves(&linker, node, node);
            else
                link_between(&linker, 2 * node, 2 * node + 1);
            review(&linker, node);
        }
    }
    for (int64_t i = 0; i < count; i++)
        root[i] = root[root[i]];
    return DC_OK;
}
