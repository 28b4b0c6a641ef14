#include "workloads/nbody/direct.h"

#include "backend/gravity_math.h"
#include "base/passes.h"
#include "base/words.h"
#include "workloads/agree.h"

#include <math.h>

/* In single, the origin is set again every so many steps. Changing it changes the bits. */
enum { FOLLOW_EVERY = 128 };

#define LONG_EVALUATION 1e11 /* interactions */

enum { VECTOR = sizeof(double[3]) };

static int64_t own_tiles(const dc_direct *direct) {
    return direct->partition.own_tiles[DC_SOURCES] + direct->partition.own_tiles[DC_TARGETS];
}

static int64_t own_slots(const dc_direct *direct) {
    return own_tiles(direct) * direct->partition.tile;
}

dc_memory_need dc_direct_need(int64_t bodies, int ranks, dc_precision precision) {
    int64_t tiles = dc_ceil_div(dc_ceil_div(bodies, dc_tile_size(precision)), ranks);
    dc_memory_need need = dc_ring_need(tiles, ranks, precision);
    tiles++; /* sources and targets each end in a ragged tile */
    int64_t slots = tiles * dc_tile_size(precision);
    need.device += tiles * DC_TILE_BYTES + dc_sum_bytes((dc_sum_shape){precision, 4}, tiles) +
                   slots * (6 * VECTOR + 8);
    need.host += tiles * DC_TILE_BYTES + slots * (3 * VECTOR + 8);
    return need;
}

static dc_motion alloc_motion(dc_device *device, int64_t slots) {
    dc_motion motion;
    double **arrays[] = {&motion.position, &motion.velocity, &motion.acceleration};
    for (int i = 0; i < DC_COUNT(arrays); i++) {
        *arrays[i] = dc_device_alloc(device, DC_DEVICE_MEMORY, slots * VECTOR);
        dc_clear(device, DC_STREAM_COMPUTE, *arrays[i], slots * VECTOR);
    }
    return motion;
}

static void stage(dc_direct *direct, int components, const double *values, double *slots) {
    dc_to_slots(direct->mover.team, &direct->partition, direct->mover.particles, components, values,
                slots, direct->spare);
}

/* The value that a tile's bodies all have in a field, or -1. */
static double common_value(const dc_tile *tile, dc_precision precision, dc_tile_field field,
                           const double *staged) {
    for (int lane = 1; lane < tile->count; lane++)
        if (staged[lane] != staged[0])
            return -1;
    return dc_tile_get(tile, precision, field, 0);
}

/* All but the bodies' coordinates, which each drift sets. */
static void fill_tile(const dc_direct *direct, dc_tile *tiles, int64_t index, const double *masses,
                      const double *softenings) {
    const dc_partition *partition = &direct->partition;
    const dc_precision precision = direct->precision;
    const dc_body_kind kind = index < partition->own_tiles[DC_SOURCES] ? DC_SOURCES : DC_TARGETS;
    const int64_t slot = index * partition->tile, done = slot - dc_partition_slot(partition, kind);
    const double *mass = masses + slot, *softening = softenings + slot;
    dc_tile *tile = dc_tile_at(tiles, index);
    const int count = (int)dc_min(partition->tile, partition->own[kind].count - done);
    *tile = (dc_tile){.first = (kind == DC_TARGETS ? partition->total[DC_SOURCES] : 0) +
                               partition->own[kind].first + done,
                      .count = count};
    const dc_frame frame = direct->frame;
    for (int lane = 0; lane < count; lane++) {
        const double length = dc_short_of_padding(softening[lane] / frame.length);
        dc_tile_set(tile, precision, DC_MASS, lane, mass[lane] / frame.mass);
        dc_tile_set(tile, precision, DC_SOFTENING2, lane, length * length);
    }
    for (int field = 0; field < DC_TILE_FIELDS; field++)
        for (int lane = count; lane < partition->tile; lane++)
            dc_tile_set(tile, precision, field, lane, field < DC_MASS ? DC_FAR : 0);
    tile->mass = count == partition->tile ? common_value(tile, precision, DC_MASS, mass) : -1;
    tile->softening2 = common_value(tile, precision, DC_SOFTENING2, softening);
}

static void upload_tiles(dc_direct *direct, dc_tile *tiles) {
    dc_device *device = direct->device;
    const dc_particles *particles = direct->mover.particles;
    double *masses = direct->staging, *softenings = masses + own_slots(direct);
    stage(direct, 1, particles->mass, masses);
    stage(direct, 1, particles->softening, softenings);
#pragma omp parallel for if (own_slots(direct) > DC_THREADED_ITEMS)
    for (int64_t index = 0; index < own_tiles(direct); index++)
        fill_tile(direct, tiles, index, masses, softenings);
    dc_upload(device, DC_STREAM_COMPUTE, direct->tiles, tiles, own_tiles(direct) * DC_TILE_BYTES);
    *direct->seen_fault = (dc_fault){UINT64_MAX, UINT64_MAX};
    dc_upload(device, DC_STREAM_COMPUTE, direct->fault, direct->seen_fault, sizeof(dc_fault));
}

static void upload(dc_direct *direct, const double *from, double *to) {
    stage(direct, 3, from, direct->staging);
    dc_upload(direct->device, DC_STREAM_COMPUTE, to, direct->staging, own_slots(direct) * VECTOR);
}

static dc_status restore(dc_mover *mover) {
    dc_direct *direct = (dc_direct *)mover;
    const dc_particles *particles = mover->particles;
    upload(direct, particles->position, direct->state.position);
    if (particles->velocity) {
        dc_device_drain(direct->device);
        upload(direct, particles->velocity, direct->state.velocity);
    }
    return dc_agree_on_device(mover->team, direct->device);
}

/* One leapfrog step of `dt` from the state into `to`, which ends `elapsed` after the start. */
static void leap(dc_direct *direct, const dc_motion *to, int64_t step, double dt, double elapsed,
                 bool with_potential) {
    const dc_frame *frame = &direct->frame;
    const dc_partition *partition = &direct->partition;
    const dc_sum_shape shape = {direct->precision, with_potential ? 4 : 3};
    const int64_t sources = partition->own_tiles[DC_SOURCES];
    dc_drift_job drift = {.precision = direct->precision,
                          .tiles = direct->tiles,
                          .tile_count = own_tiles(direct),
                          .from = direct->state,
                          .to = *to,
                          .dt = dt,
                          .inverse_length = 1 / frame->length};
    for (int axis = 0; axis < 3; axis++)
        drift.centre[axis] =
            frame->origin[axis] + frame->velocity[axis] * (elapsed - frame->elapsed);
    dc_pair_job pairs = {.shape = shape,
                         .pairing = DC_PAIRS_ONE_SIDED,
                         .rows = {dc_tile_at(direct->tiles, sources),
                                  direct->sums + sources * dc_tile_words(shape),
                                  partition->own_tiles[DC_TARGETS]},
                         .columns = {direct->tiles, direct->sums, sources},
                         .fault = direct->fault,
                         .step = step};
    dc_kick_job kick = {.shape = shape,
                        .block = {direct->tiles, direct->sums, own_tiles(direct)},
                        .motion = *to,
                        .potential = direct->potential,
                        .dt = dt,
                        .acceleration_unit = frame->acceleration,
                        .potential_unit = frame->potential,
                        .external = direct->mover.external};
    DC_LAUNCH(direct->device, gravity->drift, DC_STREAM_COMPUTE, &drift);
    dc_ring_evaluate(&direct->ring, &pairs);
    DC_LAUNCH(direct->device, gravity->kick, DC_STREAM_COMPUTE, &kick);
    direct->latest = to;
    direct->mover.interactions +=
        (double)partition->total[DC_SOURCES] * (double)direct->mover.particles->header.total;
}

static void download(dc_direct *direct, int components, const double *from) {
    dc_download(direct->device, DC_STREAM_COMPUTE, direct->staging, from,
                own_slots(direct) * components * (int64_t)sizeof(double));
    dc_device_drain(direct->device);
}

static void sample_state(dc_direct *direct, const double *vectors, dc_sample *sample) {
    const dc_partition *partition = &direct->partition;
    dc_range targets = partition->own[DC_TARGETS];
    targets.first += partition->total[DC_SOURCES];
    download(direct, 3, vectors);
    dc_sample_start(sample, direct->mover.particles->header.total);
    dc_sample_add(sample, partition->own[DC_SOURCES], direct->staging);
    dc_sample_add(sample, targets, direct->staging + 3 * dc_partition_slot(partition, DC_TARGETS));
    dc_sample_pool(direct->mover.team, sample);
}

static void start(dc_mover *mover, int64_t step) {
    dc_direct *direct = (dc_direct *)mover;
    leap(direct, &direct->state, step, 0, (double)step * direct->dt, true);
}

static void take_step(dc_mover *mover, int64_t step, bool with_potential) {
    dc_direct *direct = (dc_direct *)mover;
    if (direct->precision == DC_SINGLE && step % FOLLOW_EVERY == 0) {
        dc_sample positions, velocities;
        sample_state(direct, direct->state.position, &positions);
        sample_state(direct, direct->state.velocity, &velocities);
        dc_frame_follow(&direct->frame, &positions, &velocities, (double)(step - 1) * direct->dt);
    }
    leap(direct, &direct->state, step, direct->dt, (double)step * direct->dt, with_potential);
}

static void look_ahead(dc_mover *mover, int64_t step, double offset) {
    dc_direct *direct = (dc_direct *)mover;
    leap(direct, &direct->aside, step + 1, offset, (double)step * direct->dt + offset, true);
}

static dc_status report_fault(dc_direct *direct, int64_t step, int64_t pair) {
    dc_team *team = direct->mover.team;
    uint64_t a =
        dc_partition_id(team, &direct->partition, direct->mover.particles, pair >> DC_SOURCE_BITS);
    uint64_t b =
        dc_partition_id(team, &direct->partition, direct->mover.particles, pair % DC_MOST_SOURCES);
    return dc_report_close_pair(team, a, b, step, direct->precision);
}

static dc_status settle(dc_mover *mover) {
    dc_direct *direct = (dc_direct *)mover;
    dc_team *team = direct->mover.team;
    dc_fault *fault = direct->seen_fault;
    dc_download(direct->device, DC_STREAM_COMPUTE, fault, direct->fault, sizeof *fault);
    /* Devices first: a failed rank's messages are garbage, and may cause faults elsewhere. */
    DC_TRY(dc_agree_on_device(direct->mover.team, direct->device));
    int64_t own = fault->step == UINT64_MAX ? INT64_MAX : (int64_t)fault->step;
    int64_t step = dc_team_integer(team, DC_MIN, own);
    if (step == INT64_MAX)
        return DC_OK;
    return report_fault(
        direct, step,
        dc_team_integer(team, DC_MIN, own == step ? (int64_t)fault->pair : INT64_MAX));
}

static void fetch(dc_direct *direct, int components, const double *from, double *to) {
    download(direct, components, from);
    dc_from_slots(direct->mover.team, &direct->partition, direct->mover.particles, components,
                  direct->staging, to, direct->spare);
}

static dc_status fetch_latest(dc_mover *mover, bool with_acceleration) {
    dc_direct *direct = (dc_direct *)mover;
    dc_particles *particles = direct->mover.particles;
    if (with_acceleration) {
        dc_particles_provide(particles, DC_FIELD_ACCELERATION, &mover->team->error);
        DC_TRY(dc_team_agree(mover->team));
    }
    if (particles->velocity) {
        fetch(direct, 3, direct->latest->position, particles->position);
        fetch(direct, 3, direct->latest->velocity, particles->velocity);
    }
    fetch(direct, 1, direct->potential, particles->potential);
    if (with_acceleration)
        fetch(direct, 3, direct->latest->acceleration, particles->acceleration);
    return dc_agree_on_device(direct->mover.team, direct->device);
}

static dc_status fetch_state(dc_mover *mover) {
    dc_direct *direct = (dc_direct *)mover;
    fetch(direct, 3, direct->state.position, direct->mover.particles->position);
    fetch(direct, 3, direct->state.velocity, direct->mover.particles->velocity);
    return dc_agree_on_device(direct->mover.team, direct->device);
}

static void name_state(dc_mover *mover, dc_state *state) {
    dc_frame *frame = &((dc_direct *)mover)->frame;
    dc_state_add_numbers(state, "FrameOrigin", frame->origin, 3);
    dc_state_add_numbers(state, "FrameVelocity", frame->velocity, 3);
    dc_state_add_numbers(state, "FrameElapsed", &frame->elapsed, 1);
}

static const dc_mover_table table = {start,        take_step,  look_ahead,  settle,
                                     fetch_latest, name_state, fetch_state, restore};

dc_status dc_direct_create(dc_direct *direct, dc_team *team, dc_device *device,
                           dc_particles *particles, dc_precision precision, double dt) {
    *direct =
        (dc_direct){.mover = {&table, team, particles},
                    .device = device,
                    .precision = precision,
                    .dt = dt,
                    .partition = dc_partition_bodies(team, particles, dc_tile_size(precision))};
    direct->mover.slow =
        (double)direct->partition.total[DC_SOURCES] * (double)particles->header.total >
        LONG_EVALUATION;
    DC_TRY(dc_frame_choose(team, particles, precision, &direct->frame));

    int64_t tiles = own_tiles(direct), slots = own_slots(direct);
    direct->tiles = dc_device_alloc(device, DC_DEVICE_MEMORY, tiles * DC_TILE_BYTES);
    direct->sums = dc_device_alloc(device, DC_DEVICE_MEMORY,
                                   dc_sum_bytes((dc_sum_shape){precision, 4}, tiles));
    direct->potential = dc_device_alloc(device, DC_DEVICE_MEMORY, slots * (int64_t)sizeof(double));
    direct->fault = dc_device_alloc(device, DC_DEVICE_MEMORY, sizeof(dc_fault));
    direct->state = alloc_motion(device, slots);
    if (particles->velocity)
        direct->aside = alloc_motion(device, slots);
    dc_clear(device, DC_STREAM_COMPUTE, direct->sums,
             dc_sum_bytes((dc_sum_shape){precision, 4}, tiles));
    dc_clear(device, DC_STREAM_COMPUTE, direct->potential, slots * (int64_t)sizeof(double));
    dc_tile *pinned_tiles = dc_device_alloc(device, DC_PINNED_MEMORY, tiles * DC_TILE_BYTES);
    direct->staging = dc_device_alloc(device, DC_PINNED_MEMORY, slots * VECTOR);
    direct->seen_fault = dc_device_alloc(device, DC_PINNED_MEMORY, sizeof(dc_fault));
    dc_ring_create(&direct->ring, team, device, &direct->partition, precision, pinned_tiles);
    direct->spare = dc_partition_spare(&direct->partition, particles, &team->error);
    dc_particles_provide(particles, DC_FIELD_POTENTIAL, &team->error);
    DC_TRY(dc_agree_on_device(direct->mover.team, direct->device));
    upload_tiles(direct, pinned_tiles);
    return restore(&direct->mover);
}
