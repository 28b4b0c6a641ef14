#include "particles/direct/ring.h"

/* Pieces keep the buffers a fraction of what a rank holds. But a piece's kernel must outlast its
 * messages, so it gets at least the work of a square with this side. */
enum { PIECES = 8, LEAN_PIECES = 32, SMALLEST_SQUARE = 16384 };

/* That of a system without targets. It bounds the memory of any other. */
static int usual_depth(int ranks, dc_precision precision, bool lean) {
    return lean ? 1 : dc_band_depth(ranks, precision, (dc_band_load){1, 1}, 0);
}

static int64_t usual_room(int64_t tiles, int depth) {
    return depth > 1 ? depth * tiles : 0;
}

static int64_t piece_tiles(int64_t tiles, int depth, dc_precision precision, bool lean) {
    const int64_t side = SMALLEST_SQUARE / dc_tile_size(precision),
                  share = dc_ceil_div(tiles * depth, lean ? LEAN_PIECES : PIECES);
    return dc_min(tiles, dc_max(share, side * side / dc_max(tiles, 1)));
}

dc_memory_need dc_ring_need(int64_t tiles, int ranks, dc_precision precision, bool lean) {
    if (ranks == 1)
        return (dc_memory_need){0};
    const int depth = usual_depth(ranks, precision, lean);
    const int64_t sums = dc_sum_bytes((dc_sum_shape){precision, 4}, 1),
                  piece = piece_tiles(tiles, depth, precision, lean),
                  room = usual_room(tiles + 1, depth), message = dc_max(piece, room / 2);
    return (dc_memory_need){.host = (dc_max(tiles, message) + message) * DC_TILE_BYTES +
                                    2 * message * sums,
                            .device = (DC_RING_SLOTS * piece + room) * (DC_TILE_BYTES + sums) +
                                      room / 2 * DC_TILE_BYTES + message * sums};
}

dc_band_load dc_ring_load(const dc_ring *ring, bool targets_only) {
    const dc_tile_census *sources = &ring->census[DC_SOURCES],
                         *targets = targets_only ? &ring->due : &ring->census[DC_TARGETS];
    const int ranks = ring->team->size;
    return (dc_band_load){sources->before[ranks], targets_only ? 0 : sources->before[ranks],
                          targets->before[ranks],
                          targets->most + (targets_only ? 0 : sources->most)};
}

/* Enough for the whole sum. The due bodies' band is as deep as that allows. */
static int64_t choose_room(const dc_ring *ring, int usual, dc_precision precision) {
    const int ranks = ring->team->size;
    const dc_band_load load = dc_ring_load(ring, false);
    const int depth = dc_band_depth(ranks, precision, load, usual_room(load.most, usual));
    return dc_max(depth > 1 ? depth * load.most : 0,
                  usual_room(ring->census[DC_SOURCES].most, usual));
}

static void allocate(dc_ring *ring, int64_t piece, dc_sum_shape shape) {
    dc_device *device = ring->device;
    const int64_t message = dc_max(piece, ring->room / 2), sums = dc_sum_bytes(shape, message),
                  offered = dc_max(ring->census[DC_SOURCES].most, message);
    ring->tiles_exchange =
        dc_exchange_create(ring->team, device,
                           (dc_exchange_spec){DC_EXCHANGE_NAME("tiles"), offered * DC_TILE_BYTES,
                                              message * DC_TILE_BYTES});
    ring->reactions_exchange = dc_exchange_create(
        ring->team, device, (dc_exchange_spec){DC_EXCHANGE_NAME("reactions"), sums, sums});
    ring->returned = dc_device_alloc(device, DC_DEVICE_MEMORY, sums);
    for (int slot = 0; slot < DC_RING_SLOTS; slot++) {
        ring->remote_tiles[slot] = dc_device_alloc(device, DC_DEVICE_MEMORY, piece * DC_TILE_BYTES);
        ring->reactions[slot] =
            dc_device_alloc(device, DC_DEVICE_MEMORY, dc_sum_bytes(shape, piece));
        ring->piece_done[slot] = dc_event_create(device, "piece done");
    }
    ring->tiles_filled = dc_event_create(device, "tiles filled");
    ring->piece_arrived = dc_event_create(device, "piece arrived");
    ring->slot_free = dc_event_create(device, "slot free");
    ring->reactions_merged = dc_event_create(device, "reactions merged");
    if (!ring->room)
        return;
    ring->bands.tiles = dc_device_alloc(device, DC_DEVICE_MEMORY, ring->room * DC_TILE_BYTES);
    ring->bands.sums = dc_device_alloc(device, DC_DEVICE_MEMORY, dc_sum_bytes(shape, ring->room));
    ring->landed = dc_device_alloc(device, DC_DEVICE_MEMORY, ring->room / 2 * DC_TILE_BYTES);
}

void dc_ring_create(dc_ring *ring, dc_team *team, dc_device *device, const dc_partition *partition,
                    dc_precision precision, bool lean) {
    const int ranks = team->size;
    *ring = (dc_ring){.team = team, .device = device};
    int64_t *counts =
        dc_arena_alloc(&device->arena, ranks + 1, sizeof(int64_t[DC_KINDS + 1]), &device->error);
    if (!counts)
        return;
    ring->due = (dc_tile_census){ranks, counts};
    for (dc_body_kind kind = 0; kind < DC_KINDS; kind++) {
        ring->census[kind] = (dc_tile_census){ranks, counts += ranks + 1};
        for (int rank = 0; rank < ranks; rank++)
            dc_census_enter(&ring->census[kind], rank,
                            dc_partition_tiles(partition, kind, rank).count);
    }
    const int64_t most = ring->census[DC_SOURCES].most;
    if (ranks == 1 || !most)
        return;
    const int depth = usual_depth(ranks, precision, lean);
    const int64_t piece = piece_tiles(most, depth, precision, lean);
    ring->pieces = dc_ceil_div(most, piece);
    ring->room = choose_room(ring, depth, precision);
    allocate(ring, piece, (dc_sum_shape){precision, 4});
}
