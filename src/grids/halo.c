#include "grids/halo.h"

#include "mpi/agree.h"

/* Along one axis: consecutive places of the receiver, which show consecutive cells of the sender.
 */
typedef struct {
    int64_t place, cell, count;
    int direction;
    bool inside; /* the receiver's own range */
} segment;

enum { MOST_SEGMENTS = 2 * DC_DEEPEST_HALO + 1 };

typedef struct {
    const dc_grid *grid;
    int depth, fields;
    const dc_grid *target; /* NULL for a halo */
    dc_piece *pieces;      /* NULL while they are only counted */
    int64_t count, largest;
    int64_t cells; /* of the buffer so far */
} listing;

static int find_segments(const dc_grid *grid, int axis, const dc_storage *sender,
                         const dc_storage *receiver, segment found[MOST_SEGMENTS]) {
    const dc_range from = sender->own.axis[axis], own = receiver->own.axis[axis];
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

typedef enum { PACK, WITHIN, UNPACK } leg;

static void add_piece(listing *list, leg leg, const dc_storage *sender, const dc_storage *receiver,
                      const segment *const along[DC_AXES], int field) {
    dc_piece piece = {view_in(sender, field, along[0]->cell, along[1]->cell, along[2]->cell),
                      view_in(receiver, field, along[0]->place, along[1]->place, along[2]->place)};
    for (int axis = 0; axis < DC_AXES; axis++) {
        piece.count[axis] = along[axis]->count;
        piece.from.stride[axis] *= along[axis]->direction;
    }
    const int64_t plane = piece.count[1] * piece.count[2], cells = piece.count[0] * plane;
    if (leg != WITHIN)
        *(leg == PACK ? &piece.to : &piece.from) =
            (dc_strided_view){list->cells, {plane, piece.count[2], 1}};
    if (list->pieces)
        list->pieces[list->count] = piece;
    list->count++;
    list->cells += cells;
    list->largest = dc_max(list->largest, cells);
}

/* Both ranks list the same pieces in the same order. */
static void list_pieces(listing *list, leg leg, int from, int to) {
    const dc_storage sender = dc_grid_storage(list->grid, from, list->depth),
                     receiver =
                         dc_grid_storage(list->target ? list->target : list->grid, to, list->depth);
    segment segments[DC_AXES][MOST_SEGMENTS];
    int counts[DC_AXES];
    for (int axis = 0; axis < DC_AXES; axis++)
        counts[axis] = list->target
                           ? find_overlap(axis, &sender, &receiver, segments[axis])
                           : find_segments(list->grid, axis, &sender, &receiver, segments[axis]);
    for (int field = 0; field < list->fields; field++)
        for (int i = 0; i < counts[0] * counts[1] * counts[2]; i++) {
            const segment *const along[] = {&segments[0][i / counts[2] / counts[1]],
                                            &segments[1][i / counts[2] % counts[1]],
                                            &segments[2][i % counts[2]]};
            if (!along[0]->inside || !along[1]->inside || !along[2]->inside)
                add_piece(list, leg, &sender, &receiver, along, field);
        }
}

/* Returns the number of messages. */
static int list_leg(const dc_team *team, listing *list, leg leg, int64_t bytes,
                    dc_message *messages) {
    int count = 0;
    for (int peer = 0; peer < team->size; peer++) {
        const int64_t before = list->cells;
        if ((peer == team->rank) == (leg == WITHIN))
            list_pieces(list, leg, leg == UNPACK ? peer : team->rank,
                        leg == UNPACK ? team->rank : peer);
        if (messages && list->cells > before)
            messages[count] = (dc_message){peer, {before * bytes, (list->cells - before) * bytes}};
        count += list->cells > before;
    }
    return count;
}

/* Returns the bytes that the leg moves. */
static int64_t create_leg(dc_halo *halo, const listing *empty, leg leg, dc_move_job *job,
                          dc_message **messages, int *message_count) {
    dc_device *device = halo->device;
    const int64_t bytes = dc_real_bytes(job->precision);
    listing counted = *empty, list = *empty;
    *message_count = list_leg(halo->team, &counted, leg, bytes, NULL);
    *messages = dc_arena_alloc(&device->arena, *message_count, sizeof **messages, &device->error);
    const int64_t table = counted.count * (int64_t)sizeof(dc_piece);
    list.pieces = dc_device_alloc(device, DC_PINNED_MEMORY, table);
    dc_piece *pieces = dc_device_alloc(device, DC_DEVICE_MEMORY, table);
    if (device->error.status)
        return *message_count = 0;
    list_leg(halo->team, &list, leg, bytes, *messages);
    dc_upload(device, DC_STREAM_COMPUTE, pieces, list.pieces, table);
    job->pieces = pieces;
    job->count = list.count;
    job->largest = list.largest;
    return list.cells * bytes;
}

static dc_status create(dc_halo *halo, dc_team *team, dc_device *device, listing empty,
                        dc_precision precision) {
    *halo = (dc_halo){team, device, {precision}, {precision}, {precision}};
    dc_messages *messages = &halo->messages;
    create_leg(halo, &empty, WITHIN, &halo->within, &(dc_message *){NULL}, &(int){0});
    halo->out_bytes =
        create_leg(halo, &empty, PACK, &halo->pack, &messages->out, &messages->out_count);
    halo->in_bytes =
        create_leg(halo, &empty, UNPACK, &halo->unpack, &messages->in, &messages->in_count);
    dc_messages_prepare(team, messages, &device->arena);
    halo->outgoing = halo->pack.to = dc_device_alloc(device, DC_DEVICE_MEMORY, halo->out_bytes);
    halo->unpack.from = halo->incoming = dc_device_alloc(device, DC_DEVICE_MEMORY, halo->in_bytes);
    if (!dc_is_cpu(halo->device)) {
        halo->outgoing = dc_device_alloc(device, DC_PINNED_MEMORY, halo->out_bytes);
        halo->incoming = dc_device_alloc(device, DC_PINNED_MEMORY, halo->in_bytes);
    }
    halo->packed = dc_event_create(device, "edges packed");
    halo->downloaded = dc_event_create(device, "edges downloaded");
    halo->unpacked = dc_event_create(device, "halo unpacked");
    return dc_agree_on_device(team, device);
}

dc_status dc_halo_create(dc_halo *halo, dc_team *team, dc_device *device, const dc_grid *grid,
                         int depth, dc_precision precision, int fields) {
    return create(halo, team, device, (listing){grid, depth, fields}, precision);
}

dc_status dc_halo_create_between(dc_halo *halo, dc_team *team, dc_device *device,
                                 const dc_grid *from, const dc_grid *to, int depth,
                                 dc_precision precision) {
    return create(halo, team, device, (listing){from, depth, 1, to}, precision);
}

dc_memory_need dc_halo_need(const dc_storage *storage, dc_precision precision) {
    const int64_t bytes =
        2 * (storage->size - dc_brick_size(storage->own)) * dc_real_bytes(precision);
    return (dc_memory_need){.host = bytes, .device = bytes};
}

static void move(dc_halo *halo, dc_stream stream, dc_move_job job, void *field) {
    job.from = job.from ? job.from : field;
    job.to = job.to ? job.to : field;
    if (job.count)
        DC_LAUNCH(halo->device, stream, grid_move, &job);
}

void dc_halo_begin(dc_halo *halo, void *field) {
    dc_device *device = halo->device;
    move(halo, DC_STREAM_COMPUTE, halo->pack, field);
    if (dc_halo_has_peers(halo))
        dc_event_record(device, DC_STREAM_COMPUTE, halo->packed);
    move(halo, DC_STREAM_COMPUTE, halo->within, field);
    if (dc_is_cpu(halo->device)) {
        dc_messages_start(halo->team, &halo->messages, halo->outgoing, halo->incoming);
    } else if (dc_halo_has_peers(halo) && !device->direct_mpi) {
        dc_stream_wait(device, DC_STREAM_DOWNLOAD, halo->packed);
        dc_download(device, DC_STREAM_DOWNLOAD, halo->outgoing, halo->pack.to, halo->out_bytes);
        dc_event_record(device, DC_STREAM_DOWNLOAD, halo->downloaded);
    }
}

/* The packing came after the last unpacking, so once it is done, the buffers for receiving are free
 * too. */
void dc_halo_end(dc_halo *halo, void *field) {
    dc_device *device = halo->device;
    if (!dc_halo_has_peers(halo))
        return;
    dc_host_wait(device, device->direct_mpi ? halo->packed : halo->downloaded);
    /* MPI would abort on the memory of a card that has failed. */
    const bool direct = device->direct_mpi && !device->error.status;
    void *arrived = (void *)halo->unpack.from;
    if (!dc_is_cpu(halo->device))
        dc_messages_start(halo->team, &halo->messages, direct ? halo->pack.to : halo->outgoing,
                          direct ? arrived : halo->incoming);
    dc_messages_finish(halo->team, &halo->messages);
    if (!dc_is_cpu(halo->device) && !direct)
        dc_upload(device, DC_STREAM_UPLOAD, arrived, halo->incoming, halo->in_bytes);
    move(halo, DC_STREAM_UPLOAD, halo->unpack, field);
    dc_event_record(device, DC_STREAM_UPLOAD, halo->unpacked);
    dc_stream_wait(device, DC_STREAM_COMPUTE, halo->unpacked);
}

void dc_halo_carry(dc_halo *halo, const void *from, void *to) {
    halo->within.to = to;
    dc_halo_begin(halo, (void *)from);
    dc_halo_end(halo, to);
}

void dc_halo_fill(dc_halo *halo, void *field) {
    dc_halo_begin(halo, field);
    dc_halo_end(halo, field);
}
