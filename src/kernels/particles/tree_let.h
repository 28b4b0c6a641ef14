/* The kernels that cut a rank's tree down to what each other rank's walks can reach, for one item
 * each. The CPU and the GPU share them. */
#pragma once

#include "base/moments.h"
#include "kernels/mesh/periodic.h"
#include "kernels/particles/tree_steps.h"

/* How much a node gains from being split. A part of a cube has a box that may hold much of another
 * domain. */
DC_STEP int32_t dc_urgency_of(const dc_tree_job *job, int32_t index) {
    const dc_tree_node *node = &job->nodes[index];
    const int32_t bonus = (int32_t)(job->body_count / 64) + DC_DISTRICT_BODIES;
    return node->count + (dc_node_is_cut(node, job->body_count) ? bonus : 0);
}

/* Chooses nodes that cover the rank's bodies. There is one item. */
DC_STEP void dc_tree_cover(const dc_tree_job *job, int64_t item) {
    int32_t nodes[DC_MOST_BOXES], urgency[DC_MOST_BOXES], count = 1;
    nodes[0] = 0;
    urgency[0] = dc_urgency_of(job, 0);
    while (count + 7 <= job->box_count) {
        int chosen = 0;
        int32_t most = 0;
        DC_UNROLLED
        for (int i = 0; i < count; i++) {
            chosen = urgency[i] > most ? i : chosen;
            most = urgency[i] > most ? urgency[i] : most;
        }
        if (most <= DC_DISTRICT_BODIES)
            break;
        const dc_tree_node *node = &job->nodes[nodes[chosen]];
        for (int i = 0; i < node->children; i++) {
            const int at = i ? count++ : chosen;
            nodes[at] = node->child + i;
            urgency[at] = dc_urgency_of(job, nodes[at]);
        }
    }
    job->cover->count = count;
    DC_UNROLLED
    for (int i = 0; i < count; i++)
        job->cover->bodies[i] = (dc_range){job->nodes[nodes[i]].first, job->nodes[nodes[i]].count};
}

/* Widens the bounds of the covering node that holds a group. The items are the groups. */
DC_STEP void dc_tree_bound(const dc_tree_job *job, int64_t i) {
    const dc_group *group = &job->groups[i];
    dc_cover *cover = job->cover;
    int holder = 0;
    while (!dc_range_holds(cover->bodies[holder], group->first))
        holder++;
    for (int axis = 0; axis < 3; axis++) {
        const double centre = group->box.centre[axis], half = group->box.half[axis];
        dc_widen(&cover->bounds[holder][0][axis], dc_key_of(half - centre));
        dc_widen(&cover->bounds[holder][1][axis], dc_key_of(half + centre));
    }
}

/* In a periodic cube, to the point's nearest image. */
DC_STEP double dc_let_distance2(const dc_tree_job *job, const dc_box *box, const double point[3]) {
    if (job->split.side == 0)
        return dc_distance2(box, point);
    double image[3];
    for (int axis = 0; axis < 3; axis++)
        image[axis] = box->centre[axis] +
                      dc_periodic_nearest(point[axis] - box->centre[axis], job->split.side);
    return dc_distance2(box, image);
}

/* Keeps those of the entry's boxes that open its node, and returns whether there are any. */
DC_STEP bool dc_narrow(const dc_tree_job *job, const dc_tree_node *node, dc_let_entry *entry) {
    const dc_box *boxes = job->boxes + (int64_t)entry->rank * job->box_count;
    uint64_t any = 0;
    DC_UNROLLED
    for (int word = 0; word < DC_MOST_BOXES / 64; word++) {
        uint64_t kept = 0;
        for (uint64_t rest = node->opening2 < 0 ? 0 : entry->near[word];
             rest && (node->children || !(any | kept));) {
            const int bit = 63 - DC_LEADING_ZEROS(rest);
            rest ^= UINT64_C(1) << bit;
            if (dc_let_distance2(job, &boxes[64 * word + bit], node->centre) <= node->opening2)
                kept |= UINT64_C(1) << bit;
        }
        any |= entry->near[word] = kept;
    }
    return any;
}

/* The root, for the rank of that number. This rank, and one without bodies, need no node. */
DC_STEP dc_let_entry dc_first_entry(const dc_tree_job *job, int rank) {
    dc_let_entry entry = {{0, 0, 0, 0}, -1, rank, 0, -1};
    const dc_box *boxes = job->boxes + (int64_t)rank * job->box_count;
    DC_UNROLLED
    for (int word = 0; word < DC_MOST_BOXES / 64; word++)
        for (int bit = 0; rank != job->rank && bit < dc_min(64, job->box_count - 64 * word); bit++)
            entry.near[word] |= (uint64_t)(boxes[64 * word + bit].half[0] >= 0) << bit;
    if (entry.near[0])
        entry.node = 0;
    job->sizes[rank].nodes = entry.near[0] != 0;
    return entry;
}

/* Applies the opening criterion to an entry of this level, and lists its node's children if some
 * box opens it. */
DC_STEP void dc_tree_select(const dc_tree_job *job, int64_t i) {
    int32_t *entries = job->tally->entries; /* but those of level 0, which has one for each rank */
    int64_t first = 0, count = job->ranks;
    for (int level = 1; level <= job->level; level++) {
        first += count;
        count = entries[level];
    }
    if (i >= count || first + i >= job->entry_room)
        return;
    dc_let_entry entry = job->level ? job->entries[first + i] : dc_first_entry(job, (int)i);
    const dc_tree_node *node = &job->nodes[entry.node < 0 ? 0 : entry.node];
    dc_let_size *size = &job->sizes[entry.rank];
    const bool open = dc_narrow(job, node, &entry);
    if (open)
        entry.inside = node->children ? DC_TAKE(&size->nodes, node->children)
                                      : DC_TAKE(&size->points, node->count);
    if (open && !size->near && (!node->children || node->child >= job->top))
        size->near = 1;
    job->entries[first + i] = entry;
    if (!open || !node->children)
        return;
    const int64_t next = first + count + DC_TAKE(&entries[job->level + 1], node->children);
    const int32_t place = entry.inside;
    entry.inside = -1;
    for (int32_t k = 0; k < node->children && next + k < job->entry_room; k++) {
        entry.node = node->child + k;
        entry.place = place + k;
        job->entries[next + k] = entry;
    }
}

/* Copies an entry's node and points into its LET. The items are all entries. */
DC_STEP void dc_tree_pack(const dc_tree_job *job, int64_t i) {
    const dc_let_entry entry = job->entries[i];
    if (entry.node < 0 || !job->sizes[entry.rank].near)
        return;
    const dc_let_start start = job->starts[entry.rank];
    dc_tree_node node = job->nodes[entry.node];
    const int64_t reals = entry.inside < 0 || node.children ? 0 : node.count * DC_POINT_REALS;
    for (int64_t k = 0; k < reals; k++)
        dc_real_set(
            job->let_points, job->precision, (start.point + entry.inside) * DC_POINT_REALS + k,
            dc_real_at(job->points, job->precision, (int64_t)node.first * DC_POINT_REALS + k));
    node.opening2 = entry.inside < 0 ? -1 : node.opening2;
    node.child = node.first = entry.inside;
    job->let_nodes[start.node + entry.place] = node;
}

/* Makes one forest of what has arrived. The items are its nodes: first a root for each rank,
 * without mass if it has nothing; then the far ranks' tops; and then the near ranks' LETs. `starts`
 * has each rank's top, and then each rank's LET, of which one at least is empty. */
DC_STEP void dc_tree_join(const dc_tree_job *job, int64_t i) {
    const dc_let_start *starts = job->starts, *lets = starts + job->ranks;
    if (i < job->ranks) {
        const dc_tree_node nothing = {{0, 0, 0}};
        if (starts[i + 1].node == starts[i].node && lets[i + 1].node == lets[i].node)
            job->nodes[i] = nothing;
        return;
    }
    int part = 0;
    for (int high = 2 * job->ranks; high - part > 1;) {
        const int middle = (part + high) / 2;
        if (starts[middle].node <= i)
            part = middle;
        else
            high = middle;
    }
    dc_tree_node *node = &job->nodes[i];
    node->child += (int32_t)starts[part].node;
    node->first += (int32_t)starts[part].point;
    if (i == starts[part].node)
        job->nodes[part % job->ranks] = *node;
}
