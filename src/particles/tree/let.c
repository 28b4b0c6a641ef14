/* Each rank tells the others where its bodies are, in a few boxes. Its device then cuts the tree
 * down to a LET for each other rank, and the LETs travel while it walks its own tree. */
#include "particles/tree/parts.h"

#include "base/moments.h"

enum { FEWEST_BOXES = 32, ALL_BOXES = 16384 };

static int box_count(const dc_tree *tree) {
    return (int)dc_max(FEWEST_BOXES, dc_min(DC_MOST_BOXES, ALL_BOXES / tree->system.team->size));
}

static int64_t node_bytes(int64_t count) {
    return count * (int64_t)sizeof(dc_tree_node);
}

void dc_let_create(dc_tree *tree) {
    dc_device *device = tree->device;
    dc_let *let = &tree->let;
    dc_tree_job *job = &tree->job;
    const int64_t ranks = tree->system.team->size;
    job->box_count = box_count(tree);
    const int64_t boxes = ranks * job->box_count * (int64_t)sizeof(dc_box),
                  sizes = ranks * (int64_t)sizeof(dc_let_size),
                  starts = 2 * (ranks + 1) * (int64_t)sizeof(dc_let_start);
    job->cover = dc_device_alloc(device, DC_DEVICE_MEMORY, sizeof(dc_cover));
    job->boxes = dc_device_alloc(device, DC_DEVICE_MEMORY, boxes);
    job->sizes = dc_device_alloc(device, DC_DEVICE_MEMORY, sizes);
    job->starts = dc_device_alloc(device, DC_DEVICE_MEMORY, starts);
    let->cover = dc_device_alloc(device, DC_PINNED_MEMORY, sizeof(dc_cover));
    let->boxes = dc_device_alloc(device, DC_PINNED_MEMORY, boxes);
    let->sizes = dc_device_alloc(device, DC_PINNED_MEMORY, sizes);
    let->starts = dc_device_alloc(device, DC_PINNED_MEMORY, starts);
    let->exchange =
        dc_exchange_create(tree->system.team, device,
                           (dc_exchange_spec){DC_EXCHANGE_NAME("LETs"), .for_alltoallv = true});
    tree->migration =
        dc_exchange_create(tree->system.team, device,
                           (dc_exchange_spec){DC_EXCHANGE_NAME("migrants"), .for_alltoallv = true});
    let->covered = dc_event_create(device, "boxes downloaded");
    let->arrived = dc_event_create(device, "LETs arrived");
}

void dc_let_cover(dc_tree *tree, dc_tree_job *job) {
    dc_device *device = tree->device;
    dc_clear(device, DC_STREAM_COMPUTE, job->cover, sizeof(dc_cover));
    DC_TREE_RUN(tree, job, cover, job->body_count > 0);
    DC_TREE_RUN(tree, job, bound, tree->seen->groups);
    dc_download(device, DC_STREAM_COMPUTE, tree->let.cover, job->cover, sizeof(dc_cover));
    dc_event_record(device, DC_STREAM_COMPUTE, tree->let.covered);
}

/* Boxes that are not needed get a negative size. */
static dc_status share_boxes(dc_tree *tree, const dc_tree_job *job) {
    dc_team *team = tree->system.team;
    const dc_cover *cover = tree->let.cover;
    dc_host_wait(tree->device, tree->let.covered);
    /* The device goes on meanwhile, so this agreement must not wait for it. */
    dc_error_adopt(&team->error, &tree->device->error);
    DC_TRY(dc_team_agree(team));
    dc_box own[DC_MOST_BOXES];
    for (int i = 0; i < job->box_count; i++)
        for (int axis = 0; axis < 3; axis++) {
            const double below = dc_value_of_key(cover->bounds[i][0][axis]),
                         above = dc_value_of_key(cover->bounds[i][1][axis]);
            own[i].half[axis] = i < cover->count ? (above + below) / 2 : -1;
            own[i].centre[axis] = i < cover->count ? (above - below) / 2 : 0;
        }
    const int bytes = job->box_count * (int)sizeof *own;
    dc_team_allgather(team, own, tree->let.boxes, bytes);
    dc_upload(tree->device, DC_STREAM_COMPUTE, job->boxes, tree->let.boxes,
              (int64_t)team->size * bytes);
    return DC_OK;
}

/* Lists each node once for each rank that needs it, and returns the length of that list. */
static int64_t select_nodes(dc_tree *tree, dc_tree_job *job) {
    dc_device *device = tree->device;
    const int64_t sizes = job->ranks * (int64_t)sizeof(dc_let_size), entry = sizeof(dc_let_entry);
    for (int64_t wanted = job->ranks + job->body_count / 16;;) {
        if (wanted > DC_MOST_TREE_BODIES)
            dc_error_set(&device->error, DC_FAILED,
                         "the others need over 2^28 of a rank's cells; raise --theta");
        job->entries = dc_buffer_grow(device, &tree->let.entries, wanted * entry, 0);
        job->entry_room = tree->let.entries.bytes / entry;
        dc_clear(device, DC_STREAM_COMPUTE, job->sizes, sizes);
        dc_clear(device, DC_STREAM_COMPUTE, job->tally->entries, sizeof job->tally->entries);
        for (job->level = 0; job->level < tree->levels; job->level++)
            DC_TREE_RUN(
                tree, job, select,
                dc_min(job->entry_room, (int64_t)job->ranks * tree->seen->nodes[job->level]));
        dc_download(device, DC_STREAM_COMPUTE, tree->let.sizes, job->sizes, sizes);
        dc_device_drain(device);
        if (device->error.status || !tree->levels)
            return 0;
        int64_t count = job->ranks;
        for (int rank = 0; rank < job->ranks; rank++)
            count += dc_max(0, tree->let.sizes[rank].nodes - 1);
        if (count <= job->entry_room)
            return count;
        wanted = count + count / 2;
    }
}

/* `counts` has each rank's nodes, and then each rank's points. Returns where the LETs end. */
static dc_let_start lay_out(dc_let_start *starts, const int64_t *counts, int ranks,
                            int64_t first_node) {
    starts[0] = (dc_let_start){first_node, 0};
    for (int rank = 0; rank < ranks; rank++)
        starts[rank + 1] = (dc_let_start){starts[rank].node + counts[rank],
                                          starts[rank].point + counts[ranks + rank]};
    return starts[ranks];
}

dc_status dc_let_pack(dc_tree *tree, dc_tree_job *job) {
    dc_device *device = tree->device;
    dc_let *let = &tree->let;
    const int ranks = job->ranks;
    DC_TRY(share_boxes(tree, job));
    const int64_t entries = select_nodes(tree, job);
    for (int rank = 0; rank < ranks; rank++) {
        tree->sent[rank] = entries ? let->sizes[rank].nodes : 0;
        tree->sent[ranks + rank] = entries ? let->sizes[rank].points : 0;
    }
    const dc_let_start end = lay_out(let->starts, tree->sent, ranks, 0);
    const int64_t bytes = node_bytes(end.node) + dc_point_bytes(tree, end.point);
    job->let_nodes = dc_buffer_fit(device, &let->packed_lets, bytes);
    job->let_points = job->let_nodes ? job->let_nodes + end.node : NULL;
    dc_upload(device, DC_STREAM_COMPUTE, job->starts, let->starts, ranks * (int64_t)sizeof end);
    DC_TREE_RUN(tree, job, pack, entries);
    dc_exchange_offer(&let->exchange, DC_STREAM_COMPUTE, job->let_nodes, bytes);
    return DC_OK;
}

dc_status dc_let_exchange(dc_tree *tree, const dc_tree_job *job, dc_tree_job *foreign) {
    dc_team *team = tree->system.team;
    dc_device *device = tree->device;
    dc_let *let = &tree->let;
    const int ranks = job->ranks;
    dc_team_alltoall(team, tree->sent, tree->received);
    dc_team_alltoall(team, tree->sent + ranks, tree->received + ranks);
    dc_let_start *starts = let->starts + ranks + 1;
    const dc_let_start end = lay_out(starts, tree->received, ranks, ranks);
    if (dc_max(end.node, end.point) > DC_MOST_TREE_BODIES)
        dc_error_set(&device->error, DC_FAILED,
                     "a rank needs over 2^28 of the others' bodies; raise --theta");
    *foreign = *job;
    foreign->nodes =
        dc_buffer_fit(device, &let->forest, node_bytes(end.node) + dc_point_bytes(tree, end.point));
    const int64_t sizes[] = {node_bytes(1), dc_point_bytes(tree, 1)};
    DC_TRY(dc_exchange_alltoallv(
        &let->exchange, DC_STREAM_UPLOAD,
        (dc_alltoallv_counts){DC_COUNT(sizes), sizes, tree->sent, tree->received},
        foreign->nodes ? foreign->nodes + ranks : NULL));
    foreign->points = foreign->nodes + end.node;
    foreign->starts += ranks + 1;
    foreign->node_count = (int32_t)end.node;
    foreign->roots = ranks;
    foreign->foreign = true;
    dc_upload(device, DC_STREAM_UPLOAD, foreign->starts, starts, (ranks + 1) * (int64_t)sizeof end);
    dc_event_record(device, DC_STREAM_UPLOAD, let->arrived);
    dc_stream_wait(device, DC_STREAM_COMPUTE, let->arrived);
    DC_TREE_RUN(tree, foreign, join, end.node);
    return DC_OK;
}
