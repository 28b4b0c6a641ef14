#include "particles/hermite/replica.h"

#include "kernels/particles/hermite_math.h"
#include "particles/hermite/state.h"

#define STREAM DC_STREAM_COMPUTE

/* Beyond the first, blocks are so long that their messages hardly count, and a replica is large.
 * Beyond the second, and the number of sources, the test particles' corrections are most of the
 * work, which each rank would repeat. */
enum { MOST_BODIES = 1 << 19, MOST_MASSLESS = 4096 };

/* The state's arrays, the tiles and the radii. */
enum { COLUMNS = DC_HERMITE_PARTS + 2, TILE_BYTES = DC_HERMITE_TILE * sizeof(double) };

static dc_hermite_part column_of(dc_hermite_job *job, int index, double **tiles) {
    *tiles = (double *)job->tiles;
    return index < DC_HERMITE_PARTS    ? dc_hermite_part_of(&job->state, index)
           : index == DC_HERMITE_PARTS ? (dc_hermite_part){NULL, DC_LANE_FIELDS, tiles}
                                       : (dc_hermite_part){NULL, 1, &job->radius};
}

/* A column's memory for some tiles; none if the job has no such column. */
typedef struct {
    double *values;
    int64_t bytes;
} stretch;

static stretch stretch_of(dc_hermite_job job, int column, dc_range tiles) {
    double *all_tiles;
    const dc_hermite_part part = column_of(&job, column, &all_tiles);
    if (!*part.values || !tiles.count)
        return (stretch){0};
    return (stretch){*part.values + tiles.first * part.components * DC_HERMITE_TILE,
                     tiles.count * part.components * TILE_BYTES};
}

static int64_t tiles_of(const dc_partition *partition, dc_body_kind kind) {
    return dc_ceil_div(partition->total[kind], DC_HERMITE_TILE);
}

static int64_t all_tiles(const dc_partition *partition) {
    return tiles_of(partition, DC_SOURCES) + tiles_of(partition, DC_TARGETS);
}

/* Where this rank's tiles of a kind lie in the replica. */
static dc_range own_tiles(const dc_replica *replica, dc_body_kind kind) {
    dc_range tiles = dc_partition_tiles(replica->partition, kind, replica->exchange->team->rank);
    tiles.first += kind == DC_TARGETS ? tiles_of(replica->partition, DC_SOURCES) : 0;
    return tiles;
}

int64_t dc_replica_bytes(int64_t bodies, int ranks) {
    const int64_t each =
        sizeof(double[DC_HERMITE_STATE_REALS + DC_LANE_FIELDS + 1]) + sizeof(dc_target) + 1;
    return ranks > 1 && bodies <= MOST_BODIES ? (bodies + 2 * (int64_t)DC_HERMITE_TILE) * each : 0;
}

dc_replica dc_replica_create(const dc_partition *partition, dc_exchange *exchange,
                             dc_hermite_job *own) {
    const int64_t sources = partition->total[DC_SOURCES], massless = partition->total[DC_TARGETS];
    if (!dc_replica_bytes(sources + massless, partition->ranks) ||
        massless > dc_max(MOST_MASSLESS, sources))
        return (dc_replica){0};
    dc_device *device = exchange->device;
    const int64_t tiles = all_tiles(partition);
    dc_replica replica = {partition, exchange, own, .stale = true};
    for (int i = 0; i < DC_HERMITE_PARTS; i++) {
        const dc_hermite_part part = dc_hermite_part_of(&replica.state, i);
        *part.values =
            dc_device_alloc(device, DC_DEVICE_MEMORY, tiles * part.components * TILE_BYTES);
    }
    replica.tiles =
        dc_device_alloc(device, DC_DEVICE_MEMORY, tiles * (int64_t)sizeof *replica.tiles);
    replica.radius = dc_device_alloc(device, DC_DEVICE_MEMORY, tiles * TILE_BYTES);
    replica.list = dc_device_zeros(device, (sources + massless) * (int64_t)sizeof *replica.list);
    replica.groups =
        dc_device_alloc(device, DC_DEVICE_MEMORY, tiles * (int64_t)sizeof *replica.groups);
    return replica;
}

dc_hermite_job dc_replica_job(const dc_replica *replica) {
    dc_hermite_job job = *replica->own;
    job.sources = replica->partition->total[DC_SOURCES];
    job.massless = replica->partition->total[DC_TARGETS];
    job.first_source = 0;
    job.state = replica->state;
    job.tiles = replica->tiles;
    job.radius = job.radius ? replica->radius : NULL;
    job.targets = replica->list;
    job.groups = replica->groups;
    return job;
}

dc_hermite_job dc_replica_own_sources(const dc_replica *replica) {
    const dc_hermite_job all = dc_replica_job(replica);
    dc_hermite_job job = *replica->own;
    job.massless = 0;
    job.targets = replica->list;
    for (int i = 0; i < DC_HERMITE_PARTS; i++)
        *dc_hermite_part_of(&job.state, i).values =
            stretch_of(all, i, own_tiles(replica, DC_SOURCES)).values;
    return job;
}

/* Copies what this rank owns of a column's `tiles`, to the replica or from it. */
static void copy_own(const dc_replica *replica, int column, dc_range tiles, bool to_replica) {
    int64_t before = 0;
    for (dc_body_kind kind = 0; kind < DC_KINDS; kind++) {
        const dc_range held = own_tiles(replica, kind), some = dc_range_overlap(held, tiles);
        const stretch copy = stretch_of(dc_replica_job(replica), column, some),
                      own = stretch_of(*replica->own, column,
                                       (dc_range){before + some.first - held.first, some.count});
        dc_copy_on_device(replica->exchange->device, STREAM, to_replica ? copy.values : own.values,
                          to_replica ? own.values : copy.values, own.bytes);
        before += held.count;
    }
}

/* The other ranks add zeros, so a sum of integers copies the owner's bits. */
static void share_tiles(dc_replica *replica, dc_range tiles) {
    dc_exchange *exchange = replica->exchange;
    const int64_t word = sizeof(int64_t), most = exchange->spec.received_bytes / word;
    for (int column = 0; column < COLUMNS; column++) {
        const stretch all = stretch_of(dc_replica_job(replica), column, tiles);
        dc_clear(exchange->device, STREAM, all.values, all.bytes);
        copy_own(replica, column, tiles, true);
        for (int64_t first = 0; first < all.bytes / word; first += most) {
            const int64_t count = dc_min(most, all.bytes / word - first);
            dc_exchange_allreduce(exchange, STREAM, (int64_t *)all.values + first, count,
                                  (dc_range){0, count});
        }
    }
    dc_clear(exchange->device, STREAM, replica->groups,
             all_tiles(replica->partition) * (int64_t)sizeof *replica->groups);
}

void dc_replica_renew(dc_replica *replica) {
    if (replica->stale)
        share_tiles(replica, (dc_range){0, all_tiles(replica->partition)});
    replica->stale = false;
}

void dc_replica_share(dc_replica *replica, int64_t index) {
    if (!replica->partition || replica->stale)
        return;
    const dc_hermite_job all = dc_replica_job(replica);
    share_tiles(replica, (dc_range){dc_slot_of(&all, index) / DC_HERMITE_TILE, 1});
}

void dc_replica_hand_back(dc_replica *replica) {
    for (int column = 0; column < DC_HERMITE_PARTS; column++)
        copy_own(replica, column, (dc_range){0, all_tiles(replica->partition)}, false);
}
