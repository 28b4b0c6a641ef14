/* One group's walk on one core. Compiled for each instruction set and precision (host/simd.h).
 *
 * The walk lists its sources in batches; the group's bodies then meet each batch in vectors. */
#include "host/particles/tree.h"
#include "host/simd.h"

#include "kernels/particles/tree_local.h"
#include "kernels/particles/tree_split.h"

enum { VECTORS = DC_GROUP_BODIES / LANES, BATCH = 128 };

/* So many vectors of targets at a time keep their sums in registers. */
enum { TOGETHER = VECTOR_BYTES == 64 ? 2 : 1 };

typedef struct {
    vector target[VECTORS][4], far[DC_SOURCE_REALS], local[DC_LOCAL_REALS], radius;
    double sum[DC_GROUP_BODIES][4];
    real nodes[BATCH][DC_SOURCE_REALS], points[BATCH + DC_LEAF_BODIES][DC_POINT_REALS];
    int vectors, node_count, point_count, far_count;
    bool spline, periodic;
    vector cutoff[DC_CUTOFF_REALS];
} meeting;

static inline void keep_sums(meeting *meeting, int first, vector sum[TOGETHER][4]) {
    for (int lane = 0; lane < TOGETHER * LANES; lane++)
        for (int c = 0; c < 4; c++)
            meeting->sum[first * LANES + lane][c] += sum[lane / LANES][c][lane % LANES];
}

DC_ON_LANES void meet_nodes_by(meeting *meeting, bool spline, bool periodic) {
    for (int first = 0; first < meeting->vectors; first += TOGETHER) {
        vector sum[TOGETHER][4] = {{{0}}};
        for (int i = 0; i < meeting->node_count; i++) {
            vector source[DC_SOURCE_REALS];
            for (int k = 0; k < DC_SOURCE_REALS; k++)
                source[k] = splat(meeting->nodes[i][k]);
#pragma GCC unroll 2
            for (int v = 0; v < TOGETHER; v++)
                if (periodic)
                    dc_pull_split_node(meeting->cutoff, meeting->target[first + v], source, spline,
                                       sum[v]);
                else if (spline)
                    dc_pull_spline_node(meeting->target[first + v], source, sum[v]);
                else
                    dc_pull_node(meeting->target[first + v], source, sum[v]);
        }
        keep_sums(meeting, first, sum);
    }
    meeting->node_count = 0;
}

static void meet_nodes(meeting *meeting) {
    if (meeting->periodic && meeting->spline)
        meet_nodes_by(meeting, true, true);
    else if (meeting->periodic)
        meet_nodes_by(meeting, false, true);
    else if (meeting->spline)
        meet_nodes_by(meeting, true, false);
    else
        meet_nodes_by(meeting, false, false);
}

/* `spared` is a lane of the first vector of `target` that is the point itself, or lies outside.
 * `cutoff` counts only in a periodic box. */
DC_ON_LANES void meet_point(const real *point, const vector *target, int64_t spared, bool spline,
                            bool periodic, const vector *cutoff, vector *sum) {
    vector source[DC_POINT_REALS], gap[3], shape[DC_SHAPES], squares[2];
    for (int k = 0; k < DC_POINT_REALS; k++)
        source[k] = splat(point[k]);
    vector y = periodic ? dc_reach_split(target, source, spline, gap, shape, squares)
               : spline ? dc_reach_spline(target, source, gap, shape)
                        : inverse_sqrt(dc_reach(target, source, gap));
    if (spared >= 0 && spared < LANES) {
        y = without_lane(y, (int)spared);
        source[DC_POINT_MASS] = without_lane(source[DC_POINT_MASS], (int)spared);
    }
    if (periodic)
        dc_pull_split_point(cutoff, gap, squares[0], source[DC_POINT_MASS], y, shape, sum);
    else if (spline)
        dc_pull_spline_point(gap, source[DC_POINT_MASS], y, shape, sum);
    else
        dc_pull_point(gap, source[DC_POINT_MASS], y, sum);
}

/* `selves` is NULL, or has each point's place in the group. */
DC_ON_LANES void meet_points_by(meeting *meeting, const real (*points)[DC_POINT_REALS], int count,
                                const int *selves, bool spline, bool periodic) {
    for (int first = 0; first < meeting->vectors; first += TOGETHER) {
        vector sum[TOGETHER][4] = {{{0}}};
        for (int i = 0; i < count; i++)
#pragma GCC unroll 2
            for (int v = 0; v < TOGETHER; v++)
                meet_point(points[i], meeting->target[first + v],
                           selves ? selves[i] - (first + v) * LANES : -1, spline, periodic,
                           meeting->cutoff, sum[v]);
        keep_sums(meeting, first, sum);
    }
}

DC_ON_LANES void meet_points(meeting *meeting, const real (*points)[DC_POINT_REALS], int count,
                             const int *selves) {
    if (meeting->periodic && meeting->spline)
        meet_points_by(meeting, points, count, selves, true, true);
    else if (meeting->periodic)
        meet_points_by(meeting, points, count, selves, false, true);
    else if (meeting->spline)
        meet_points_by(meeting, points, count, selves, true, false);
    else
        meet_points_by(meeting, points, count, selves, false, false);
}

static void meet_others(meeting *meeting) {
    meet_points(meeting, (const real(*)[DC_POINT_REALS])meeting->points, meeting->point_count,
                NULL);
    meeting->point_count = 0;
}

static void start_meeting(meeting *meeting, const dc_tree_job *job, const dc_group *group) {
    meeting->vectors = (group->count + LANES - 1) / LANES;
    meeting->spline = job->spline;
    meeting->periodic = job->split.side > 0;
    for (int k = 0; meeting->periodic && k < DC_CUTOFF_REALS; k++)
        meeting->cutoff[k] = splat((real)dc_cutoff_real(job->split.cutoff, k));
    meeting->node_count = meeting->point_count = meeting->far_count = 0;
    meeting->radius = splat((real)sqrt(group->radius2));
    memset(meeting->local, 0, sizeof meeting->local);
    memset(meeting->sum, 0, sizeof meeting->sum);
    for (int lane = 0; lane < DC_GROUP_BODIES; lane++) {
        const dc_tree_body *body = &job->bodies[group->first + (lane < group->count ? lane : 0)];
        vector *target = meeting->target[lane / LANES];
        for (int axis = 0; axis < 3; axis++)
            target[axis][lane % LANES] =
                (real)(body->position[axis] * job->inverse_length - group->box.centre[axis]);
        target[3][lane % LANES] = (real)body->softening2;
    }
}

static inline void describe(const dc_tree_node *node, const real shift[3], real *source,
                            int64_t stride) {
    for (int axis = 0; axis < 3; axis++)
        source[axis * stride] = shift[axis];
    source[DC_POINT_MASS * stride] = (real)node->mass;
    source[DC_POINT_SOFTENING2 * stride] = (real)node->softening2;
    for (int k = 0; k < 6; k++)
        source[(DC_SOURCE_MOMENT + k) * stride] = (real)(DC_MOMENT_FACTOR * node->moment[k]);
    source[DC_SOURCE_TRACE * stride] =
        (real)(DC_MOMENT_FACTOR / 2 * (node->moment[0] + node->moment[1] + node->moment[2]));
}

static void list_node(meeting *meeting, const dc_tree_node *node, const real shift[3]) {
    describe(node, shift, meeting->nodes[meeting->node_count], 1);
    if (++meeting->node_count == BATCH)
        meet_nodes(meeting);
}

static void list_far(meeting *meeting, const dc_group *group, const dc_tree_node *node,
                     const real shift[3]) {
    describe(node, shift, (real *)meeting->far + meeting->far_count, LANES);
    if (++meeting->far_count < LANES)
        return;
    meeting->far_count = 0;
    dc_expand_node(meeting->far,
                   meeting->spline ? splat(0)
                                   : larger(meeting->far[DC_POINT_SOFTENING2],
                                            splat((real)group->most_softening2)),
                   meeting->radius, meeting->local);
}

static void meet_far(meeting *meeting, const dc_group *group) {
    while (meeting->far_count)
        list_far(meeting, group, &(dc_tree_node){0}, (real[]){1, 1, 1});
    for (int k = 0; k < DC_LOCAL_REALS; k++)
        meeting->local[k] = splat(lane_sum(meeting->local[k]));
    for (int first = 0; first < meeting->vectors; first += TOGETHER) {
        vector sum[TOGETHER][4] = {{{0}}};
        for (int v = 0; v < TOGETHER; v++)
            dc_evaluate_local(meeting->local, meeting->radius, meeting->target[first + v], sum[v]);
        keep_sums(meeting, first, sum);
    }
}

/* What a walk keeps from one image of its group to the next. */
typedef struct {
    const dc_tree_job *job;
    const dc_group *group;
    real shape[DC_GROUP_REALS];
    int64_t nodes, points, far;
    /* The group's own bodies, as sources. */
    real own[DC_GROUP_BODIES][DC_POINT_REALS];
    int selves[DC_GROUP_BODIES], own_count;
} walker;

static inline bool in_range(const meeting *meeting, const walker *walker, const real shift[3]) {
    return !meeting->periodic || dc_is_near(shift, walker->shape, meeting->cutoff[DC_CUTOFF2][0]);
}

static void list_points(meeting *meeting, walker *walker, bool home, const dc_tree_node *leaf,
                        const real shift[3]) {
    const dc_group *group = walker->group;
    for (int32_t at = leaf->first; at < leaf->first + leaf->count; at++) {
        const real *point = (const real *)walker->job->points + (int64_t)at * DC_POINT_REALS;
        if (point[DC_POINT_MASS] == 0)
            continue;
        const bool is_own = home && at >= group->first && at < group->first + group->count;
        if (is_own)
            walker->selves[walker->own_count] = at - group->first;
        real *to =
            is_own ? walker->own[walker->own_count++] : meeting->points[meeting->point_count];
        for (int k = 0; k < DC_POINT_REALS; k++)
            to[k] = k < 3 ? point[k] + shift[k] : point[k];
        const bool listed = !is_own && in_range(meeting, walker, to);
        meeting->point_count += listed;
        walker->points += listed || is_own;
    }
    if (meeting->point_count >= BATCH)
        meet_others(meeting);
}

/* For the group at that centre. At `home`, the nodes hold its own bodies. */
static void descend(meeting *meeting, walker *walker, const double centre[3], bool home) {
    const dc_tree_job *job = walker->job;
    const dc_group *group = walker->group;
    const dc_tree_node *opened[8 * DC_TREE_LEVELS], *next = job->nodes, *end = next + job->roots;
    for (int waiting = 0; next < end || waiting > 0; next++) {
        if (next >= end && waiting > 0) {
            const dc_tree_node *parent = opened[--waiting];
            next = job->nodes + parent->child;
            end = next + parent->children;
        }
        if (next->mass == 0)
            continue;
        real shift[3];
        for (int axis = 0; axis < 3; axis++)
            shift[axis] = (real)(next->centre[axis] - centre[axis]);
        const bool open = dc_is_near(shift, walker->shape, (real)next->opening2) ||
                          (home && dc_holds_own(next->first, next->count, group));
        if (open && next->children) {
            opened[waiting++] = next;
            __builtin_prefetch(job->nodes + next->child);
            continue;
        }
        if (open) {
            list_points(meeting, walker, home, next, shift);
        } else if (!meeting->periodic && dc_is_far(shift, walker->shape, (real)next->softening2,
                                                   next->far2, job->spline)) {
            list_far(meeting, group, next, shift);
            walker->far++;
        } else if (in_range(meeting, walker, shift)) {
            list_node(meeting, next, shift);
            walker->nodes++;
        }
    }
}

static void walk(const dc_tree_job *job, const dc_group *group, uint64_t counts[2]) {
    meeting meeting;
    walker walker = {job, group};
    start_meeting(&meeting, job, group);
    dc_shape_of(group, walker.shape);
    for (int image = 0; meeting.periodic && image < DC_IMAGES; image++) {
        double centre[3];
        if (dc_place_image(job, &group->box, image, centre))
            descend(&meeting, &walker, centre, image == DC_HOME_IMAGE && !job->foreign);
    }
    if (!meeting.periodic) {
        descend(&meeting, &walker, group->box.centre, !job->foreign);
        meet_far(&meeting, group);
    }
    meet_nodes(&meeting);
    meet_others(&meeting);
    meet_points(&meeting, (const real(*)[DC_POINT_REALS])walker.own, walker.own_count,
                walker.selves);
    const uint64_t cost = dc_cost_of(group, walker.nodes, walker.points, walker.far);
    for (int lane = 0; lane < group->count; lane++)
        dc_add_walk(job, group->first + lane, meeting.sum[lane], cost);
    counts[0] += (uint64_t)((walker.nodes + walker.points) * group->count + walker.far);
    counts[1] += cost * (uint64_t)group->count;
}

/* The target's image that lies nearest to the point, in a box of side 1. */
DC_ON_LANES void meet_nearest(const real *point, const vector *target, int64_t spared, bool spline,
                              const vector *cutoff, vector *sum) {
    vector image[4] = {[3] = target[3]};
    for (int axis = 0; axis < 3; axis++) {
        const vector gap = splat(point[axis]) - target[axis];
        image[axis] = target[axis] + where_below(gap, splat(-0.5F), splat(-1),
                                                 where_below(splat(0.5F), gap, splat(1), splat(0)));
    }
    meet_point(point, image, spared, spline, true, cutoff, sum);
}

static void sum_plainly(const dc_plain_job *job, int64_t first) {
    enum { COUNT = DC_PLAIN_TARGETS / LANES };
    vector target[COUNT][4], sum[COUNT][4] = {{{0}}};
    int64_t self[DC_PLAIN_TARGETS];
    vector cutoff[DC_CUTOFF_REALS];
    for (int k = 0; k < DC_CUTOFF_REALS; k++)
        cutoff[k] = splat((real)dc_cutoff_real(0.5, k));
    for (int lane = 0; lane < DC_PLAIN_TARGETS; lane++) {
        const int64_t body = dc_min(first + lane, job->count - 1);
        for (int k = 0; k < 4; k++)
            target[lane / LANES][k][lane % LANES] =
                (real)(k < 3 ? job->position[3 * body + k] * job->inverse_length
                             : pow(job->softening[body] * job->inverse_length, 2));
        self[lane] = first + lane < job->count ? job->self[body] : INT64_MAX;
    }
    /* The bodies come in order of index, so the next self-interaction to skip is known. */
    int due = 0;
    for (int64_t i = 0; i < job->sources; i++) {
        const double *x = job->source_position + 3 * i, unit = job->inverse_length;
        const double softening = job->source_softening[i] * unit;
        const real point[] = {(real)(x[0] * unit), (real)(x[1] * unit), (real)(x[2] * unit),
                              (real)(job->source_mass[i] * job->inverse_mass),
                              (real)(softening * softening)};
        while (due + 1 < DC_PLAIN_TARGETS && self[due] < i)
            due++;
        for (int v = 0; v < COUNT && point[DC_POINT_MASS] > 0; v++) {
            const int64_t spared = self[due] == i ? due - v * LANES : -1;
            if (job->periodic)
                meet_nearest(point, target[v], spared, job->spline, cutoff, sum[v]);
            else
                meet_point(point, target[v], spared, job->spline, false, NULL, sum[v]);
        }
    }
    for (int lane = 0; lane < dc_min(DC_PLAIN_TARGETS, job->count - first); lane++)
        for (int axis = 0; axis < 3; axis++)
            job->acceleration[3 * (first + lane) + axis] = sum[lane / LANES][axis][lane % LANES];
}

const dc_tree_loops DC_SIMD_TABLE = {.walk = walk, .sum_plainly = sum_plainly};
