/* Direct gravity on only those bodies that are due. */
#include "particles/direct/direct.h"

#include "mpi/agree.h"

enum { WARP = 32 };

dc_memory_need dc_direct_steps_need(int64_t bodies, int ranks, dc_precision precision) {
    const int64_t tiles = dc_ceil_div(dc_ceil_div(bodies, dc_tile_size(precision)), ranks) + 2;
    return (dc_memory_need){
        .device = tiles * (DC_TILE_BYTES + dc_tile_size(precision) * (int64_t)sizeof(double[3])) +
                  dc_sum_bytes((dc_sum_shape){precision, 3}, tiles)};
}

dc_status dc_direct_allow_steps(dc_direct *direct) {
    dc_device *device = direct->device;
    dc_team *team = direct->system.team;
    const dc_particles *particles = direct->system.particles;
    const int64_t tiles = dc_direct_tiles(direct), slots = tiles * direct->partition.tile,
                  bytes = slots * (int64_t)sizeof(double);
    double ends[] = {-INFINITY, 0};
    for (int64_t body = 0; body < particles->own.count; body++) {
        ends[0] = fmax(ends[0], -particles->softening[body]);
        ends[1] = fmax(ends[1], particles->softening[body]);
    }
    dc_team_allreduce_reals(team, DC_MAX, ends, DC_COUNT(ends));
    direct->tag = dc_device_zeros(device, bytes);
    direct->softening2 = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    direct->due = (dc_due_job){
        direct->precision,
        direct->tiles,
        tiles,
        direct->tag,
        .one_softening = -ends[0] == ends[1],
        .in_tile = dc_device_alloc(device, DC_DEVICE_MEMORY, tiles * (int64_t)sizeof(int64_t)),
        .list = dc_device_alloc(device, DC_DEVICE_MEMORY,
                                bytes + direct->partition.tile * (int64_t)sizeof(int64_t)),
        .due = {dc_device_alloc(device, DC_DEVICE_MEMORY, (tiles + 1) * DC_TILE_BYTES),
                dc_device_zeros(device,
                                dc_sum_bytes((dc_sum_shape){direct->precision, 3}, tiles + 1))},
        .acceleration = direct->state.acceleration,
        .acceleration_unit = direct->frame.acceleration};
    direct->due_counts =
        dc_arena_alloc(&device->arena, team->size, sizeof *direct->due_counts, &device->error);
    direct->due_counted = dc_event_create(device, "due counted");
    DC_TRY(dc_agree_on_device(team, device));
    dc_to_slots(team, &direct->partition, particles, 1, particles->softening, direct->scalars,
                direct->spare);
    for (int64_t slot = 0; slot < slots; slot++)
        direct->scalars[slot] = pow(direct->scalars[slot] / direct->frame.length, 2);
    dc_upload(device, DC_STREAM_COMPUTE, direct->softening2, direct->scalars, bytes);
    return dc_agree_on_device(team, device);
}

/* The lanes of a rank's due bodies of each kind, and their end. The order of a card's sums depends
 * on a body's place in its warp, so that is the same on any number of ranks. */
static int64_t first_lanes(const int64_t *counts, const int64_t *before, int64_t *first) {
    int64_t lanes = 0;
    for (dc_body_kind kind = 0; kind < DC_KINDS; kind++) {
        while (counts[kind] && (lanes - before[kind]) % WARP)
            lanes++;
        first[kind] = lanes;
        lanes += counts[kind];
    }
    return lanes;
}

/* Turns the counts into first lanes, tells the ring of each rank's tiles, and returns how many
 * lanes there are here. */
static int64_t lay_out(dc_direct *direct, int64_t *in_tile) {
    dc_team *team = direct->system.team;
    const int64_t source_tiles = direct->partition.own_tiles[DC_SOURCES];
    int64_t own[DC_KINDS] = {0}, before[DC_KINDS] = {0}, next[DC_KINDS] = {0}, others[DC_KINDS];
    for (int64_t tile = 0; tile < dc_direct_tiles(direct); tile++)
        own[tile >= source_tiles] += in_tile[tile];
    dc_team_allgather(team, own, direct->due_counts, sizeof own);
    int64_t own_lanes = 0;
    for (int rank = 0; rank < team->size; rank++) {
        const int64_t *counts = direct->due_counts[rank];
        const int64_t lanes = first_lanes(counts, before, rank == team->rank ? next : others);
        own_lanes = rank == team->rank ? lanes : own_lanes;
        dc_census_enter(&direct->ring.due, rank, dc_ceil_div(lanes, direct->partition.tile));
        for (dc_body_kind kind = 0; kind < DC_KINDS; kind++)
            before[kind] += counts[kind];
    }
    for (int64_t tile = 0; tile < dc_direct_tiles(direct); tile++) {
        const int64_t count = in_tile[tile];
        in_tile[tile] = next[tile >= source_tiles];
        next[tile >= source_tiles] += count;
    }
    return own_lanes;
}

void dc_direct_pull_due(dc_direct *direct, const dc_evaluation *evaluation, dc_pair_job pairs) {
    dc_device *device = direct->device;
    dc_due_job job = direct->due;
    int64_t *in_tile = (int64_t *)direct->scalars;
    const int64_t bytes = job.tile_count * (int64_t)sizeof *in_tile;
    job.resting = evaluation->resting;
    DC_LAUNCH(device, DC_STREAM_COMPUTE, due_count, &job);
    dc_download(device, DC_STREAM_COMPUTE, in_tile, job.in_tile, bytes);
    dc_event_record(device, DC_STREAM_COMPUTE, direct->due_counted);
    dc_host_wait(device, direct->due_counted);
    for (int64_t tile = 0; device->error.status && tile < job.tile_count; tile++)
        in_tile[tile] = 0;
    job.lanes = lay_out(direct, in_tile);
    job.due.count = dc_ceil_div(job.lanes, direct->partition.tile);
    if (job.lanes) {
        dc_upload(device, DC_STREAM_COMPUTE, job.in_tile, in_tile, bytes);
        dc_clear(device, DC_STREAM_COMPUTE, job.list,
                 job.due.count * direct->partition.tile * (int64_t)sizeof *job.list);
        DC_LAUNCH(device, DC_STREAM_COMPUTE, due_list, &job);
        DC_LAUNCH(device, DC_STREAM_COMPUTE, due_gather, &job);
    }
    pairs.rows = job.due;
    dc_ring_evaluate(&direct->ring, &pairs, true);
    if (job.lanes)
        DC_LAUNCH(device, DC_STREAM_COMPUTE, due_scatter, &job);
    direct->system.interactions +=
        (double)direct->partition.total[DC_SOURCES] * (double)evaluation->due;
}
