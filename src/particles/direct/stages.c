/* One evaluation on the ring, as a pipeline of stages. ring.h describes them. */
#include "particles/direct/ring.h"

/* A stage's last part, which the host makes while the next stage's kernels run. */
typedef struct {
    int to, from;
    dc_block leaving, merged; /* this rank's sums that go, and those that the arrivals add to */
} homecoming;

typedef struct {
    dc_ring *ring;
    const dc_pair_job *own;
    int rank, ranks, depth;
    /* The kinds of bodies that feel forces, and their bands. The others have no census. */
    const dc_tile_census *census[DC_KINDS];
    dc_block band[DC_KINDS];

    int slot; /* of the stage that is being queued; the slots take turns */
    bool has_begun;
    homecoming pending; /* that of the stage before */
} evaluation;

/* Some sources of the rank `distance` places back, which meet the bands. */
typedef struct {
    dc_block block;
    int64_t first; /* among that rank's tiles */
    int distance;
} visitors;

static int rank_at(const evaluation *at, int places) {
    return (at->rank + at->ranks + places) % at->ranks;
}

static dc_block part_of(const evaluation *at, dc_block block, dc_range tiles) {
    return (dc_block){dc_tile_at(block.tiles, tiles.first),
                      block.sums + tiles.first * dc_tile_words(at->own->shape), tiles.count};
}

static dc_block own_block(const evaluation *at, dc_body_kind kind) {
    return kind == DC_SOURCES ? at->own->columns : at->own->rows;
}

static dc_block band_part(const evaluation *at, dc_body_kind kind, dc_range places) {
    return part_of(at, at->band[kind], dc_band_tiles(at->census[kind], at->rank, places));
}

static visitors own_half(const evaluation *at, int half) {
    const dc_range tiles = dc_split(at->own->columns.count, 2, half);
    return (visitors){part_of(at, at->own->columns, tiles), tiles.first, 0};
}

static dc_stream stream_of(int slot) {
    return slot ? DC_STREAM_COMPUTE : DC_STREAM_COMPUTE_2;
}

static void launch(const evaluation *at, dc_stream stream, dc_pairing pairing, dc_block rows,
                   dc_block columns) {
    dc_pair_job job = *at->own;
    job.pairing = pairing;
    job.rows = rows;
    job.columns = columns;
    if (pairing == DC_PAIRS_ONE_SIDED || at->census[DC_SOURCES])
        DC_LAUNCH(at->ring->device, stream, gravity_pairs, &job);
}

/* The places of a band that meet visitors from so far back. Sources meet up to half way round. */
static dc_range places_met(const evaluation *at, dc_body_kind kind, int distance) {
    const int reach = kind == DC_SOURCES ? at->ranks / 2 + 1 : at->ranks;
    return dc_range_overlap((dc_range){0, at->depth}, (dc_range){0, reach - distance});
}

/* The tiles with the lower indices must be the rows. */
static void meet_both_ways(const evaluation *at, dc_range places, visitors guests, bool opposite) {
    const int higher = guests.distance <= at->rank ? at->ranks - at->rank : 0;
    const dc_range sides[] = {{0, higher}, {higher, at->ranks}};
    for (int lower = 0; lower < 2; lower++) {
        const dc_range some = dc_range_overlap(places, sides[lower]);
        if (!some.count)
            continue;
        const dc_block hosts = band_part(at, DC_SOURCES, some);
        const dc_pairing pairing = !opposite                    ? DC_PAIRS_ALL
                                   : (guests.first + lower) % 2 ? DC_PAIRS_ODD
                                                                : DC_PAIRS_EVEN;
        launch(at, stream_of(at->slot), pairing, lower ? hosts : guests.block,
               lower ? guests.block : hosts);
    }
}

/* The pairs of two ranks opposite each other come up twice, and are shared like a chessboard. */
static void meet(const evaluation *at, dc_body_kind kind, dc_range places, visitors guests) {
    places = dc_range_overlap(places, places_met(at, kind, guests.distance));
    if (!at->census[kind] || !places.count)
        return;
    if (kind == DC_TARGETS) {
        launch(at, stream_of(at->slot), DC_PAIRS_ONE_SIDED, band_part(at, kind, places),
               guests.block);
        return;
    }
    const int64_t last = dc_range_end(places) - 1;
    const bool opposite = 2 * (guests.distance + last) == at->ranks;
    meet_both_ways(at, (dc_range){places.first, places.count - opposite}, guests, false);
    meet_both_ways(at, (dc_range){last, opposite}, guests, true);
}

static void merge(const evaluation *at, dc_block into, const int64_t *sums) {
    if (into.count)
        DC_LAUNCH(at->ring->device, DC_STREAM_DOWNLOAD, gravity_merge,
                  &(dc_merge_job){into.sums, sums, into.count * dc_tile_words(at->own->shape)});
}

/* It also frees the slot of the stage before for the stage after, even if no sums travel. */
static void send_home(const evaluation *at) {
    dc_ring *ring = at->ring;
    dc_device *device = ring->device;
    const homecoming *sums = &at->pending;
    const int64_t leaving = dc_sum_bytes(at->own->shape, sums->leaving.count),
                  arriving = dc_sum_bytes(at->own->shape, sums->merged.count);
    dc_stream_wait(device, DC_STREAM_DOWNLOAD, ring->piece_done[!at->slot]);
    if (leaving || arriving) {
        dc_exchange_offer(&ring->reactions_exchange, DC_STREAM_DOWNLOAD,
                          leaving ? sums->leaving.sums : ring->reactions[0], leaving);
        dc_exchange_sendrecv(&ring->reactions_exchange, DC_STREAM_DOWNLOAD,
                             (dc_message){sums->to, {0, leaving}},
                             (dc_message){sums->from, {0, arriving}}, ring->returned);
    }
    dc_event_record(device, DC_STREAM_DOWNLOAD, ring->slot_free);
    dc_stream_wait(device, DC_STREAM_UPLOAD, ring->slot_free);
    merge(at, sums->merged, ring->returned);
}

/* A stage's kernels come between these two. */
static void begin_stage(const evaluation *at) {
    dc_event_record(at->ring->device, DC_STREAM_UPLOAD, at->ring->piece_arrived);
    dc_stream_wait(at->ring->device, stream_of(at->slot), at->ring->piece_arrived);
}

static void end_stage(evaluation *at, homecoming sums) {
    dc_event_record(at->ring->device, stream_of(at->slot), at->ring->piece_done[at->slot]);
    if (at->has_begun)
        send_home(at);
    at->has_begun = true;
    at->pending = sums;
    at->slot = !at->slot;
}

static dc_message tiles_message(int peer, dc_range tiles) {
    return (dc_message){peer, {tiles.first * DC_TILE_BYTES, tiles.count * DC_TILE_BYTES}};
}

static void admit(const evaluation *at, dc_block arrived) {
    if (arrived.count)
        DC_LAUNCH(at->ring->device, DC_STREAM_UPLOAD, gravity_admit,
                  &(dc_admit_job){at->own->shape.precision, (void *)arrived.tiles, arrived.count});
}

/* A band's places from `held` on are the first ones of the rank that has that place. */
static dc_range places_after(const evaluation *at, int held) {
    return (dc_range){held, dc_min(held, at->depth - held)};
}

static void double_band(evaluation *at, dc_body_kind kind, int held) {
    dc_ring *ring = at->ring;
    const dc_range places = places_after(at, held);
    const dc_block going = band_part(at, kind, (dc_range){0, places.count}),
                   coming = band_part(at, kind, places);
    dc_exchange_offer(&ring->tiles_exchange, DC_STREAM_UPLOAD, going.tiles,
                      going.count * DC_TILE_BYTES);
    dc_exchange_sendrecv(&ring->tiles_exchange, DC_STREAM_UPLOAD,
                         tiles_message(rank_at(at, -held), (dc_range){0, going.count}),
                         tiles_message(rank_at(at, held), (dc_range){0, coming.count}),
                         ring->landed);
    /* The next offer must follow all use of what has landed, and must not wait for the kernels. */
    dc_copy_on_device(ring->device, DC_STREAM_UPLOAD, (void *)coming.tiles, ring->landed,
                      coming.count * DC_TILE_BYTES);
    admit(at, coming);
    begin_stage(at);
    meet(at, kind, places, own_half(at, 0));
    end_stage(at, (homecoming){0});
}

static void halve_band(evaluation *at, dc_body_kind kind, int held) {
    const dc_range places = places_after(at, held);
    begin_stage(at);
    meet(at, kind, places, own_half(at, 1));
    end_stage(at, (homecoming){rank_at(at, held), rank_at(at, -held), band_part(at, kind, places),
                               band_part(at, kind, (dc_range){0, places.count})});
}

/* One piece of one rank's sources at another rank. Both of them work it out alike. */
typedef struct {
    dc_range tiles;    /* among the sender's; none if the piece need not come */
    dc_range reacting; /* those whose reactions go back: all of them, or none */
} transfer;

static transfer plan_transfer(const evaluation *at, int host, int distance, int64_t piece) {
    const int64_t all = dc_band_tiles(&at->ring->census[DC_SOURCES],
                                      (host + at->ranks - distance) % at->ranks, (dc_range){0, 1})
                            .count;
    bool meets[DC_KINDS];
    for (dc_body_kind kind = 0; kind < DC_KINDS; kind++)
        meets[kind] = at->census[kind] &&
                      dc_band_tiles(at->census[kind], host, places_met(at, kind, distance)).count;
    const dc_range tiles = dc_split(all, at->ring->pieces, piece), none = {0};
    return (transfer){meets[DC_SOURCES] || meets[DC_TARGETS] ? tiles : none,
                      meets[DC_SOURCES] ? tiles : none};
}

static void take_visit(evaluation *at, int distance, int64_t piece) {
    dc_ring *ring = at->ring;
    const int ahead = rank_at(at, distance), behind = rank_at(at, -distance);
    const transfer in = plan_transfer(at, at->rank, distance, piece),
                   out = plan_transfer(at, ahead, distance, piece);
    const dc_block block = {ring->remote_tiles[at->slot], ring->reactions[at->slot],
                            in.tiles.count},
                   reacting = {block.tiles, block.sums, in.reacting.count};
    dc_exchange_sendrecv(&ring->tiles_exchange, DC_STREAM_UPLOAD, tiles_message(ahead, out.tiles),
                         tiles_message(behind, (dc_range){0, block.count}),
                         ring->remote_tiles[at->slot]);
    admit(at, block);
    begin_stage(at);
    dc_clear(ring->device, stream_of(at->slot), block.sums,
             dc_sum_bytes(at->own->shape, reacting.count));
    for (dc_body_kind kind = 0; kind < DC_KINDS; kind++)
        meet(at, kind, (dc_range){0, at->depth}, (visitors){block, in.tiles.first, distance});
    end_stage(at,
              (homecoming){behind, ahead, reacting, part_of(at, at->own->columns, out.reacting)});
}

/* With a depth of 1, a rank's own tiles are its bands. Else each band starts with a copy. */
static void start_bands(evaluation *at) {
    dc_ring *ring = at->ring;
    dc_range tiles = {0};
    dc_event_record(ring->device, DC_STREAM_COMPUTE, ring->tiles_filled);
    dc_stream_wait(ring->device, DC_STREAM_UPLOAD, ring->tiles_filled);
    for (dc_body_kind kind = 0; kind < DC_KINDS; kind++) {
        const dc_block own = at->band[kind] = own_block(at, kind);
        if (at->depth == 1 || !at->census[kind])
            continue;
        tiles =
            (dc_range){dc_range_end(tiles),
                       dc_band_tiles(at->census[kind], at->rank, (dc_range){0, at->depth}).count};
        const dc_block band = at->band[kind] = part_of(at, ring->bands, tiles);
        dc_copy_on_device(ring->device, DC_STREAM_UPLOAD, (void *)band.tiles, own.tiles,
                          own.count * DC_TILE_BYTES);
        dc_clear(ring->device, DC_STREAM_UPLOAD, band.sums,
                 dc_sum_bytes(at->own->shape, band.count));
    }
}

/* Half of the pairs with the rank's own sources hide the first messages, and half the last. */
static void go_round(evaluation *at) {
    dc_ring *ring = at->ring;
    const dc_block sources = at->own->columns, low = own_half(at, 0).block,
                   high = own_half(at, 1).block;
    start_bands(at);
    launch(at, DC_STREAM_COMPUTE, DC_PAIRS_TRIANGLE, low, low);
    launch(at, DC_STREAM_COMPUTE, DC_PAIRS_TRIANGLE, high, high);
    launch(at, DC_STREAM_COMPUTE, DC_PAIRS_ONE_SIDED, at->own->rows, low);

    int held = 1;
    for (; held < at->depth; held *= 2)
        for (dc_body_kind kind = 0; kind < DC_KINDS; kind++)
            if (at->census[kind])
                double_band(at, kind, held);
    dc_exchange_offer(&ring->tiles_exchange, DC_STREAM_UPLOAD, sources.tiles,
                      sources.count * DC_TILE_BYTES);
    const int farthest = at->census[DC_TARGETS] ? at->ranks - 1 : at->ranks / 2;
    for (int distance = at->depth; distance <= farthest; distance += at->depth)
        for (int64_t piece = 0; piece < ring->pieces; piece++)
            take_visit(at, distance, piece);
    for (held /= 2; held; held /= 2)
        for (dc_body_kind kind = 0; kind < DC_KINDS; kind++)
            if (at->census[kind])
                halve_band(at, kind, held);

    launch(at, DC_STREAM_COMPUTE, DC_PAIRS_ALL, low, high);
    launch(at, DC_STREAM_COMPUTE, DC_PAIRS_ONE_SIDED, at->own->rows, high);
    send_home(at);
    for (dc_body_kind kind = 0; kind < DC_KINDS; kind++)
        if (at->depth > 1 && at->census[kind])
            merge(at, own_block(at, kind), at->band[kind].sums);
    dc_event_record(ring->device, DC_STREAM_DOWNLOAD, ring->reactions_merged);
    dc_stream_wait(ring->device, DC_STREAM_COMPUTE, ring->reactions_merged);
}

void dc_ring_evaluate(dc_ring *ring, const dc_pair_job *own, bool targets_only) {
    const dc_band_load load = dc_ring_load(ring, targets_only);
    const dc_tile_census *targets = targets_only ? &ring->due : &ring->census[DC_TARGETS];
    evaluation at = {ring, own, ring->team->rank, ring->team->size,
                     .census = {[DC_SOURCES] = load.reacting ? &ring->census[DC_SOURCES] : NULL,
                                [DC_TARGETS] = load.targets ? targets : NULL}};
    if (ring->pieces && (load.reacting || load.targets)) {
        at.depth = dc_band_depth(at.ranks, own->shape.precision, load, ring->room);
        go_round(&at);
        return;
    }
    launch(&at, DC_STREAM_COMPUTE, DC_PAIRS_TRIANGLE, own->columns, own->columns);
    launch(&at, DC_STREAM_COMPUTE, DC_PAIRS_ONE_SIDED, own->rows, own->columns);
}
