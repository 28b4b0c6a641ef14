/* The tree's kernels but the sort and the walk, for one item each. The CPU and the GPU share them.
 *
 * Atomics decide where nodes, groups and migrants lie in memory, and never what is computed. */
#pragma once

#include "kernels/particles/tree_keys.h"

#ifdef __CUDACC__
#define DC_STEP static __device__ __forceinline__
#define DC_TAKE(counter, count) atomicAdd((counter), (count))
#define DC_RAISE(flag, value) atomicMax((flag), (value))
#define DC_LEADING_ZEROS(bits) __clzll(bits)
#define DC_UNROLLED _Pragma("unroll 16")
#define DC_PREFETCH(address) asm volatile("prefetch.global.L2 [%0];" ::"l"(address))
#define DC_SEARCH_BITS 2 /* that a step of a search finds; a card has loads to spare */

/* Few items have a new extreme, so a plain read saves most of the atomic operations. */
DC_STEP void dc_widen(uint64_t *bound, uint64_t key) {
    unsigned long long *word = reinterpret_cast<unsigned long long *>(bound);
    if (key > __ldcg(word))
        atomicMax(word, key);
}
#else
#define DC_STEP static inline
#define DC_TAKE(counter, count) __atomic_fetch_add((counter), (count), __ATOMIC_RELAXED)
#define DC_LEADING_ZEROS(bits) __builtin_clzll(bits)
#define DC_UNROLLED
#define DC_PREFETCH(address) (void)(address)
#define DC_SEARCH_BITS 1

#define DC_RAISE(flag, value)                                                                      \
    for (__typeof__(*(flag)) seen = __atomic_load_n((flag), __ATOMIC_RELAXED);                     \
         seen < (value) && !__atomic_compare_exchange_n((flag), &seen, (value), true,              \
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED);)      \
    continue

DC_STEP void dc_widen(uint64_t *bound, uint64_t key) { // NOLINT(readability-non-const-parameter)
    DC_RAISE(bound, key);
}
#endif

/* Migration. The items are the bodies, but for `receive`. */

DC_STEP void dc_tree_sample(const dc_tree_job *job, int64_t i) {
    const dc_tree_body *body = &job->bodies[i];
    if (dc_index_of(body) % job->stride)
        return;
    dc_key_sample *sample = (dc_key_sample *)job->samples + dc_index_of(body) / job->stride;
    sample->key = dc_key_at(&job->space, body, true);
    sample->cost = dc_cost_in(body->tag);
}

DC_STEP int dc_domain_of(const dc_tree_job *job, dc_key key) {
    int low = 0, high = job->ranks - 1;
    while (low < high) {
        const int middle = (low + high) / 2;
        if (dc_key_before(key, job->borders[middle]))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Notes the body's rank in order[0], and counts those that leave. Its key's low word matters only
 * where a border has the same high word. */
DC_STEP void dc_tree_route(const dc_tree_job *job, int64_t i) {
    const uint64_t high = dc_key_at(&job->space, &job->bodies[i], false).high;
    int rank = dc_domain_of(job, (dc_key){high, UINT64_MAX});
    if (rank && job->borders[rank - 1].high == high)
        rank = dc_domain_of(job, dc_key_at(&job->space, &job->bodies[i], true));
    job->order[0][i] = (uint32_t)rank;
    if (rank != job->rank)
        DC_TAKE(&job->posted[rank], 1);
}

/* Moves a leaver from `from` into `bodies`, at its rank's `posted`, and notes its hole in order[1].
 */
DC_STEP void dc_tree_post(const dc_tree_job *job, int64_t i) {
    if (job->order[0][i] == (uint32_t)job->rank)
        return;
    const int32_t place = DC_TAKE(&job->posted[job->order[0][i]], 1);
    job->bodies[place] = job->from[i];
    job->order[1][place] = (uint32_t)i;
    ((dc_tree_body *)job->from)[i].tag = DC_GONE;
}

DC_STEP void dc_tree_receive(const dc_tree_job *job, int64_t i) {
    job->bodies[i < job->holes ? job->order[1][i] : job->body_count + i - job->holes] =
        job->from[i];
}

/* Sorting. The items are the bodies of `from`. */

DC_STEP void dc_tree_key(const dc_tree_job *job, int64_t i) {
    if (!job->reordered)
        job->order[0][i] = (uint32_t)i;
    const dc_tree_body *body = &job->from[job->order[0][i]];
    if (body->tag == DC_GONE)
        job->keys[0][i] = UINT64_MAX;
    else if (job->word == DC_KEY_INDEX)
        job->keys[0][i] = (uint64_t)dc_index_of(body);
    else if (job->word == DC_KEY_LOW)
        job->keys[0][i] = dc_key_at(&job->space, body, true).low;
    else
        job->keys[0][i] = dc_key_at(&job->space, body, false).high;
}

/* Puts two equal keys in the input's order, so that nothing depends on where the bodies lay before.
 * Three equal keys may be a tight subsystem, which needs the longer keys. */
DC_STEP void dc_tree_untie(const dc_tree_job *job, int64_t i) {
    const uint64_t *keys = job->keys[0] + i;
    uint32_t *order = job->order[0] + i;
    if (i + 1 == job->count || keys[1] != keys[0] || (i && keys[-1] == keys[0]))
        return;
    if (i + 2 < job->count && keys[2] == keys[0])
        DC_RAISE(&job->tally->crowded, 1);
    const uint32_t first = order[0], second = order[1];
    if (dc_index_of(&job->from[first]) > dc_index_of(&job->from[second])) {
        order[0] = second;
        order[1] = first;
    }
}

DC_STEP void dc_tree_gather(const dc_tree_job *job, int64_t i) {
    dc_tree_body body = job->from[job->order[0][i]];
    if (dc_is_due(body.tag, job->resting))
        body.tag -= dc_cost_in(body.tag) << DC_COST_SHIFT;
    job->bodies[i] = body;
    if (job->with_potential)
        job->potential[i] = 0;
    if (job->deep)
        job->keys[1][i] = dc_key_at(&job->space, &body, true).low;
}

/* Building. The items are the nodes of one level, but for `enclose` and `opening_radius`. */

DC_INLINE dc_range dc_level_nodes(const dc_tree_tally *tally, int level) {
    dc_range nodes = {0, tally->nodes[level]};
    for (int above = 0; above < level; above++)
        nodes.first += tally->nodes[above];
    return nodes;
}

/* Of a cube at either end of its domain, a rank has only a part, of any shape. Such nodes split
 * down to single bodies, so that no group or box reaches round another rank's bodies. */
DC_INLINE bool dc_node_is_cut(const dc_tree_node *node, int64_t bodies) {
    return node->count > 1 && (!node->first || node->first + node->count == bodies);
}

/* How many digits the keys of two bodies share; very many if they share all. */
DC_STEP int dc_shared_digits(const dc_tree_job *job, int32_t a, int32_t b) {
    const uint64_t high = job->keys[0][a] ^ job->keys[0][b];
    const uint64_t low = high || !job->deep ? 0 : job->keys[1][a] ^ job->keys[1][b];
    return high  ? (DC_LEADING_ZEROS(high) - 1) / 3
           : low ? DC_KEY_DIGITS + (DC_LEADING_ZEROS(low) - 1) / 3
                 : 4 * DC_KEY_DIGITS;
}

/* The items are the bodies. Notes how many digits each shares with the next. */
DC_STEP void dc_tree_kinship(const dc_tree_job *job, int64_t i) {
    ((uint8_t *)job->order[1])[i] =
        (uint8_t)(i + 1 < job->body_count ? dc_shared_digits(job, (int32_t)i, (int32_t)i + 1) : 0);
}

/* Coordinates count from a group's centre, so no two of its bodies may be too close for its size.
 */
DC_STEP bool dc_is_district(const dc_tree_job *job, const dc_tree_node *node) {
    if (node->count > DC_DISTRICT_BODIES || (job->shared && dc_node_is_cut(node, job->body_count)))
        return false;
    const int32_t last = node->first + node->count - 1;
    const int depth = dc_shared_digits(job, node->first, last) + DC_DISTRICT_DEPTH;
    /* Four bodies at a time: the sum sets a byte's highest bit where it has reached the depth. */
    const uint32_t *kinship = job->order[1], raise = 0x01010101U * (uint32_t)(128 - depth);
    uint32_t close = (kinship[node->first / 4] + raise) & ~0U << node->first % 4 * 8;
    uint32_t end = close;
    if (last / 4 > node->first / 4) {
        DC_UNROLLED
        for (int32_t word = node->first / 4 + 1; word < last / 4; word++)
            close |= kinship[word] + raise;
        end = kinship[last / 4] + raise;
    } else {
        close = 0;
    }
    return !((close | (end & ~(~0U << last % 4 * 8))) & 0x80808080U);
}

DC_STEP void dc_make_groups(const dc_tree_job *job, const dc_tree_node *node) {
    const int32_t count = (node->count + DC_GROUP_BODIES - 1) / DC_GROUP_BODIES;
    const int32_t first = DC_TAKE(&job->tally->groups, count);
    if (first + count > job->group_room) {
        DC_RAISE(&job->tally->full, job->level + 1);
        return;
    }
    for (int32_t i = 0; i < count; i++) {
        job->groups[first + i].first = node->first + node->count * i / count;
        job->groups[first + i].count = node->count * (i + 1) / count - node->count * i / count;
    }
}

/* Where the node's eight parts end; some may be empty. */
DC_STEP void dc_find_parts(const dc_tree_job *job, const dc_tree_node *node, int32_t ends[8]) {
    const int32_t first = node->first, end = first + node->count;
    const uint64_t *keys = job->keys[job->deep && job->keys[0][first] == job->keys[0][end - 1]];
    const uint64_t difference = keys[first] ^ keys[end - 1];
    const int shift = difference ? (63 - DC_LEADING_ZEROS(difference)) / 3 * 3 : 0;
    for (int part = 0; part < 8; part++)
        ends[part] = difference && part < 7
                         ? first
                         : first + (int32_t)((part + 1) * (int64_t)node->count / 8);
    /* Seven searches side by side, so that their loads are under way together. */
    const int top =
        (63 - DC_LEADING_ZEROS((uint64_t)node->count)) / DC_SEARCH_BITS * DC_SEARCH_BITS;
    enum { PROBES = (1 << DC_SEARCH_BITS) - 1 };
    for (int32_t stride = difference ? 1 << top : 0; stride; stride >>= DC_SEARCH_BITS) {
        int32_t next[7 * PROBES];
        uint64_t probed[7 * PROBES];
        for (int i = 0; i < 7 * PROBES; i++) {
            const int32_t place = ends[i / PROBES] + (i % PROBES + 1) * stride;
            next[i] = place < end ? place : end;
            probed[i] = keys[next[i] - 1];
        }
        for (int i = 0; i < 7 * PROBES; i++)
            if ((int)(probed[i] >> shift & 7) <= i / PROBES)
                ends[i / PROBES] = next[i];
    }
}

/* Until a node has its opening radius, a negative one says that its bodies have their groups. */
DC_STEP void dc_start_node(dc_tree_node *node, int32_t parent, int32_t first, int32_t end,
                           bool grouped) {
    node->opening2 = grouped ? -1 : 0;
    node->parent = parent;
    node->first = first;
    node->count = end - first;
    node->child = node->children = 0;
}

DC_STEP void dc_tree_split(const dc_tree_job *job, int64_t i) {
    dc_tree_tally *tally = job->tally;
    if (i >= tally->nodes[job->level] || (tally->full && tally->full <= job->level) ||
        tally->crowded)
        return;
    const dc_range level = dc_level_nodes(tally, job->level);
    dc_tree_node *node = &job->nodes[level.first + i];
    if (!job->level)
        dc_start_node(node, -1, 0, (int32_t)job->body_count, false);
    const bool grouped = node->opening2 < 0, district = grouped || dc_is_district(job, node);
    if (district && !grouped)
        dc_make_groups(job, node);
    if (district && node->count <= DC_LEAF_BODIES)
        return;
    int32_t ends[8], children = 0;
    dc_find_parts(job, node, ends);
    for (int part = 0; part < 8; part++)
        children += ends[part] > (part ? ends[part - 1] : node->first);
    int64_t child = dc_range_end(level) + DC_TAKE(&tally->nodes[job->level + 1], children);
    if (child + children > job->node_room) {
        DC_RAISE(&tally->full, job->level + 1);
        return;
    }
    node->child = (int32_t)child;
    node->children = children;
    for (int part = 0; part < 8; part++) {
        const int32_t first = part ? ends[part - 1] : node->first;
        if (ends[part] > first)
            dc_start_node(&job->nodes[child++], (int32_t)(level.first + i), first, ends[part],
                          district);
    }
}

/* The items are the groups. */
DC_STEP void dc_tree_enclose(const dc_tree_job *job, int64_t i) {
    dc_group *group = &job->groups[i];
    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    group->due = !job->resting;
    for (int32_t body = group->first; body < group->first + group->count && !group->due; body++)
        group->due = dc_is_due(job->bodies[body].tag, job->resting);
    for (int32_t body = group->first; body < group->first + group->count; body++)
        for (int axis = 0; axis < 3; axis++) {
            const double x = job->bodies[body].position[axis] * job->inverse_length;
            low[axis] = x < low[axis] ? x : low[axis];
            high[axis] = x > high[axis] ? x : high[axis];
        }
    for (int axis = 0; axis < 3; axis++) {
        group->box.half[axis] = (high[axis] - low[axis]) / 2;
        group->box.centre[axis] = low[axis] + group->box.half[axis];
    }
    double radius2 = 0, least = INFINITY, most = 0;
    for (int32_t at = group->first; at < group->first + group->count; at++) {
        const dc_tree_body *body = &job->bodies[at];
        double distance2 = 0;
        for (int axis = 0; axis < 3; axis++) {
            const double gap = body->position[axis] * job->inverse_length - group->box.centre[axis];
            distance2 += gap * gap;
        }
        radius2 = distance2 > radius2 ? distance2 : radius2;
        least = body->softening2 < least ? body->softening2 : least;
        most = body->softening2 > most ? body->softening2 : most;
    }
    group->radius2 = radius2;
    group->least_softening2 = least;
    group->most_softening2 = most;
}

/* A body counts as a node without extent. */
DC_STEP dc_tree_node dc_part_of(const dc_tree_job *job, const dc_tree_node *node, int32_t part) {
    if (node->children)
        return job->nodes[node->child + part];
    const dc_tree_body *body = &job->bodies[node->first + part];
    dc_tree_node single = {{0, 0, 0}};
    for (int axis = 0; axis < 3; axis++)
        single.centre[axis] = body->position[axis] * job->inverse_length;
    single.mass = body->mass;
    single.softening2 = body->softening2;
    single.least_softening2 = single.most_softening2 = (float)body->softening2;
    return single;
}

/* It goes by offsets from the first part, so that a system far from the origin loses no digits. */
DC_STEP void dc_find_centre(const dc_tree_job *job, dc_tree_node *node, int32_t parts) {
    const dc_tree_node first = dc_part_of(job, node, 0);
    double lever[3] = {0, 0, 0}, mass = 0;
    for (int32_t i = 0; i < parts; i++) {
        const dc_tree_node part = dc_part_of(job, node, i);
        mass += part.mass;
        for (int axis = 0; axis < 3; axis++)
            lever[axis] += part.mass * (part.centre[axis] - first.centre[axis]);
    }
    node->mass = mass;
    for (int axis = 0; axis < 3; axis++)
        node->centre[axis] = first.centre[axis] + (mass > 0 ? lever[axis] / mass : 0);
}

DC_STEP void dc_tree_multipoles(const dc_tree_job *job, int64_t i) {
    dc_tree_node *stored = &job->nodes[dc_level_nodes(job->tally, job->level).first + i];
    dc_tree_node node = {{0, 0, 0},    0, stored->child, stored->children, stored->first,
                         stored->count};
    const int32_t parts = node.children ? node.children : node.count;
    for (int32_t at = 0; !node.children && at < parts; at++) {
        DC_PREFETCH(job->bodies[node.first + at].position);
        DC_PREFETCH(&job->bodies[node.first + at].mass);
    }
    dc_find_centre(job, &node, parts);
    node.parent = stored->parent;
    node.least_softening2 = INFINITY;
    double radius = 0;
    for (int32_t at = 0; at < parts; at++) {
        const dc_tree_node part = dc_part_of(job, &node, at);
        const double x = part.centre[0] - node.centre[0], y = part.centre[1] - node.centre[1],
                     z = part.centre[2] - node.centre[2];
        const double point[] = {x, y, z, part.mass, part.softening2};
        for (int k = 0; !node.children && k < DC_POINT_REALS; k++)
            dc_real_set(job->points, job->precision,
                        (int64_t)(node.first + at) * DC_POINT_REALS + k, point[k]);
        if (part.mass == 0)
            continue;
        const double products[] = {x * x, y * y, z * z, x * y, x * z, y * z};
        for (int k = 0; k < 6; k++)
            node.moment[k] += part.moment[k] + part.mass * products[k];
        node.softening2 += part.softening2 * (part.mass / node.mass);
        const double reach = sqrt(x * x + y * y + z * z) + part.radius;
        radius = reach > radius ? reach : radius;
        node.least_softening2 = fminf(node.least_softening2, part.least_softening2);
        node.most_softening2 = fmaxf(node.most_softening2, part.most_softening2);
    }
    node.radius = (float)radius;
    *stored = node;
}

/* M R^2 for an even cube. */
DC_STEP double dc_spread_of(const dc_tree_node *node) {
    return 3 * (node->moment[0] + node->moment[1] + node->moment[2]);
}

/* In a periodic box, matter of the mean density pulls nowhere, so the errors of nodes that are
 * hardly denser count for more. And a node must be small beside the cutoff, over which the kernel
 * changes its shape. Returns the opening distance for both. The factors were tuned on lattices
 * and on clustered boxes. */
DC_STEP double dc_split_distance(const dc_tree_job *job, const dc_tree_node *node) {
    const double radius = node->radius, theta = job->theta;
    if (radius > 0.6 * theta * job->split.cutoff)
        return INFINITY;
    const double evenness = job->split.density * radius * radius * radius / node->mass;
    return radius / theta * fminf(5, 8 * cbrtf((float)evenness));
}

/* Sets the distance at which a node may stand for its bodies. The items are all nodes.
 *
 * Its error there, about r sum(m d^2) / D^5, is compared with the pull M / R^2 of the strongest
 * node that holds it. So a large node is seen under the angle theta, and a small, light one, whose
 * error hardly counts, under a wider one. The power is below 1/5, since at wide angles the higher
 * terms count too. Softening smooths the field, and counts as distance. */
DC_STEP void dc_tree_opening_radius(const dc_tree_job *job, int64_t i) {
    dc_tree_node *node = &job->nodes[i];
    if (node->mass == 0) {
        node->opening2 = -1;
        return;
    }
    const double radius = node->radius, theta = job->theta;
    double pull = radius > 0 ? node->mass / (radius * radius) : 0;
    for (int32_t above = node->parent; above >= 0; above = job->nodes[above].parent) {
        const dc_tree_node *holder = &job->nodes[above];
        const double r = holder->radius, r2 = r * r + holder->softening2;
        /* The mass leaves out most of a heavy body at the centre, since that body must feel the
         * rest accurately too. */
        const double own =
            r > 0 ? fmin(holder->mass * r, 4 * dc_spread_of(holder) / r) / (r2 * sqrt(r2)) : 0;
        pull = own > pull ? own : pull;
    }

    const double share =
        radius > 0 ? dc_spread_of(node) / (pull * radius * radius * radius * radius) : 0;
    const double widest = fmin(0.85, 2 * theta);
    double distance = radius * fmax(powf((float)share, 1 / 6.0F) / theta, 1 / widest);
    if (job->split.side > 0)
        distance = fmax(distance, dc_split_distance(job, node));
    /* Where the softenings differ, their mean is accurate only far from the node. */
    const double mixed =
        2 * (node->most_softening2 - node->least_softening2) / (theta * theta * theta);
    const double opening2 = fmax(distance * distance, mixed);
    node->opening2 = opening2 - node->least_softening2;
    if (job->split.side > 0) /* from farther, none of its bodies is within the cutoff */
        node->opening2 =
            fmin(node->opening2, (radius + job->split.cutoff) * (radius + job->split.cutoff));
    /* A local expansion errs as a node of the group's size would. So the group may look 0.3 times
     * as wide as this node's mass does at its opening radius. */
    node->far2 =
        opening2 > 0 ? (float)fmin(1.0 / 9, 0.09 * dc_spread_of(node) / node->mass / opening2) : 0;
    /* Unsoftened masses at one point are a fault, which shows without every pair of them meeting.
     */
    const double part = node->children ? job->nodes[node->child].mass : 0;
    if (node->opening2 == 0 && part > 0 && part < node->mass)
        node->opening2 = -1;
}

/* After the walk. The items are the bodies. */

DC_STEP bool dc_coincide(const dc_tree_body *a, const dc_tree_body *b) {
    return a->position[0] == b->position[0] && a->position[1] == b->position[1] &&
           a->position[2] == b->position[2] && a->softening2 + b->softening2 == 0 &&
           a->mass + b->mass > 0;
}

DC_STEP bool dc_has_finite_force(const dc_tree_body *body) {
    return isfinite(body->acceleration[0] + body->acceleration[1] + body->acceleration[2]);
}

/* In single, rounding may set two bodies at one point a little apart, so their force is finite. */
DC_STEP void dc_tree_faults(const dc_tree_job *job, int64_t i) {
    const dc_tree_body *body = &job->bodies[i];
    bool faulty = !dc_has_finite_force(body);
    for (int64_t next = i + 1;
         next < job->count && next <= i + DC_LEAF_BODIES && job->keys[0][next] == job->keys[0][i];
         next++)
        faulty |= dc_coincide(body, &job->bodies[next]);
    if (faulty)
        DC_RAISE(&job->tally->fault, (int32_t)i + 1);
}

DC_STEP void dc_tree_pick(const dc_tree_job *job, int64_t i) {
    const int64_t index = dc_index_of(&job->bodies[i]);
    for (int axis = 0; index % job->stride == 0 && axis < 3; axis++)
        ((double *)job->samples)[index / job->stride * 3 + axis] =
            job->bodies[i].acceleration[axis];
}
