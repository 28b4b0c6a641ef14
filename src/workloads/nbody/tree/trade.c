/* Each rank tells the others where its bodies are, in a few boxes. Host threads then cut the rank's
 * tree down to what a walk from each other rank's boxes can reach, while the device walks it. */
#include "workloads/nbody/tree/parts.h"

#include "backend/tree_steps.h"

#include <string.h>

enum { MOST_BOXES = 256, FEWEST_BOXES = 32, ALL_BOXES = 16384 };

/* The rank's tree where the host can read it. */
typedef struct {
    const dc_cell *cells;
    const dc_group *groups;
    const char *points;
    int64_t bodies, group_count, point_bytes;
} tree_view;

void dc_tree_publish(dc_tree *tree, const dc_tree_job *job) {
    dc_device *device = tree->device;
    if (dc_is_cpu(tree->device))
        return;
    const struct {
        dc_store *to;
        const void *from;
        int64_t bytes;
    } copies[] = {{&tree->groups_seen, job->groups, tree->seen->groups * (int64_t)sizeof(dc_group)},
                  {&tree->cells_seen, job->cells,
                   dc_level_cells(tree->seen, tree->levels).first * (int64_t)sizeof(dc_cell)},
                  {&tree->points_seen, job->points, dc_point_bytes(tree, job->body_count)}};
    dc_event_record(device, DC_STREAM_COMPUTE, tree->built);
    dc_stream_wait(device, DC_STREAM_DOWNLOAD, tree->built);
    for (int i = 0; i < DC_COUNT(copies); i++)
        dc_download(device, DC_STREAM_DOWNLOAD, dc_store_fit(device, copies[i].to, copies[i].bytes),
                    copies[i].from, copies[i].bytes);
    dc_event_record(device, DC_STREAM_DOWNLOAD, tree->tree_seen);
}

/* Cells that cover the rank's bodies, in their order. Returns their number. */
static int choose_cover(const tree_view *view, const dc_cell **cover, int most) {
    int count = 1;
    cover[0] = view->cells;
    while (count + 7 <= most) {
        int chosen = -1;
        for (int i = 0, best = DC_DISTRICT_BODIES; i < count; i++) {
            /* A part of a cube has a box that may hold much of another domain. */
            const int urgency =
                dc_cell_is_cut(cover[i], view->bodies)
                    ? cover[i]->count + (int)(view->bodies / 64) + DC_DISTRICT_BODIES
                    : cover[i]->count;
            chosen = urgency > best ? i : chosen;
            best = urgency > best ? urgency : best;
        }
        if (chosen < 0)
            break;
        const dc_cell *cell = cover[chosen];
        memmove((void *)(cover + chosen + cell->children), (void *)(cover + chosen + 1),
                (size_t)(count - chosen - 1) * sizeof(dc_cell *));
        for (int i = 0; i < cell->children; i++)
            cover[chosen + i] = view->cells + cell->child + i;
        count += cell->children - 1;
    }
    return count;
}

/* Those that are not needed get a negative size. */
static void find_boxes(const tree_view *view, dc_extent *boxes, int most) {
    const dc_cell *cover[MOST_BOXES];
    double bounds[MOST_BOXES][2][3] = {{{0}}};
    const int count = view->bodies ? choose_cover(view, cover, most) : 0;
    for (int i = 0; i < 6 * count; i++)
        bounds[i / 6][i / 3 % 2][i % 3] = -INFINITY;
    for (const dc_group *group = view->groups; count && group < view->groups + view->group_count;
         group++) {
        int low = 0;
        for (int high = count; high - low > 1;)
            *(cover[(low + high) / 2]->first <= group->first ? &low : &high) = (low + high) / 2;
        for (int axis = 0; axis < 3; axis++) {
            const double centre = group->box.centre[axis], half = group->box.half[axis];
            bounds[low][0][axis] = fmax(bounds[low][0][axis], half - centre);
            bounds[low][1][axis] = fmax(bounds[low][1][axis], half + centre);
        }
    }
    for (int i = 0; i < most; i++)
        for (int axis = 0; axis < 3; axis++) {
            boxes[i].half[axis] = i < count ? (bounds[i][1][axis] + bounds[i][0][axis]) / 2 : -1;
            boxes[i].centre[axis] = i < count ? (bounds[i][1][axis] - bounds[i][0][axis]) / 2 : 0;
        }
}

/* What one other rank gets. Its cells and points count from the parcel's start. */
typedef struct {
    const tree_view *view;
    const dc_extent *boxes;
    dc_cell *cells; /* NULL while they are only counted */
    char *points;
    int64_t cell_count, point_count;
} parcel;

/* `near` lists the boxes that opened the cell's parent. */
// NOLINTNEXTLINE(misc-no-recursion): DC_TREE_LEVELS bounds it
static void pack_cell(parcel *parcel, const dc_cell *cell, int64_t place, const uint8_t *near,
                      int near_count) {
    uint8_t nearer[MOST_BOXES];
    int count = 0;
    for (int i = 0; i < near_count && cell->opening2 >= 0 && (cell->children || !count); i++)
        if (dc_distance2(&parcel->boxes[near[i]], cell->centre) <= cell->opening2)
            nearer[count++] = near[i];
    const int64_t child = parcel->cell_count, first = parcel->point_count;
    parcel->cell_count += count ? cell->children : 0;
    parcel->point_count += count && !cell->children ? cell->count : 0;
    if (parcel->cells) {
        dc_cell *copy = &parcel->cells[place];
        const int64_t bytes = parcel->view->point_bytes;
        *copy = *cell;
        copy->opening2 = count ? cell->opening2 : -1;
        copy->child = (int32_t)child;
        copy->first = (int32_t)first;
        memcpy(parcel->points + first * bytes, parcel->view->points + cell->first * bytes,
               (size_t)((parcel->point_count - first) * bytes));
    }
    for (int i = 0; count && i < cell->children; i++)
        pack_cell(parcel, parcel->view->cells + cell->child + i, child + i, nearer, count);
}

static void pack_parcels(const dc_team *team, parcel *parcels, int box_count) {
#pragma omp parallel for schedule(dynamic)
    for (int rank = 0; rank < team->size; rank++) {
        parcel *parcel = &parcels[rank];
        uint8_t near[MOST_BOXES];
        int count = 0;
        for (; count < box_count && parcel->boxes[count].half[0] >= 0; count++)
            near[count] = (uint8_t)count;
        parcel->cell_count = rank != team->rank && count && parcel->view->bodies;
        parcel->point_count = 0;
        if (parcel->cell_count)
            pack_cell(parcel, parcel->view->cells, 0, near, count);
    }
}

/* Counts of cells and of points, for each rank and in all. */
enum { CELLS, POINTS, KINDS };

typedef struct {
    int64_t *each[KINDS], total[KINDS];
} counts;

/* Makes one forest of the parcels, with a copy of each root at the front. Returns their number. */
static int join_parcels(const dc_team *team, const counts *in, dc_cell *forest) {
    int roots = 0;
    int64_t first[KINDS] = {team->size, 0};
    for (int rank = 0; rank < team->size; rank++) {
        dc_cell *cells = forest + first[CELLS];
        for (int64_t i = 0; i < in->each[CELLS][rank]; i++) {
            cells[i].child += (int32_t)first[CELLS];
            cells[i].first += (int32_t)first[POINTS];
        }
        if (in->each[CELLS][rank])
            forest[roots++] = *cells;
        for (int kind = 0; kind < KINDS; kind++)
            first[kind] += in->each[kind][rank];
    }
    return roots;
}

/* The device goes on meanwhile, so an agreement must not wait for it. */
static dc_status agree(dc_tree *tree) {
    dc_error_adopt(&tree->mover.team->error, &tree->device->error);
    return dc_team_agree(tree->mover.team);
}

static dc_status trade(dc_tree *tree, const tree_view *view, dc_tree_job *foreign,
                       dc_arena *arena) {
    dc_team *team = tree->mover.team;
    dc_device *device = tree->device;
    const int box_count = (int)dc_max(FEWEST_BOXES, dc_min(MOST_BOXES, ALL_BOXES / team->size));
    dc_extent own[MOST_BOXES];
    dc_extent *boxes =
        dc_arena_alloc(arena, team->size, box_count * (int64_t)sizeof *boxes, &team->error);
    parcel *parcels = dc_arena_alloc(arena, team->size, sizeof *parcels, &team->error);
    counts out = {{tree->sent, tree->sent + team->size}},
           in = {{tree->received, tree->received + team->size}};
    DC_TRY(agree(tree));
    find_boxes(view, own, box_count);
    dc_team_gather(team, own, boxes, box_count * (int)sizeof *own);
    for (int rank = 0; rank < team->size; rank++)
        parcels[rank] = (parcel){view, boxes + (int64_t)rank * box_count};
    pack_parcels(team, parcels, box_count);
    for (int rank = 0; rank < team->size; rank++) {
        out.total[CELLS] += out.each[CELLS][rank] = parcels[rank].cell_count;
        out.total[POINTS] += out.each[POINTS][rank] = parcels[rank].point_count;
    }
    for (int kind = 0; kind < KINDS; kind++)
        in.total[kind] = dc_team_announce(team, out.each[kind], in.each[kind]);
    if (dc_max(in.total[CELLS], in.total[POINTS]) > DC_MOST_TREE_BODIES)
        dc_error_set(&device->error, DC_FAILED,
                     "a rank needs over 2^28 of the others' bodies; raise --theta");

    const int64_t out_cells = out.total[CELLS] * (int64_t)sizeof(dc_cell);
    const int64_t in_cells = (team->size + in.total[CELLS]) * (int64_t)sizeof(dc_cell);
    const int64_t in_points = in.total[POINTS] * view->point_bytes;
    char *outbox =
        dc_store_fit(device, &tree->parcels_out, out_cells + out.total[POINTS] * view->point_bytes);
    char *inbox = dc_store_fit(device, &tree->parcels_in, in_cells + in_points);
    foreign->cells = dc_is_cpu(tree->device) ? (void *)inbox
                                             : dc_store_fit(device, &tree->foreign_cells, in_cells);
    foreign->points = dc_is_cpu(tree->device)
                          ? inbox + in_cells
                          : dc_store_fit(device, &tree->foreign_points, in_points);
    DC_TRY(agree(tree));
    int64_t first[KINDS] = {0};
    for (int rank = 0; rank < team->size; rank++) {
        parcels[rank].cells = (dc_cell *)(void *)outbox + first[CELLS];
        parcels[rank].points = outbox + out_cells + first[POINTS] * view->point_bytes;
        for (int kind = 0; kind < KINDS; kind++)
            first[kind] += out.each[kind][rank];
    }
    pack_parcels(team, parcels, box_count);
    dc_cell *forest = (void *)inbox;
    dc_team_deliver(team, sizeof(dc_cell), outbox, out.each[CELLS], forest + team->size,
                    in.each[CELLS]);
    dc_team_deliver(team, view->point_bytes, outbox + out_cells, out.each[POINTS], inbox + in_cells,
                    in.each[POINTS]);
    foreign->roots = join_parcels(team, &in, forest);
    foreign->foreign = true;
    if (!dc_is_cpu(tree->device)) {
        dc_upload(device, DC_STREAM_UPLOAD, foreign->cells, inbox, in_cells);
        dc_upload(device, DC_STREAM_UPLOAD, foreign->points, inbox + in_cells, in_points);
        dc_event_record(device, DC_STREAM_UPLOAD, tree->foreign_uploaded);
        dc_stream_wait(device, DC_STREAM_COMPUTE, tree->foreign_uploaded);
    }
    return DC_OK;
}

dc_status dc_tree_trade(dc_tree *tree, const dc_tree_job *job, dc_tree_job *foreign) {
    const bool direct = dc_is_cpu(tree->device);
    const tree_view view = {direct ? job->cells : tree->cells_seen.memory,
                            direct ? job->groups : tree->groups_seen.memory,
                            direct ? job->points : tree->points_seen.memory,
                            job->body_count,
                            tree->seen->groups,
                            dc_point_bytes(tree, 1)};
    dc_host_wait(tree->device, tree->tree_seen);
    dc_arena arena = {0};
    *foreign = *job;
    dc_status status = trade(tree, &view, foreign, &arena);
    dc_arena_free(&arena);
    return status;
}
