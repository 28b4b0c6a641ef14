/* Each rank tells the others where its bodies are, in a few boxes. Its device then cuts the tree
 * down to a parcel for each other rank, and the parcels travel while it walks its own tree. */
#include "particles/tree/parts.h"

#include "base/moments.h"
#include "kernels/particles/tree_steps.h"

#include <string.h>

enum { FEWEST_BOXES = 32, ALL_BOXES = 16384 };

static int box_count(const dc_tree *tree) {
    return (int)dc_max(FEWEST_BOXES, dc_min(DC_MOST_BOXES, ALL_BOXES / tree->mover.team->size));
}

static int64_t cell_bytes(int64_t count) {
    return count * (int64_t)sizeof(dc_cell);
}

void dc_trade_create(dc_tree *tree) {
    dc_device *device = tree->device;
    dc_trade *trade = &tree->trade;
    dc_tree_job *job = &tree->job;
    const int64_t ranks = tree->mover.team->size;
    job->box_count = box_count(tree);
    const int64_t boxes = ranks * job->box_count * (int64_t)sizeof(dc_extent),
                  sizes = ranks * (int64_t)sizeof(dc_parcel_size),
                  starts = 2 * (ranks + 1) * (int64_t)sizeof(dc_parcel_start);
    job->cover = dc_device_alloc(device, DC_DEVICE_MEMORY, sizeof(dc_cover));
    job->boxes = dc_device_alloc(device, DC_DEVICE_MEMORY, boxes);
    job->sizes = dc_device_alloc(device, DC_DEVICE_MEMORY, sizes);
    job->starts = dc_device_alloc(device, DC_DEVICE_MEMORY, starts);
    trade->cover = dc_device_alloc(device, DC_PINNED_MEMORY, sizeof(dc_cover));
    trade->boxes = dc_device_alloc(device, DC_PINNED_MEMORY, boxes);
    trade->sizes = dc_device_alloc(device, DC_PINNED_MEMORY, sizes);
    trade->starts = dc_device_alloc(device, DC_PINNED_MEMORY, starts);
    trade->outbox.kind = trade->inbox.kind = DC_PINNED_MEMORY;
    trade->covered = dc_event_create(device, "boxes downloaded");
    trade->packed = dc_event_create(device, "parcels packed");
    trade->downloaded = dc_event_create(device, "parcels downloaded");
    trade->uploaded = dc_event_create(device, "parcels uploaded");
}

void dc_trade_cover(dc_tree *tree, dc_tree_job *job) {
    dc_device *device = tree->device;
    dc_clear(device, DC_STREAM_COMPUTE, job->cover, sizeof(dc_cover));
    DC_TREE_RUN(tree, job, cover, job->body_count > 0);
    DC_TREE_RUN(tree, job, bound, tree->seen->groups);
    dc_download(device, DC_STREAM_COMPUTE, tree->trade.cover, job->cover, sizeof(dc_cover));
    dc_event_record(device, DC_STREAM_COMPUTE, tree->trade.covered);
}

/* The device goes on meanwhile, so an agreement must not wait for it. */
static dc_status agree(dc_tree *tree) {
    dc_error_adopt(&tree->mover.team->error, &tree->device->error);
    return dc_team_agree(tree->mover.team);
}

/* Boxes that are not needed get a negative size. */
static dc_status share_boxes(dc_tree *tree, const dc_tree_job *job) {
    dc_team *team = tree->mover.team;
    const dc_cover *cover = tree->trade.cover;
    dc_host_wait(tree->device, tree->trade.covered);
    DC_TRY(agree(tree));
    dc_extent own[DC_MOST_BOXES];
    for (int i = 0; i < job->box_count; i++)
        for (int axis = 0; axis < 3; axis++) {
            const double below = dc_value_of_key(cover->bounds[i][0][axis]),
                         above = dc_value_of_key(cover->bounds[i][1][axis]);
            own[i].half[axis] = i < cover->count ? (above + below) / 2 : -1;
            own[i].centre[axis] = i < cover->count ? (above - below) / 2 : 0;
        }
    const int bytes = job->box_count * (int)sizeof *own;
    dc_team_gather(team, own, tree->trade.boxes, bytes);
    dc_upload(tree->device, DC_STREAM_COMPUTE, job->boxes, tree->trade.boxes,
              (int64_t)team->size * bytes);
    return DC_OK;
}

/* Lists each cell once for each rank that needs it, and returns the length of that list. */
static int64_t select_cells(dc_tree *tree, dc_tree_job *job) {
    dc_device *device = tree->device;
    const int64_t sizes = job->ranks * (int64_t)sizeof(dc_parcel_size),
                  entry = sizeof(dc_parcel_entry);
    for (int64_t wanted = job->ranks + job->body_count / 16;;) {
        if (wanted > DC_MOST_TREE_BODIES)
            dc_error_set(&device->error, DC_FAILED,
                         "the others need over 2^28 of a rank's cells; raise --theta");
        job->entries = dc_store_grow(device, &tree->trade.entries, wanted * entry, 0);
        job->entry_room = tree->trade.entries.bytes / entry;
        dc_clear(device, DC_STREAM_COMPUTE, job->sizes, sizes);
        dc_clear(device, DC_STREAM_COMPUTE, job->tally->entries, sizeof job->tally->entries);
        for (job->level = 0; job->level < tree->levels; job->level++)
            DC_TREE_RUN(
                tree, job, select,
                dc_min(job->entry_room, (int64_t)job->ranks * tree->seen->cells[job->level]));
        dc_download(device, DC_STREAM_COMPUTE, tree->trade.sizes, job->sizes, sizes);
        dc_device_drain(device);
        if (device->error.status || !tree->levels)
            return 0;
        int64_t count = job->ranks;
        for (int rank = 0; rank < job->ranks; rank++)
            count += dc_max(0, tree->trade.sizes[rank].cells - 1);
        if (count <= job->entry_room)
            return count;
        wanted = count + count / 2;
    }
}

/* `counts` has each rank's cells, and then each rank's points. Returns where the parcels end. */
static dc_parcel_start lay_out(dc_parcel_start *starts, const int64_t *counts, int ranks,
                               int64_t first_cell) {
    starts[0] = (dc_parcel_start){first_cell, 0};
    for (int rank = 0; rank < ranks; rank++)
        starts[rank + 1] = (dc_parcel_start){starts[rank].cell + counts[rank],
                                             starts[rank].point + counts[ranks + rank]};
    return starts[ranks];
}

dc_status dc_trade_pack(dc_tree *tree, dc_tree_job *job) {
    dc_device *device = tree->device;
    dc_trade *trade = &tree->trade;
    const int ranks = job->ranks;
    DC_TRY(share_boxes(tree, job));
    const int64_t entries = select_cells(tree, job);
    for (int rank = 0; rank < ranks; rank++) {
        tree->sent[rank] = entries ? trade->sizes[rank].cells : 0;
        tree->sent[ranks + rank] = entries ? trade->sizes[rank].points : 0;
    }
    const dc_parcel_start end = lay_out(trade->starts, tree->sent, ranks, 0);
    const int64_t bytes = cell_bytes(end.cell) + dc_point_bytes(tree, end.point);
    void *outbox = dc_store_fit(device, &trade->outbox, bytes);
    job->parcel_cells = dc_store_fit(device, &trade->parcels, bytes);
    job->parcel_points = job->parcel_cells ? job->parcel_cells + end.cell : NULL;
    dc_upload(device, DC_STREAM_COMPUTE, job->starts, trade->starts, ranks * (int64_t)sizeof end);
    DC_TREE_RUN(tree, job, pack, entries);
    dc_event_record(device, DC_STREAM_COMPUTE, trade->packed);
    dc_stream_wait(device, DC_STREAM_DOWNLOAD, trade->packed);
    dc_download(device, DC_STREAM_DOWNLOAD, outbox, job->parcel_cells, bytes);
    dc_event_record(device, DC_STREAM_DOWNLOAD, trade->downloaded);
    return DC_OK;
}

dc_status dc_trade_deliver(dc_tree *tree, const dc_tree_job *job, dc_tree_job *foreign) {
    dc_team *team = tree->mover.team;
    dc_device *device = tree->device;
    dc_trade *trade = &tree->trade;
    const int ranks = job->ranks;
    dc_team_announce(team, tree->sent, tree->received);
    dc_team_announce(team, tree->sent + ranks, tree->received + ranks);
    dc_parcel_start *starts = trade->starts + ranks + 1;
    const dc_parcel_start end = lay_out(starts, tree->received, ranks, ranks);
    if (dc_max(end.cell, end.point) > DC_MOST_TREE_BODIES)
        dc_error_set(&device->error, DC_FAILED,
                     "a rank needs over 2^28 of the others' bodies; raise --theta");
    const int64_t cells = cell_bytes(end.cell - ranks),
                  bytes = cells + dc_point_bytes(tree, end.point);
    char *inbox = dc_store_fit(device, &trade->inbox, bytes);
    *foreign = *job;
    foreign->cells = dc_store_fit(device, &trade->forest, cell_bytes(ranks) + bytes);
    dc_host_wait(device, trade->downloaded);
    DC_TRY(agree(tree));
    const char *outbox = trade->outbox.memory;
    dc_team_deliver(team, sizeof(dc_cell), outbox, tree->sent, inbox, tree->received);
    dc_team_deliver(team, dc_point_bytes(tree, 1), outbox + cell_bytes(trade->starts[ranks].cell),
                    tree->sent + ranks, inbox + cells, tree->received + ranks);
    foreign->points = foreign->cells + end.cell;
    foreign->starts += ranks + 1;
    foreign->roots = ranks;
    foreign->foreign = true;
    dc_upload(device, DC_STREAM_UPLOAD, foreign->cells + ranks, inbox, bytes);
    dc_upload(device, DC_STREAM_UPLOAD, foreign->starts, starts, (ranks + 1) * (int64_t)sizeof end);
    dc_event_record(device, DC_STREAM_UPLOAD, trade->uploaded);
    dc_stream_wait(device, DC_STREAM_COMPUTE, trade->uploaded);
    DC_TREE_RUN(tree, foreign, join, end.cell);
    return DC_OK;
}
