/* Sorts bodies along the curve, and builds a tree that is ready to be walked. */
#include "particles/tree/parts.h"

#include "kernels/particles/tree_steps.h"

void dc_tally_clear(dc_tree *tree) {
    dc_upload(tree->device, DC_STREAM_COMPUTE, tree->job.tally, tree->blank, sizeof *tree->blank);
}

void dc_tally_read(dc_tree *tree) {
    dc_download(tree->device, DC_STREAM_COMPUTE, tree->seen, tree->job.tally, sizeof *tree->seen);
    dc_event_record(tree->device, DC_STREAM_COMPUTE, tree->tallied);
    dc_host_wait(tree->device, tree->tallied);
    if (tree->device->error.status)
        *tree->seen = (dc_tree_tally){0};
}

/* The points are made once the nodes are split, so they take the place of all but the first keys.
 */
void dc_tree_reserve(dc_tree *tree, dc_tree_job *job, int64_t bodies) {
    enum { ALIGNED = 64 };
    const int64_t room = dc_ceil_div(bodies, ALIGNED) * ALIGNED;
    job->keys[0] = dc_buffer_fit(tree->device, &tree->keys, room * (int64_t)sizeof(uint64_t));
    job->keys[1] = job->points =
        dc_buffer_fit(tree->device, &tree->points, dc_point_bytes(tree, room));
    job->order[0] = job->points ? (uint32_t *)(job->keys[1] + room) : NULL;
    job->order[1] = job->points ? job->order[0] + room : NULL;
}

static void sort_bodies(dc_tree *tree, dc_tree_job *job, int64_t with_holes) {
    job->reordered = false;
    for (job->word = job->deep ? DC_KEY_INDEX : DC_KEY_HIGH; job->word <= DC_KEY_HIGH;
         job->word++) {
        DC_TREE_RUN(tree, job, key, with_holes);
        DC_TREE_RUN(tree, job, sort, with_holes);
        job->reordered = true;
    }
    if (!job->deep)
        DC_TREE_RUN(tree, job, untie, job->body_count);
    DC_TREE_RUN(tree, job, gather, job->body_count);
    DC_TREE_RUN(tree, job, kinship, dc_ceil_div(job->body_count, 4) * 4);
}

/* Only the device knows how many nodes a level has. So the host queues as many levels as the last
 * tree had, and then looks whether that was all. */
static void split_nodes(dc_tree *tree, dc_tree_job *job) {
    job->level = 0;
    int64_t most = 1;
    for (int end = tree->levels + 1;; end = job->level + 3) {
        for (; job->level < dc_min(end, DC_TREE_LEVELS); job->level++) {
            DC_TREE_RUN(tree, job, split, most);
            most = dc_min(8 * most, job->node_room);
        }
        dc_tally_read(tree);
        if (tree->seen->full || tree->seen->crowded || !tree->seen->nodes[job->level])
            return;
    }
}

static void make_room(dc_tree *tree, dc_tree_job *job, int64_t nodes, int64_t groups) {
    dc_device *device = tree->device;
    job->nodes = dc_buffer_grow(device, &tree->nodes, nodes * (int64_t)sizeof(dc_tree_node), 0);
    job->groups = dc_buffer_grow(device, &tree->groups, groups * (int64_t)sizeof(dc_group), 0);
    job->node_room = (int32_t)(tree->nodes.bytes / (int64_t)sizeof(dc_tree_node));
    job->group_room = (int32_t)(tree->groups.bytes / (int64_t)sizeof(dc_group));
}

void dc_tree_build(dc_tree *tree, dc_tree_job *job, int64_t with_holes) {
    dc_device *device = tree->device;
    const int64_t bodies = job->body_count;
    dc_tree_reserve(tree, job, with_holes);
    const dc_kernel *sizing = dc_find_kernel(device, "tree_sort_scratch");
    if (!device->error.status)
        sizing->run(device, DC_STREAM_COMPUTE,
                    &(dc_sort_scratch_job){with_holes, &job->scratch_bytes});
    job->scratch = dc_buffer_fit(device, &tree->scratch, job->scratch_bytes);
    job->potential = dc_buffer_fit(device, &tree->potential, bodies * (int64_t)sizeof(double));
    make_room(tree, job, bodies / 4 + 64, bodies / 24 + 64);
    *tree->seen = (dc_tree_tally){0};
    for (bool sorted = false; bodies && !device->error.status;) {
        dc_tally_clear(tree);
        if (!sorted)
            sort_bodies(tree, job, with_holes);
        split_nodes(tree, job);
        sorted = !tree->seen->crowded;
        job->deep |= !sorted;
        if (tree->seen->groups > job->group_room)
            make_room(tree, job, 0, job->group_room * INT64_C(3) / 2);
        else if (tree->seen->full)
            make_room(tree, job, job->node_room * INT64_C(5) / 4, 0);
        else if (sorted)
            break;
    }
    for (tree->levels = 0; tree->seen->nodes[tree->levels];)
        tree->levels++;
    DC_TREE_RUN(tree, job, enclose, tree->seen->groups);
    if (job->shared)
        dc_let_cover(tree, job);
    /* The host has seen the splitting end, and the multipoles change nothing that those read. */
    for (job->level = tree->levels - 1; job->level >= 0; job->level--)
        DC_TREE_RUN_ON(DC_TREE_SIDE, tree, job, multipoles, tree->seen->nodes[job->level]);
    job->node_count = (int32_t)dc_level_nodes(tree->seen, tree->levels).first;
    DC_TREE_RUN_ON(DC_TREE_SIDE, tree, job, opening_radius, job->node_count);
    dc_event_record(device, DC_TREE_SIDE, tree->finished);
    dc_stream_wait(device, DC_STREAM_COMPUTE, tree->finished);
}
