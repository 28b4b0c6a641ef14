#include "particles/direct/ring.h"

/* Pieces keep the buffers a fraction of a rank's share. But a piece's kernel must outlast its
 * messages, so it gets at least the work of a square with this side. */
enum { PIECES = 8, SMALLEST_SQUARE = 16384 };

static int64_t piece_tiles(int64_t tiles, dc_precision precision) {
    int64_t side = SMALLEST_SQUARE / dc_tile_size(precision);
    return dc_min(tiles, dc_max(dc_ceil_div(tiles, PIECES), side * side / dc_max(tiles, 1)));
}

dc_memory_need dc_ring_need(int64_t tiles, int ranks, dc_precision precision) {
    int64_t piece = ranks > 1 ? piece_tiles(tiles, precision) : 0;
    int64_t bodies = piece * DC_TILE_BYTES,
            sums = dc_sum_bytes((dc_sum_shape){precision, 4}, piece);
    return (dc_memory_need){.host = (ranks > 1 ? tiles * DC_TILE_BYTES : 0) + bodies + 2 * sums,
                            .device = DC_RING_SLOTS * (bodies + sums) + sums};
}

void dc_ring_create(dc_ring *ring, dc_team *team, dc_device *device, const dc_partition *partition,
                    dc_precision precision) {
    *ring = (dc_ring){.team = team, .device = device, .partition = partition};
    int64_t most_tiles = dc_partition_tiles(partition, DC_SOURCES, 0).count;
    if (team->size == 1 || !most_tiles)
        return;
    ring->piece_tiles = piece_tiles(most_tiles, precision);
    ring->pieces = dc_ceil_div(most_tiles, ring->piece_tiles);
    int64_t bodies = ring->piece_tiles * DC_TILE_BYTES;
    int64_t sums = dc_sum_bytes((dc_sum_shape){precision, 4}, ring->piece_tiles);
    const int64_t own = partition->own_tiles[DC_SOURCES] * DC_TILE_BYTES;
    ring->tiles_exchange = dc_exchange_create(
        team, device, (dc_exchange_spec){DC_EXCHANGE_NAME("tiles"), own, bodies});
    ring->reactions_exchange = dc_exchange_create(
        team, device, (dc_exchange_spec){DC_EXCHANGE_NAME("reactions"), sums, sums});
    ring->returned = dc_device_alloc(device, DC_DEVICE_MEMORY, sums);
    for (int slot = 0; slot < DC_RING_SLOTS; slot++) {
        ring->remote_tiles[slot] = dc_device_alloc(device, DC_DEVICE_MEMORY, bodies);
        ring->reactions[slot] = dc_device_alloc(device, DC_DEVICE_MEMORY, sums);
        ring->piece_done[slot] = dc_event_create(device, "piece done");
    }
    ring->piece_arrived = dc_event_create(device, "piece arrived");
    ring->slot_free = dc_event_create(device, "slot free");
    ring->reactions_merged = dc_event_create(device, "reactions merged");
}

/* One piece of one rank's sources at another rank. Both of them work it out alike. */
typedef struct {
    int receiver, sender;
    dc_range tiles;     /* among the sender's; none if the piece need not come */
    int64_t reacting;   /* the number of tiles whose reactions go back: all of them, or none */
    dc_pairing pairing; /* with the receiver's sources */
} transfer;

static transfer plan_transfer(const dc_ring *ring, int receiver, int round, int64_t piece) {
    const dc_partition *partition = ring->partition;
    transfer planned = {.receiver = receiver, .sender = (receiver + round) % partition->ranks};
    dc_range local = dc_partition_tiles(partition, DC_SOURCES, receiver);
    dc_range remote = dc_partition_tiles(partition, DC_SOURCES, planned.sender);
    bool mutual = !ring->targets_only && local.count && 2 * round <= partition->ranks;
    if (mutual || ring->targets_only || dc_partition_tiles(partition, DC_TARGETS, receiver).count)
        planned.tiles = dc_split(remote.count, ring->pieces, piece);
    planned.reacting = mutual ? planned.tiles.count : 0;
    /* Ranks opposite each other both see every pair. They share them like a chessboard. */
    bool odd = (planned.tiles.first + (receiver > planned.sender)) % 2;
    planned.pairing = 2 * round < partition->ranks ? DC_PAIRS_ALL
                      : odd                        ? DC_PAIRS_ODD
                                                   : DC_PAIRS_EVEN;
    return planned;
}

typedef struct {
    transfer in, out; /* a piece that comes to this rank, and one of its own that goes */
    int slot;
} stage;

static dc_stream stream_of(int slot) {
    return slot ? DC_STREAM_COMPUTE : DC_STREAM_COMPUTE_2;
}

static void fetch_piece(dc_ring *ring, const stage *stage) {
    const transfer *in = &stage->in, *out = &stage->out;
    dc_exchange_sendrecv(
        &ring->tiles_exchange, DC_STREAM_UPLOAD,
        (dc_message){out->receiver,
                     {out->tiles.first * DC_TILE_BYTES, out->tiles.count * DC_TILE_BYTES}},
        (dc_message){in->sender, {0, in->tiles.count * DC_TILE_BYTES}},
        ring->remote_tiles[stage->slot]);
}

static void evaluate_piece(dc_ring *ring, const dc_pair_job *own, const stage *stage) {
    const transfer *in = &stage->in;
    if (!in->tiles.count)
        return;
    dc_device *device = ring->device;
    dc_stream stream = stream_of(stage->slot);
    dc_block piece = {ring->remote_tiles[stage->slot], ring->reactions[stage->slot],
                      in->tiles.count};
    dc_pair_job job = *own;
    dc_event_record(device, DC_STREAM_UPLOAD, ring->piece_arrived);
    dc_stream_wait(device, stream, ring->piece_arrived);
    job.columns = piece;
    DC_LAUNCH(device, stream, gravity_pairs, &job);
    if (in->reacting) {
        dc_clear(device, stream, piece.sums, dc_sum_bytes(own->shape, piece.count));
        job.pairing = in->pairing;
        job.rows = in->receiver < in->sender ? own->columns : piece;
        job.columns = in->receiver < in->sender ? piece : own->columns;
        DC_LAUNCH(device, stream, gravity_pairs, &job);
    }
    dc_event_record(device, stream, ring->piece_done[stage->slot]);
}

/* It also frees the stage's slot for the next piece but one, even if there are no reactions. */
static void return_reactions(dc_ring *ring, const dc_pair_job *own, const stage *stage) {
    dc_device *device = ring->device;
    dc_exchange *exchange = &ring->reactions_exchange;
    const int64_t leaving = dc_sum_bytes(own->shape, stage->in.reacting),
                  arriving = dc_sum_bytes(own->shape, stage->out.reacting),
                  words = dc_tile_words(own->shape);
    dc_stream_wait(device, DC_STREAM_DOWNLOAD, ring->piece_done[stage->slot]);
    dc_exchange_offer(exchange, DC_STREAM_DOWNLOAD, ring->reactions[stage->slot], leaving);
    dc_exchange_sendrecv(exchange, DC_STREAM_DOWNLOAD, (dc_message){stage->in.sender, {0, leaving}},
                         (dc_message){stage->out.receiver, {0, arriving}}, ring->returned);
    dc_event_record(device, DC_STREAM_DOWNLOAD, ring->slot_free);
    dc_stream_wait(device, DC_STREAM_UPLOAD, ring->slot_free);
    if (arriving)
        DC_LAUNCH(device, DC_STREAM_DOWNLOAD, gravity_merge,
                  &(dc_merge_job){own->columns.sums + stage->out.tiles.first * words,
                                  ring->returned, stage->out.reacting * words});
}

static void evaluate_own(dc_ring *ring, const dc_pair_job *own, dc_pairing pairing, dc_block rows,
                         dc_block columns) {
    dc_pair_job job = *own;
    job.pairing = pairing;
    job.rows = rows;
    job.columns = columns;
    if (!ring->targets_only)
        DC_LAUNCH(ring->device, DC_STREAM_COMPUTE, gravity_pairs, &job);
}

/* Half of the rank's own pairs hide the first message, and the other half the last. */
static void go_round(dc_ring *ring, const dc_pair_job *own) {
    dc_device *device = ring->device;
    const int rank = ring->team->rank, ranks = ring->team->size;
    dc_block low = own->columns, high = own->columns;
    low.count /= 2;
    high.count -= low.count;
    high.tiles = dc_tile_at(high.tiles, low.count);
    high.sums += low.count * dc_tile_words(own->shape);

    dc_exchange_offer(&ring->tiles_exchange, DC_STREAM_COMPUTE, own->columns.tiles,
                      own->columns.count * DC_TILE_BYTES);
    evaluate_own(ring, own, DC_PAIRS_TRIANGLE, low, low);
    evaluate_own(ring, own, DC_PAIRS_TRIANGLE, high, high);

    int rounds = ring->targets_only || ring->partition->total[DC_TARGETS] ? ranks - 1 : ranks / 2;
    stage before = {.slot = 1};
    for (int round = 1; round <= rounds; round++)
        for (int64_t piece = 0; piece < ring->pieces; piece++) {
            stage now = {.in = plan_transfer(ring, rank, round, piece),
                         .out = plan_transfer(ring, (rank - round + ranks) % ranks, round, piece),
                         .slot = !before.slot};
            fetch_piece(ring, &now);
            evaluate_piece(ring, own, &now);
            if (round > 1 || piece)
                return_reactions(ring, own, &before);
            before = now;
        }
    evaluate_own(ring, own, DC_PAIRS_ALL, low, high);
    DC_LAUNCH(device, DC_STREAM_COMPUTE, gravity_pairs, own);
    return_reactions(ring, own, &before);
    dc_event_record(device, DC_STREAM_DOWNLOAD, ring->reactions_merged);
    dc_stream_wait(device, DC_STREAM_COMPUTE, ring->reactions_merged);
}

void dc_ring_evaluate(dc_ring *ring, const dc_pair_job *own, bool targets_only) {
    ring->targets_only = targets_only;
    if (ring->pieces) {
        go_round(ring, own);
        return;
    }
    evaluate_own(ring, own, DC_PAIRS_TRIANGLE, own->columns, own->columns);
    DC_LAUNCH(ring->device, DC_STREAM_COMPUTE, gravity_pairs, own);
}
