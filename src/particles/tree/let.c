/* Each rank tells all others where its bodies are, in a few boxes, and gives them the top of its
 * tree. That is enough for the far ones. For each near one, its device cuts the tree down to a LET.
 * All of this happens while it walks its own tree. */
#include "particles/tree/parts.h"

#include "base/moments.h"

#include <string.h>

enum { FEWEST_BOXES = 32, ALL_BOXES = 16384, TOP_NODES = 128 };

typedef struct {
    int64_t failed;
    dc_box boxes[DC_MOST_BOXES]; /* only the job's count of them travel */
} box_report;

typedef struct {
    int64_t failed, top_nodes;
    dc_tree_node top[TOP_NODES];
    struct {
        int32_t nodes, points;
    } lets[]; /* for each rank; none for a far one */
} let_report;

static int64_t let_report_bytes(int ranks) {
    return (int64_t)sizeof(let_report) + dc_ceil_div(ranks, 2) * (int64_t)sizeof(int32_t[4]);
}

int64_t dc_tree_report_bytes(int ranks) {
    return dc_max(sizeof(box_report), let_report_bytes(ranks));
}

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
                  starts = (3 * ranks + 2) * (int64_t)sizeof(dc_let_start);
    job->cover = dc_device_alloc(device, DC_DEVICE_MEMORY, sizeof(dc_cover));
    job->boxes = dc_device_alloc(device, DC_DEVICE_MEMORY, boxes);
    job->sizes = dc_device_alloc(device, DC_DEVICE_MEMORY, sizes);
    job->starts = dc_device_alloc(device, DC_DEVICE_MEMORY, starts);
    let->cover = dc_device_alloc(device, DC_PINNED_MEMORY, sizeof(dc_cover));
    let->boxes = dc_device_alloc(device, DC_PINNED_MEMORY, boxes);
    let->sizes = dc_device_alloc(device, DC_PINNED_MEMORY, sizes);
    let->starts = dc_device_alloc(device, DC_PINNED_MEMORY, starts);
    let->tops = dc_device_alloc(device, DC_PINNED_MEMORY, node_bytes(ranks * TOP_NODES));
    let->exchange =
        dc_exchange_create(tree->system.team, device,
                           (dc_exchange_spec){DC_EXCHANGE_NAME("LETs"), .for_alltoallv = true});
    tree->migration =
        dc_exchange_create(tree->system.team, device,
                           (dc_exchange_spec){DC_EXCHANGE_NAME("migrants"), .for_alltoallv = true});
    let->covered = dc_event_create(device, "boxes downloaded");
    let->selected = dc_event_create(device, "LETs selected");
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
    box_report *report = tree->report;
    dc_box *own = report->boxes;
    for (int i = 0; i < job->box_count && !tree->device->error.status; i++)
        for (int axis = 0; axis < 3; axis++) {
            const double below = dc_value_of_key(cover->bounds[i][0][axis]),
                         above = dc_value_of_key(cover->bounds[i][1][axis]);
            own[i].half[axis] = i < cover->count ? (above + below) / 2 : -1;
            own[i].centre[axis] = i < cover->count ? (above - below) / 2 : 0;
        }
    const int64_t bytes = job->box_count * (int64_t)sizeof *own,
                  start = offsetof(box_report, boxes);
    DC_TRY(dc_gather_and_agree(team, tree->device, report, tree->reports, start + bytes));
    for (int64_t rank = 0; rank < team->size; rank++)
        memcpy(tree->let.boxes + rank * job->box_count,
               (char *)tree->reports + rank * (start + bytes) + start, (size_t)bytes);
    dc_upload(tree->device, DC_TREE_SIDE, job->boxes, tree->let.boxes, team->size * bytes);
    return DC_OK;
}

/* Whole levels, since a card numbers the nodes within a level in any order. */
static int32_t count_top(const dc_tree *tree) {
    int32_t nodes = 0;
    for (int level = 0; level < tree->levels && nodes + tree->seen->nodes[level] <= TOP_NODES;
         level++)
        nodes += tree->seen->nodes[level];
    return nodes;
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
        dc_clear(device, DC_TREE_SIDE, job->sizes, sizes);
        dc_clear(device, DC_TREE_SIDE, job->tally->entries, sizeof job->tally->entries);
        for (job->level = 0; job->level < tree->levels; job->level++)
            DC_TREE_RUN_ON(
                DC_TREE_SIDE, tree, job, select,
                dc_min(job->entry_room, (int64_t)job->ranks * tree->seen->nodes[job->level]));
        dc_download(device, DC_TREE_SIDE, tree->let.sizes, job->sizes, sizes);
        dc_event_record(device, DC_TREE_SIDE, tree->let.selected);
        dc_host_wait(device, tree->let.selected);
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

static const let_report *report_of(const dc_tree *tree, int rank) {
    return (const let_report *)((const char *)tree->reports +
                                rank * let_report_bytes(tree->system.team->size));
}

/* Afterwards `sent` and `received` have each rank's nodes, and then each rank's points. */
static dc_status share_tops(dc_tree *tree, const dc_tree_job *job, bool selected) {
    const dc_let *let = &tree->let;
    const int ranks = job->ranks;
    let_report *own = memset(tree->report, 0, (size_t)let_report_bytes(ranks));
    own->top_nodes = selected ? job->top : 0;
    for (int64_t i = 0; i < own->top_nodes; i++) {
        dc_tree_node *node = memcpy(&own->top[i], &let->tops[i], sizeof *node);
        if (!node->children || node->child >= job->top)
            node->opening2 = -1;
    }
    for (int rank = 0; selected && rank < ranks; rank++)
        if (let->sizes[rank].near) {
            own->lets[rank].nodes = let->sizes[rank].nodes;
            own->lets[rank].points = let->sizes[rank].points;
        }
    DC_TRY(dc_gather_and_agree(tree->system.team, tree->device, own, tree->reports,
                               let_report_bytes(ranks)));
    for (int rank = 0; rank < ranks; rank++) {
        tree->sent[rank] = own->lets[rank].nodes;
        tree->sent[ranks + rank] = own->lets[rank].points;
        tree->received[rank] = report_of(tree, rank)->lets[job->rank].nodes;
        tree->received[ranks + rank] = report_of(tree, rank)->lets[job->rank].points;
    }
    return DC_OK;
}

/* Returns where the LETs end. */
static dc_let_start lay_out(dc_let_start *starts, const int64_t *counts, int ranks,
                            int64_t first_node) {
    starts[0] = (dc_let_start){first_node, 0};
    for (int rank = 0; rank < ranks; rank++)
        starts[rank + 1] = (dc_let_start){starts[rank].node + counts[rank],
                                          starts[rank].point + counts[ranks + rank]};
    return starts[ranks];
}

static void pack(dc_tree *tree, dc_tree_job *job, int64_t entries) {
    dc_device *device = tree->device;
    dc_let *let = &tree->let;
    const dc_let_start end = lay_out(let->starts, tree->sent, job->ranks, 0);
    const int64_t bytes = node_bytes(end.node) + dc_point_bytes(tree, end.point);
    job->let_nodes = dc_buffer_fit(device, &let->packed_lets, bytes);
    job->let_points = job->let_nodes ? job->let_nodes + end.node : NULL;
    dc_upload(device, DC_TREE_SIDE, job->starts, let->starts, job->ranks * (int64_t)sizeof end);
    DC_TREE_RUN_ON(DC_TREE_SIDE, tree, job, pack, entries);
    dc_exchange_offer(&let->exchange, DC_TREE_SIDE, job->let_nodes, bytes);
}

/* Lines up the tops of the ranks that send this one no LET, and returns their number of nodes. */
static int64_t line_up_tops(dc_tree *tree, const dc_tree_job *job, dc_let_start *starts) {
    int64_t nodes = 0;
    for (int rank = 0; rank < job->ranks; rank++) {
        const let_report *other = report_of(tree, rank);
        const int64_t count = rank == job->rank || tree->received[rank] ? 0 : other->top_nodes;
        starts[rank] = (dc_let_start){job->ranks + nodes, 0};
        memcpy(tree->let.tops + nodes, other->top, (size_t)node_bytes(count));
        nodes += count;
    }
    return nodes;
}

static dc_status receive(dc_tree *tree, const dc_tree_job *job, dc_tree_job *foreign) {
    dc_device *device = tree->device;
    dc_let *let = &tree->let;
    const int ranks = job->ranks;
    dc_let_start *starts = let->starts + ranks + 1;
    const int64_t tops = line_up_tops(tree, job, starts);
    const dc_let_start end = lay_out(starts + ranks, tree->received, ranks, ranks + tops);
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
        foreign->nodes ? foreign->nodes + ranks + tops : NULL));
    foreign->points = foreign->nodes + end.node;
    foreign->starts += ranks + 1;
    foreign->node_count = (int32_t)end.node;
    foreign->roots = ranks;
    foreign->foreign = true;
    dc_upload(device, DC_STREAM_UPLOAD, foreign->nodes + ranks, let->tops, node_bytes(tops));
    dc_upload(device, DC_STREAM_UPLOAD, foreign->starts, starts,
              (2 * ranks + 1) * (int64_t)sizeof end);
    DC_TREE_RUN_ON(DC_STREAM_UPLOAD, tree, foreign, join, end.node);
    dc_event_record(device, DC_STREAM_UPLOAD, let->arrived);
    dc_stream_wait(device, DC_STREAM_COMPUTE, let->arrived);
    return DC_OK;
}

dc_status dc_let_exchange(dc_tree *tree, dc_tree_job *job, dc_tree_job *foreign) {
    dc_device *device = tree->device;
    DC_TRY(share_boxes(tree, job));
    job->top = count_top(tree);
    dc_download(device, DC_TREE_SIDE, tree->let.tops, job->nodes, node_bytes(job->top));
    const int64_t entries = select_nodes(tree, job);
    DC_TRY(share_tops(tree, job, entries));
    pack(tree, job, entries);
    return receive(tree, job, foreign);
}
