#include "grids/halo.h"

#include "mpi/agree.h"

/* A run of consecutive places in the receiver's storage, along one axis, that are filled from
 * consecutive cells of the sender. */
typedef struct {
    int64_t place, cell, count;
    int direction;
    bool inside; /* the receiver's own range */
} segment;

enum { MOST_SEGMENTS = 2 * DC_DEEPEST_HALO + 1 };

typedef struct {
    const dc_halo_spec *spec;
    dc_piece *pieces; /* NULL while they are only counted */
    int64_t count, largest;
    int64_t cells; /* of the buffer so far */
} piece_list;

static int find_segments(const dc_grid *grid, int axis, const dc_storage *sender,
                         const dc_storage *receiver, segment found[MOST_SEGMENTS]) {
    const dc_range from = sender->whole.axis[axis], own = receiver->whole.axis[axis];
    const dc_range places = dc_range_grown(own, receiver->halo[axis]);
    int count = 0;
    for (int64_t place = places.first; place < dc_range_end(places);) {
        segment next = {.place = place, .count = place == own.first ? own.count : 1};
        next.inside = place == own.first;
        next.cell = dc_grid_fold(grid, axis, place, &next.direction);
        place += next.count;
        if (!dc_range_holds(from, next.cell))
            continue;
        segment *last = count ? &found[count - 1] : NULL;
        if (last && !last->inside && !next.inside && last->place + last->count == next.place &&
            last->cell + last->count * last->direction == next.cell)
            last->count++;
        else
            found[count++] = next;
    }
    return count;
}

static int find_overlap(int axis, const dc_storage *sender, const dc_storage *receiver,
                        segment *found) {
    const dc_range both = dc_range_overlap(sender->own.axis[axis], receiver->own.axis[axis]);
    *found = (segment){both.first, both.first, both.count, 1};
    return both.count > 0;
}

static dc_strided_view view_in(const dc_storage *storage, int field, int64_t z, int64_t y,
                               int64_t x) {
    return (dc_strided_view){field * storage->size + dc_storage_index(storage, z, y, x),
                             {storage->extent[1] * storage->extent[2], storage->extent[2], 1}};
}

typedef enum { PACK, WITHIN, UNPACK } stage;

static void add_piece(piece_list *list, stage stage, const dc_storage *sender,
                      const dc_storage *receiver, const segment *const along[DC_AXES], int field) {
    dc_piece piece = {view_in(sender, field, along[0]->cell, along[1]->cell, along[2]->cell),
                      view_in(receiver, field, along[0]->place, along[1]->place, along[2]->place)};
    for (int axis = 0; axis < DC_AXES; axis++) {
        piece.count[axis] = along[axis]->count;
        piece.from.stride[axis] *= along[axis]->direction;
    }
    const int64_t plane = piece.count[1] * piece.count[2], cells = piece.count[0] * plane;
    if (stage != WITHIN)
        *(stage == PACK ? &piece.to : &piece.from) =
            (dc_strided_view){list->cells, {plane, piece.count[2], 1}};
    if (list->pieces)
        list->pieces[list->count] = piece;
    list->count++;
    list->cells += cells;
    list->largest = dc_max(list->largest, cells);
}

/* Both ranks list the same pieces in the same order. */
static void list_pieces(piece_list *list, stage stage, int from, int to) {
    const dc_halo_spec *spec = list->spec;
    const dc_grid *target = spec->target ? spec->target : spec->grid;
    const dc_storage sender = dc_grid_storage(spec->grid, from, spec->depth),
                     receiver = dc_grid_storage(target, to, spec->depth);
    segment segments[DC_AXES][MOST_SEGMENTS];
    int counts[DC_AXES];
    for (int axis = 0; axis < DC_AXES; axis++)
        counts[axis] = spec->target
                           ? find_overlap(axis, &sender, &receiver, segments[axis])
                           : find_segments(spec->grid, axis, &sender, &receiver, segments[axis]);
    for (int field = 0; field < spec->fields; field++)
        for (int i = 0; i < counts[0] * counts[1] * counts[2]; i++) {
            const segment *const along[] = {&segments[0][i / counts[2] / counts[1]],
                                            &segments[1][i / counts[2] % counts[1]],
                                            &segments[2][i % counts[2]]};
            const int outside = !along[0]->inside + !along[1]->inside + !along[2]->inside;
            if (spec->faces_only ? outside == 1 : outside > 0)
                add_piece(list, stage, &sender, &receiver, along, field);
        }
}

/* Returns the number of messages. */
static int list_stage(const dc_team *team, piece_list *list, stage stage, dc_message *messages) {
    const int64_t bytes = dc_real_bytes(list->spec->precision);
    int count = 0;
    for (int peer = 0; peer < team->size; peer++) {
        const int64_t before = list->cells;
        if ((peer == team->rank) == (stage == WITHIN))
            list_pieces(list, stage, stage == UNPACK ? peer : team->rank,
                        stage == UNPACK ? team->rank : peer);
        if (messages && list->cells > before)
            messages[count] = (dc_message){peer, {before * bytes, (list->cells - before) * bytes}};
        count += list->cells > before;
    }
    return count;
}

/* Fills in the stage's job and the messages of `parts`, and returns the bytes that it moves. */
static int64_t create_stage(dc_team *team, dc_device *device, const dc_halo_spec *spec, stage stage,
                            dc_move_job *job, dc_parts *parts) {
    piece_list counted = {spec}, list = {spec};
    dc_message *messages = dc_arena_alloc(&device->arena, list_stage(team, &counted, stage, NULL),
                                          sizeof *messages, &device->error);
    const int64_t table = counted.count * (int64_t)sizeof(dc_piece);
    list.pieces = dc_device_alloc(device, DC_PINNED_MEMORY, table);
    dc_piece *pieces = dc_device_alloc(device, DC_DEVICE_MEMORY, table);
    if (device->error.status)
        return 0;
    *parts = (dc_parts){NULL, messages, list_stage(team, &list, stage, messages)};
    dc_upload(device, DC_STREAM_COMPUTE, pieces, list.pieces, table);
    *job = (dc_move_job){spec->precision, NULL, NULL, pieces, list.count, list.largest};
    return list.cells * dc_real_bytes(spec->precision);
}

dc_status dc_halo_create(dc_halo *halo, dc_team *team, dc_device *device, dc_halo_spec spec) {
    *halo = (dc_halo){device};
    create_stage(team, device, &spec, WITHIN, &halo->within, &(dc_parts){0});
    const int64_t out = create_stage(team, device, &spec, PACK, &halo->pack, &halo->out),
                  in = create_stage(team, device, &spec, UNPACK, &halo->unpack, &halo->in);
    halo->direct = dc_exchange_can_pack(device, halo->out, halo->in);
    if (!halo->direct) {
        halo->pack.to = halo->out.memory = dc_device_alloc(device, DC_DEVICE_MEMORY, out);
        halo->unpack.from = halo->in.memory = dc_device_alloc(device, DC_DEVICE_MEMORY, in);
    }
    halo->exchange =
        dc_exchange_create(team, device, (dc_exchange_spec){DC_EXCHANGE_NAME("halo"), out, in});
    halo->ready = dc_event_create(device, "edges stepped");
    halo->unpacked = dc_event_create(device, "halo unpacked");
    return dc_agree_on_device(team, device);
}

dc_memory_need dc_halo_need(const dc_storage *storage, dc_precision precision) {
    const int64_t bytes =
        2 * (storage->size - dc_brick_size(storage->whole)) * dc_real_bytes(precision);
    return (dc_memory_need){.host = bytes, .device = bytes};
}

static void move(const dc_halo *halo, dc_stream stream, dc_move_job job) {
    job.from = job.from ? job.from : halo->from;
    job.to = job.to ? job.to : halo->to;
    if (job.count)
        DC_LAUNCH(halo->device, stream, grid_move, &job);
}

static void move_windows(void *context, dc_stream stream, bool packs, const dc_window *windows,
                         int count) {
    const dc_halo *halo = context;
    dc_move_job job = packs ? halo->pack : halo->unpack;
    job.from = packs ? halo->from : NULL;
    job.to = packs ? NULL : halo->to;
    for (int i = 0; i < count; i++) {
        job.windows[job.window_count++] = windows[i];
        if (job.window_count == DC_MOST_WINDOWS || i == count - 1) {
            DC_LAUNCH(halo->device, stream, grid_move, &job);
            job.window_count = 0;
        }
    }
}

static void exchange_directly(dc_halo *halo, dc_stream stream) {
    dc_exchange_packed(&halo->exchange, stream, halo->out, halo->in,
                       (dc_packer){move_windows, halo});
}

static void begin(dc_halo *halo, const void *from, void *to) {
    halo->from = from;
    halo->to = to;
    if (!halo->direct && dc_halo_has_peers(halo)) {
        move(halo, DC_STREAM_COMPUTE, halo->pack);
        dc_exchange_start(&halo->exchange, DC_STREAM_COMPUTE, halo->out, halo->in);
    }
    move(halo, DC_STREAM_COMPUTE, halo->within);
}

void dc_halo_begin(dc_halo *halo, void *field) {
    begin(halo, field, field);
    if (halo->direct)
        dc_event_record(halo->device, DC_STREAM_COMPUTE, halo->ready);
}

/* This goes on the upload stream, so that it need not wait for the interior's kernels. */
void dc_halo_end(dc_halo *halo) {
    dc_device *device = halo->device;
    if (!dc_halo_has_peers(halo))
        return;
    if (halo->direct) {
        dc_stream_wait(device, DC_STREAM_UPLOAD, halo->ready);
        exchange_directly(halo, DC_STREAM_UPLOAD);
    } else {
        dc_exchange_finish(&halo->exchange, DC_STREAM_UPLOAD);
        move(halo, DC_STREAM_UPLOAD, halo->unpack);
    }
    dc_event_record(device, DC_STREAM_UPLOAD, halo->unpacked);
    dc_stream_wait(device, DC_STREAM_COMPUTE, halo->unpacked);
}

/* With nothing to overlap, a change of streams would only cost. */
void dc_halo_redistribute(dc_halo *halo, const void *from, void *to) {
    begin(halo, from, to);
    if (halo->direct)
        exchange_directly(halo, DC_STREAM_COMPUTE);
    else
        dc_halo_end(halo);
}

void dc_halo_fill(dc_halo *halo, void *field) {
    dc_halo_redistribute(halo, field, field);
}
