#include "particles/direct/direct.h"

#include "mpi/agree.h"

#include <inttypes.h>

/* In single, the origin is set again every so many steps. Changing it changes the bits. */
enum { FOLLOW_EVERY = 128 };

#define LONG_EVALUATION 1e11 /* interactions */

enum { VECTOR = sizeof(double[3]) };

static int64_t own_slots(const dc_direct *direct) {
    return dc_direct_tiles(direct) * direct->partition.tile;
}

dc_memory_need dc_direct_need(int64_t bodies, int ranks, dc_precision precision, bool lean) {
    int64_t tiles = dc_ceil_div(dc_ceil_div(bodies, dc_tile_size(precision)), ranks);
    dc_memory_need need = dc_ring_need(tiles, ranks, precision, lean);
    tiles++; /* sources and targets each end in a ragged tile */
    int64_t slots = tiles * dc_tile_size(precision);
    need.device += tiles * DC_TILE_BYTES + dc_sum_bytes((dc_sum_shape){precision, 4}, tiles) +
                   slots * (6 * VECTOR + 8);
    need.host += slots * (3 * VECTOR + 24);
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

static void upload(dc_direct *direct, int components, const double *from, double *staged,
                   double *to) {
    dc_to_slots(direct->system.team, &direct->partition, direct->system.particles, components, from,
                staged, direct->spare);
    dc_upload(direct->device, DC_STREAM_COMPUTE, to, staged,
              own_slots(direct) * components * (int64_t)sizeof(double));
}

/* The masses and softenings pass through the memory of the accelerations. They travel while the
 * host chooses the frame. */
static dc_status make_tiles(dc_direct *direct) {
    const dc_particles *particles = direct->system.particles;
    const dc_partition *partition = &direct->partition;
    const int64_t slots = own_slots(direct);
    double *masses = direct->state.acceleration, *softenings = masses + slots;
    upload(direct, 1, particles->mass, direct->scalars, masses);
    if (particles->softening)
        upload(direct, 1, particles->softening, direct->scalars + slots, softenings);
    DC_TRY(dc_frame_choose(direct->system.team, direct->device->isa, particles, direct->precision,
                           &direct->frame));
    for (dc_body_kind kind = 0; kind < DC_KINDS; kind++) {
        const int64_t slot = dc_partition_slot(partition, kind);
        dc_fill_job job = {.precision = direct->precision,
                           .tiles = dc_tile_at(direct->tiles, slot / partition->tile),
                           .bodies = partition->own[kind],
                           .mass = masses + slot,
                           .softening = particles->softening ? softenings + slot : NULL,
                           .common_softening = particles->common_softening,
                           .mass_unit = direct->frame.mass,
                           .length_unit = direct->frame.length};
        job.bodies.first += kind == DC_TARGETS ? partition->total[DC_SOURCES] : 0;
        DC_LAUNCH(direct->device, DC_STREAM_COMPUTE, gravity_fill, &job);
    }
    dc_clear(direct->device, DC_STREAM_COMPUTE, masses, slots * VECTOR);
    return DC_OK;
}

static void upload_positions(dc_direct *direct) {
    upload(direct, 3, direct->system.particles->position, direct->vectors, direct->state.position);
}

static dc_status upload_velocities(dc_direct *direct) {
    const double *velocities = direct->system.particles->velocity;
    if (velocities) {
        dc_device_drain(direct->device);
        upload(direct, 3, velocities, direct->vectors, direct->state.velocity);
    }
    return dc_agree_on_device(direct->system.team, direct->device);
}

static void upload_tags(dc_direct *direct) {
    dc_device_drain(direct->device);
    dc_to_slots(direct->system.team, &direct->partition, direct->system.particles, 1,
                direct->system.step_tags, direct->vectors, direct->spare);
    uint64_t *tags = (uint64_t *)direct->scalars;
    for (int64_t slot = 0; slot < own_slots(direct); slot++)
        tags[slot] = dc_tag_of_step(direct->vectors[slot]);
    dc_upload(direct->device, DC_STREAM_COMPUTE, direct->tag, tags,
              own_slots(direct) * (int64_t)sizeof *tags);
}

static dc_status restore(dc_system *system) {
    if (system->step_tags)
        upload_tags((dc_direct *)system);
    upload_positions((dc_direct *)system);
    return upload_velocities((dc_direct *)system);
}

static void download(dc_direct *direct, const double *vectors) {
    dc_download(direct->device, DC_STREAM_COMPUTE, direct->vectors, vectors,
                own_slots(direct) * VECTOR);
    dc_device_drain(direct->device);
}

static void sample_state(dc_direct *direct, const double *vectors, dc_sample *sample) {
    const dc_partition *partition = &direct->partition;
    dc_range targets = partition->own[DC_TARGETS];
    targets.first += partition->total[DC_SOURCES];
    download(direct, vectors);
    dc_sample_start(sample, direct->system.particles->header.total);
    dc_sample_add(sample, partition->own[DC_SOURCES], direct->vectors);
    dc_sample_add(sample, targets, direct->vectors + 3 * dc_partition_slot(partition, DC_TARGETS));
    dc_sample_allgather(direct->system.team, sample);
}

static void select_bodies(dc_system *system, const dc_evaluation *evaluation) {
    const dc_direct *direct = (dc_direct *)system;
    const dc_motion *state = &direct->state, *aside = &direct->aside;
    const dc_range *own = direct->partition.own;
    const int64_t sources = own[DC_SOURCES].count, bytes = own_slots(direct) * VECTOR;
    system->bodies = (dc_body_view){
        *state,      sources + own[DC_TARGETS].count,
        3,           {sources, dc_partition_slot(&direct->partition, DC_TARGETS) - sources},
        direct->tag, direct->softening2,
        1,           direct->frame.length};
    if (evaluation->kind != DC_EVALUATE_ASIDE)
        return;
    system->bodies.motion = *aside;
    if (evaluation->again)
        return;
    dc_copy_on_device(direct->device, DC_STREAM_COMPUTE, aside->position, state->position, bytes);
    dc_copy_on_device(direct->device, DC_STREAM_COMPUTE, aside->velocity, state->velocity, bytes);
    dc_copy_on_device(direct->device, DC_STREAM_COMPUTE, aside->acceleration, state->acceleration,
                      bytes);
}

/* A step of few bodies costs little more than its launches, so this also fills the tiles. */
static void drift(dc_system *system, const dc_evaluation *evaluation,
                  const dc_drift_job *leapfrog) {
    dc_direct *direct = (dc_direct *)system;
    dc_frame *frame = &direct->frame;
    if (direct->precision == DC_SINGLE && evaluation->kind == DC_EVALUATE_STEP &&
        evaluation->step % FOLLOW_EVERY == 0) {
        dc_sample positions, velocities;
        sample_state(direct, direct->state.position, &positions);
        sample_state(direct, direct->state.velocity, &velocities);
        dc_frame_follow(frame, &positions, &velocities, evaluation->began);
    }
    dc_tile_drift_job job = {direct->precision, direct->tiles, dc_direct_tiles(direct), *leapfrog,
                             .inverse_length = 1 / frame->length};
    for (int axis = 0; axis < 3; axis++)
        job.centre[axis] =
            frame->origin[axis] + frame->velocity[axis] * (evaluation->elapsed - frame->elapsed);
    DC_LAUNCH(direct->device, DC_STREAM_COMPUTE, gravity_drift, &job);
}

static dc_status accelerate_and_kick(void *context, dc_system *system,
                                     const dc_evaluation *evaluation, double kick) {
    dc_direct *direct = context;
    const dc_partition *partition = &direct->partition;
    const dc_sum_shape shape = {direct->precision, evaluation->with_potential ? 4 : 3};
    const int64_t sources = partition->own_tiles[DC_SOURCES];
    const dc_pair_job pairs = {.shape = shape,
                               .pairing = DC_PAIRS_ONE_SIDED,
                               .spline = system->particles->header.kernel == DC_KERNEL_SPLINE,
                               .rows = {dc_tile_at(direct->tiles, sources),
                                        direct->sums + sources * dc_tile_words(shape),
                                        partition->own_tiles[DC_TARGETS]},
                               .columns = {direct->tiles, direct->sums, sources},
                               .fault = direct->fault,
                               .step = evaluation->step};
    const dc_tile_kick_job job = {.shape = shape,
                                  .block = {direct->tiles, direct->sums, dc_direct_tiles(direct)},
                                  .kick = {system->bodies, kick},
                                  .potential = direct->potential,
                                  .acceleration_unit = direct->frame.acceleration,
                                  .potential_unit = direct->frame.potential};
    /* The whole sum meets each pair of sources only once. */
    if (evaluation->resting &&
        evaluation->due < partition->total[DC_SOURCES] / 2 + partition->total[DC_TARGETS]) {
        dc_direct_pull_due(direct, evaluation, pairs);
        return DC_OK;
    }
    dc_ring_evaluate(&direct->ring, &pairs, false);
    DC_LAUNCH(direct->device, DC_STREAM_COMPUTE, gravity_kick, &job);
    system->interactions +=
        (double)partition->total[DC_SOURCES] * (double)system->particles->header.total;
    return DC_OK;
}

static dc_status accelerate(void *context, dc_system *system, const dc_evaluation *evaluation) {
    return accelerate_and_kick(context, system, evaluation, 0);
}

dc_force dc_direct_force(dc_direct *direct) {
    return (dc_force){direct, accelerate, .accelerate_and_kick = accelerate_and_kick};
}

static dc_status report_fault(dc_direct *direct, int64_t step, int64_t pair) {
    dc_team *team = direct->system.team;
    if (direct->tag && step) /* the due bodies' tiles do not know which they are */
        return dc_fail(
            &team->error,
            "in block %" PRId64
            ", two bodies are too close for their force to be computed; use a larger --softening",
            step);
    uint64_t a =
        dc_partition_id(team, &direct->partition, direct->system.particles, pair >> DC_SOURCE_BITS);
    uint64_t b =
        dc_partition_id(team, &direct->partition, direct->system.particles, pair % DC_MOST_SOURCES);
    return dc_report_close_pair(team, a, b, step, direct->precision);
}

static dc_status synchronize(dc_system *system) {
    dc_direct *direct = (dc_direct *)system;
    dc_team *team = direct->system.team;
    dc_fault *fault = direct->seen_fault;
    dc_download(direct->device, DC_STREAM_COMPUTE, fault, direct->fault, sizeof *fault);
    /* Devices first: a failed rank's messages are garbage, and may cause faults elsewhere. */
    DC_TRY(dc_agree_on_device(direct->system.team, direct->device));
    int64_t own = fault->step == UINT64_MAX ? INT64_MAX : (int64_t)fault->step;
    int64_t step = dc_team_allreduce_integer(team, DC_MIN, own);
    if (step == INT64_MAX)
        return DC_OK;
    return report_fault(
        direct, step,
        dc_team_allreduce_integer(team, DC_MIN, own == step ? (int64_t)fault->pair : INT64_MAX));
}

static void unstage(dc_direct *direct, int components, const double *staged, double *to) {
    dc_from_slots(direct->system.team, &direct->partition, direct->system.particles, components,
                  staged, to, direct->spare);
}

static void fetch(dc_direct *direct, const double *from, double *to) {
    download(direct, from);
    unstage(direct, 3, direct->vectors, to);
}

static dc_status fetch_latest(dc_system *system, bool with_acceleration) {
    dc_direct *direct = (dc_direct *)system;
    dc_particles *particles = direct->system.particles;
    if (with_acceleration) {
        dc_particles_provide(particles, DC_FIELD_ACCELERATION, &system->team->error);
        DC_TRY(dc_team_agree(system->team));
    }
    dc_download(direct->device, DC_STREAM_COMPUTE, direct->scalars, direct->potential,
                own_slots(direct) * (int64_t)sizeof(double));
    if (particles->velocity) {
        fetch(direct, system->bodies.motion.position, particles->position);
        fetch(direct, system->bodies.motion.velocity, particles->velocity);
    }
    if (with_acceleration)
        fetch(direct, system->bodies.motion.acceleration, particles->acceleration);
    dc_device_drain(direct->device);
    unstage(direct, 1, direct->scalars, particles->potential);
    return dc_agree_on_device(direct->system.team, direct->device);
}

static void fetch_tags(dc_direct *direct) {
    uint64_t *tags = (uint64_t *)direct->scalars;
    dc_download(direct->device, DC_STREAM_COMPUTE, tags, direct->tag,
                own_slots(direct) * (int64_t)sizeof *tags);
    dc_device_drain(direct->device);
    for (int64_t slot = 0; slot < own_slots(direct); slot++)
        direct->vectors[slot] = dc_step_tag(tags[slot]);
    unstage(direct, 1, direct->vectors, direct->system.step_tags);
}

static dc_status fetch_state(dc_system *system) {
    dc_direct *direct = (dc_direct *)system;
    if (system->step_tags)
        fetch_tags(direct);
    fetch(direct, direct->state.position, direct->system.particles->position);
    fetch(direct, direct->state.velocity, direct->system.particles->velocity);
    return dc_agree_on_device(direct->system.team, direct->device);
}

static void name_state(dc_system *system, dc_state *state) {
    dc_frame *frame = &((dc_direct *)system)->frame;
    dc_state_add_numbers(state, "FrameOrigin", frame->origin, 3);
    dc_state_add_numbers(state, "FrameVelocity", frame->velocity, 3);
    dc_state_add_numbers(state, "FrameElapsed", &frame->elapsed, 1);
}

static const dc_system_table table = {synchronize, fetch_latest,  name_state, fetch_state,
                                      restore,     select_bodies, drift};

dc_status dc_direct_create(dc_direct *direct, dc_team *team, dc_device *device,
                           dc_particles *particles, dc_precision precision, bool lean) {
    *direct =
        (dc_direct){.system = {&table, team, device, particles},
                    .device = device,
                    .precision = precision,
                    .partition = dc_partition_bodies(team, particles, dc_tile_size(precision))};
    direct->system.slow =
        (double)direct->partition.total[DC_SOURCES] * (double)particles->header.total >
        LONG_EVALUATION;

    int64_t tiles = dc_direct_tiles(direct), slots = own_slots(direct);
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
    direct->scalars =
        dc_device_alloc(device, DC_PINNED_MEMORY, 2 * slots * (int64_t)sizeof(double));
    direct->vectors = dc_device_alloc(device, DC_PINNED_MEMORY, slots * VECTOR);
    direct->seen_fault = dc_device_alloc(device, DC_PINNED_MEMORY, sizeof(dc_fault));
    dc_ring_create(&direct->ring, team, device, &direct->partition, precision, lean);
    direct->spare = dc_partition_spare(&direct->partition, particles, &team->error);
    dc_particles_provide(particles, DC_FIELD_POTENTIAL, &team->error);
    DC_TRY(dc_agree_on_device(direct->system.team, direct->device));
    *direct->seen_fault = (dc_fault){UINT64_MAX, UINT64_MAX};
    dc_upload(device, DC_STREAM_COMPUTE, direct->fault, direct->seen_fault, sizeof(dc_fault));
    upload_positions(direct);
    DC_TRY(make_tiles(direct));
    return upload_velocities(direct);
}
