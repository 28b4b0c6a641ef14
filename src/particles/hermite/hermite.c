#include "particles/hermite/hermite.h"

#include "kernels/particles/hermite_math.h"
#include "mpi/agree.h"
#include "particles/frame.h"
#include "particles/hermite/accuracy.h"
#include "particles/hermite/collapse.h"
#include "particles/survivors.h"

/* The unit of speed lies this far above an orbit's, since in a close pair the jerk outgrows the
 * acceleration, and would leave the range of the sums first. */
enum { SPEED_HEADROOM_BITS = 30 };

#define LONG_EVALUATION 3e10 /* interactions */

enum { REAL = sizeof(double), VECTOR = 3 * REAL, STATE_BYTES = DC_HERMITE_STATE_REALS * REAL };

/* The checkpoints of the first scheme have only the first parts. */
enum { FIRST_SCHEME_PARTS = 6, SCHEME = 2 };

static int64_t own_slots(const dc_hermite *hermite) {
    const int64_t *tiles = hermite->partition.own_tiles;
    return (tiles[DC_SOURCES] + tiles[DC_TARGETS]) * DC_HERMITE_TILE;
}

dc_memory_need dc_hermite_need(int64_t bodies, int ranks, bool lean) {
    /* Sources and targets each end in a ragged tile. */
    const int64_t slots =
        (dc_ceil_div(dc_ceil_div(bodies, DC_HERMITE_TILE), ranks) + 1) * DC_HERMITE_TILE;
    dc_memory_need need = dc_blocks_need(slots, ranks);
    need.device += lean ? 0 : dc_replica_bytes(bodies, ranks);
    need.device += slots * (STATE_BYTES + 3 * VECTOR + REAL + DC_LANE_FIELDS * REAL);
    need.host += slots * (STATE_BYTES + REAL) + dc_binaries_need(bodies, slots);
    return need;
}

/* Between evaluations the list's pinned copy is free, and it has room for a tile's fields. */
static double *staging(const dc_hermite *hermite) {
    _Static_assert(sizeof(dc_target) >= sizeof(double[DC_LANE_FIELDS]), "so tiles fit a list");
    return (double *)hermite->blocks.seen_own;
}

static void stage(dc_hermite *hermite, int components, const double *values, double *slots) {
    dc_to_slots(hermite->system.team, &hermite->partition, hermite->system.particles, components,
                values, slots, hermite->spare);
}

static void fetch(dc_hermite *hermite, int components, const double *from, double *to) {
    dc_device *device = hermite->blocks.device;
    dc_download(device, DC_STREAM_COMPUTE, staging(hermite), from,
                own_slots(hermite) * components * REAL);
    dc_device_drain(device);
    dc_from_slots(hermite->system.team, &hermite->partition, hermite->system.particles, components,
                  staging(hermite), to, hermite->spare);
}

static dc_status agree(dc_hermite *hermite) {
    return dc_agree_on_device(hermite->system.team, hermite->blocks.device);
}

/* The other parts that the first scheme lacks stay 0, as they are before any body's first step. */
static void migrate(dc_hermite *hermite) {
    const dc_hermite_state *kept = &hermite->kept;
    for (int64_t at = 0; at < 3 * hermite->system.particles->own.count; at += 3) {
        const dc_pull external = dc_external_pull(&hermite->blocks.job.external,
                                                  kept->position + at, kept->velocity + at, 0);
        for (int axis = 0; axis < 3; axis++) {
            kept->own_acceleration[at + axis] =
                kept->acceleration[at + axis] - external.acceleration[axis];
            kept->own_jerk[at + axis] = kept->jerk[at + axis] - external.jerk[axis];
        }
    }
}

static dc_status upload_state(dc_hermite *hermite) {
    hermite->blocks.replica.stale = true;
    for (int i = 0; i < DC_HERMITE_PARTS; i++) {
        const dc_hermite_part part = dc_hermite_part_of(&hermite->kept, i);
        stage(hermite, part.components, *part.values, staging(hermite));
        dc_upload(hermite->blocks.device, DC_STREAM_COMPUTE,
                  *dc_hermite_part_of(&hermite->blocks.job.state, i).values, staging(hermite),
                  own_slots(hermite) * part.components * REAL);
        dc_device_drain(hermite->blocks.device);
    }
    return agree(hermite);
}

static void upload_sizes(dc_hermite *hermite) {
    dc_collisions *collisions = &hermite->collisions;
    stage(hermite, 1, hermite->system.mass, collisions->mass);
    stage(hermite, 1, hermite->radius, collisions->radius);
    for (int64_t slot = 0; slot < own_slots(hermite); slot++)
        collisions->mass[slot] = fmax(0, collisions->mass[slot]);
    dc_collisions_upload(collisions);
}

static void fetch_sizes(dc_hermite *hermite) {
    dc_system *system = &hermite->system;
    const dc_collisions *collisions = &hermite->collisions;
    dc_from_slots(system->team, &hermite->partition, system->particles, 1, collisions->mass,
                  system->mass, hermite->spare);
    dc_from_slots(system->team, &hermite->partition, system->particles, 1, collisions->radius,
                  hermite->radius, hermite->spare);
    for (int64_t body = 0; body < system->particles->own.count; body++)
        if (hermite->radius[body] < 0)
            system->mass[body] = -1;
    system->lost_energy = collisions->lost_energy;
}

static dc_status restore(dc_system *system) {
    dc_hermite *hermite = (dc_hermite *)system;
    if (hermite->scheme < SCHEME)
        migrate(hermite);
    hermite->scheme = SCHEME;
    dc_binaries_restore(&hermite->binaries);
    if (hermite->collisions.rule)
        upload_sizes(hermite);
    return upload_state(hermite);
}

static dc_status fetch_state(dc_system *system) {
    dc_hermite *hermite = (dc_hermite *)system;
    for (int i = 0; i < DC_HERMITE_PARTS; i++) {
        const dc_hermite_part part = dc_hermite_part_of(&hermite->kept, i);
        fetch(hermite, part.components, *dc_hermite_part_of(&hermite->blocks.job.state, i).values,
              *part.values);
    }
    dc_binaries_fetch_state(&hermite->binaries);
    if (hermite->collisions.rule)
        fetch_sizes(hermite);
    return agree(hermite);
}

static void name_state(dc_system *system, dc_state *state) {
    dc_hermite *hermite = (dc_hermite *)system;
    const dc_particles *particles = system->particles;
    for (int i = 0; i < DC_HERMITE_PARTS; i++) {
        const dc_hermite_part part = dc_hermite_part_of(&hermite->kept, i);
        if (part.name)
            dc_state_add_array(
                state, (dc_state_array){.name = part.name,
                                        .precision = DC_DOUBLE,
                                        .dimensions = 2,
                                        .extent = {1, particles->header.total, part.components},
                                        .own = {{{0, 1}, particles->own, {0, part.components}}},
                                        .values = *part.values,
                                        .optional = i >= FIRST_SCHEME_PARTS});
    }
    /* A resume loads the number over this one, unless its checkpoint is of the first scheme. */
    hermite->scheme = state->bookmark.step ? 1 : SCHEME;
    dc_state_add_optional_number(state, "HermiteScheme", &hermite->scheme);
    dc_state_add_numbers(state, "BlockTime", &hermite->blocks.clock, 1);
    dc_state_add_numbers(state, "BodySteps", &hermite->blocks.body_steps, 1);
    dc_binaries_name_state(&hermite->binaries, state);
    dc_collisions *collisions = &hermite->collisions;
    if (!collisions->rule)
        return;
    dc_state_add_array(state, dc_body_column("Masses", particles, system->mass));
    dc_state_add_array(state, dc_body_column("Radii", particles, hermite->radius));
    dc_state_add_numbers(state, "ClockOrigin", &collisions->origin, 1);
    dc_state_add_numbers(state, "LostEnergy", &collisions->lost_energy, 1);
    dc_state_add_numbers(state, "Collisions", &collisions->count, 1);
    dc_state_add_numbers(state, "StoppedByCollision", &collisions->stopped, 1);
}

static dc_status fetch_shown(dc_system *system, bool with_acceleration) {
    dc_hermite *hermite = (dc_hermite *)system;
    const dc_hermite_job *job = &hermite->blocks.job;
    dc_particles *particles = system->particles;
    fetch(hermite, 3, job->shown.position, particles->position);
    fetch(hermite, 3, job->shown.velocity, particles->velocity);
    fetch(hermite, 1, job->potential, particles->potential);
    if (with_acceleration) {
        particles->acceleration = hermite->kept.acceleration;
        fetch(hermite, 3, job->shown.acceleration, particles->acceleration);
    }
    if (hermite->collisions.rule) {
        fetch_sizes(hermite);
        dc_survivors_take(system->team, system->survivors, particles, system->mass,
                          hermite->radius);
    }
    return agree(hermite);
}

/* The second evaluation makes the energy that of the very positions that are written. */
static void show(dc_hermite *hermite, double time) {
    dc_blocks_evaluate(&hermite->blocks, DC_HERMITE_LOOK, time);
    if (hermite->binaries.count)
        dc_binaries_show(&hermite->binaries, time);
    else
        dc_blocks_evaluate(&hermite->blocks, DC_HERMITE_SHOW, time);
}

static void start(dc_integrator *integrator, int64_t step) {
    dc_hermite *hermite = (dc_hermite *)integrator->system;
    hermite->blocks.job.start = hermite->system.particles->header.time + hermite->collisions.origin;
    if (step) {
        show(hermite, hermite->blocks.clock);
        return;
    }
    hermite->blocks.clock = 0;
    dc_binaries_reset(&hermite->binaries);
    dc_blocks_evaluate(&hermite->blocks, DC_HERMITE_START, 0);
}

static void look_ahead(dc_integrator *integrator, int64_t step, double elapsed) {
    dc_hermite *hermite = (dc_hermite *)integrator->system;
    show(hermite, (elapsed - hermite->collisions.origin) / hermite->blocks.job.tick);
}

static dc_status synchronize(dc_system *system) {
    dc_hermite *hermite = (dc_hermite *)system;
    dc_blocks *blocks = &hermite->blocks;
    system->interactions = blocks->targets * (double)hermite->partition.total[DC_SOURCES];
    DC_TRY(dc_blocks_settle(blocks));
    return blocks->collapsed && hermite->collisions.stopped == 0
               ? dc_report_collapse(system, &hermite->partition, blocks)
               : DC_OK;
}

static void advance(dc_integrator *integrator, double until, double seconds, dc_advance *advance) {
    dc_hermite *hermite = (dc_hermite *)integrator->system;
    dc_blocks *blocks = &hermite->blocks;
    if (hermite->collisions.rule) {
        dc_collisions_advance(&hermite->collisions, until, seconds, advance);
        return;
    }
    if (hermite->binaries.room)
        dc_binaries_advance(&hermite->binaries, until / blocks->job.tick, seconds, advance);
    else
        dc_blocks_advance(blocks, until / blocks->job.tick, INT64_MAX, seconds, advance);
    advance->reached = blocks->clock * blocks->job.tick;
}

static const dc_system_table table = {synchronize, fetch_shown, name_state, fetch_state, restore};

static double *alloc_reals(dc_hermite *hermite, int components) {
    dc_device *device = hermite->blocks.device;
    const int64_t bytes = own_slots(hermite) * components * REAL;
    double *values = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    dc_clear(device, DC_STREAM_COMPUTE, values, bytes);
    return values;
}

static double *alloc_kept(dc_hermite *hermite, int components) {
    dc_particles *particles = hermite->system.particles;
    return dc_arena_alloc(&particles->arena, particles->own.count, (int64_t)components * REAL,
                          &hermite->system.team->error);
}

static void allocate(dc_hermite *hermite) {
    dc_hermite_job *job = &hermite->blocks.job;
    dc_particles *particles = hermite->system.particles;
    hermite->kept = (dc_hermite_state){particles->position, particles->velocity};
    for (int i = 0; i < DC_HERMITE_PARTS; i++) {
        const dc_hermite_part part = dc_hermite_part_of(&hermite->kept, i);
        *dc_hermite_part_of(&job->state, i).values = alloc_reals(hermite, part.components);
        if (part.name)
            *part.values = alloc_kept(hermite, part.components);
    }
    job->shown.position = alloc_reals(hermite, 3);
    job->shown.velocity = alloc_reals(hermite, 3);
    job->shown.acceleration = alloc_reals(hermite, 3);
    job->potential = alloc_reals(hermite, 1);
    job->tiles = (dc_hermite_tile *)alloc_reals(hermite, DC_LANE_FIELDS);
    hermite->spare = alloc_kept(hermite, 3);
    particles->potential = alloc_kept(hermite, 1);
}

static dc_status upload_tiles(dc_hermite *hermite, const dc_frame *frame) {
    const dc_hermite_job *job = &hermite->blocks.job;
    const dc_particles *particles = hermite->system.particles;
    const int64_t slots = own_slots(hermite);
    dc_hermite_tile *tiles = (dc_hermite_tile *)staging(hermite);
    DC_SCOPED_ARENA(arena);
    double *mass = dc_arena_alloc(&arena, 2 * slots, REAL, &hermite->system.team->error);
    if (!dc_team_agree(hermite->system.team)) {
        double *softening = mass + slots;
        stage(hermite, 1, particles->mass, mass);
        stage(hermite, 1, particles->softening, softening);
        for (int64_t slot = 0; slot < slots; slot++) {
            const double length = dc_short_of_padding(softening[slot] / frame->length);
            for (int field = 0; field < DC_LANE_MASS; field++)
                *dc_lane_at(tiles, field, slot) = field < DC_LANE_VELOCITY ? DC_FAR : 0;
            *dc_lane_at(tiles, DC_LANE_MASS, slot) = mass[slot] / frame->mass;
            *dc_lane_at(tiles, DC_LANE_SOFTENING2, slot) = length * length;
        }
        dc_upload(hermite->blocks.device, DC_STREAM_COMPUTE, job->tiles, tiles,
                  slots * DC_LANE_FIELDS * REAL);
    }
    return agree(hermite);
}

static void describe_system(dc_hermite *hermite, const dc_frame *frame) {
    dc_team *team = hermite->system.team;
    const dc_particles *particles = hermite->system.particles;
    dc_hermite_job *job = &hermite->blocks.job;
    dc_exact_sum mass = {0};
    double least = INFINITY, most = 0;
    for (int64_t body = 0; body < particles->own.count; body++) {
        dc_sum_add(&mass, particles->mass[body]);
        least = fmin(least, particles->softening[body]);
        most = fmax(most, particles->softening[body]);
    }
    dc_team_sum_exactly(team, &mass, 1);
    job->mass = dc_sum_over(&mass, frame->mass);
    least = dc_team_allreduce_real(team, DC_MIN, least);
    job->one_softening = least == dc_team_allreduce_real(team, DC_MAX, most);
    job->spline = particles->header.kernel == DC_KERNEL_SPLINE;
    job->sources = hermite->partition.own[DC_SOURCES].count;
    job->first_source = hermite->partition.own[DC_SOURCES].first;
    job->massless = hermite->partition.own[DC_TARGETS].count;
    const double speed = ldexp(1, ilogb(frame->potential) / 2 + SPEED_HEADROOM_BITS);
    job->inverse_length = 1 / frame->length;
    job->inverse_speed = 1 / speed;
    job->acceleration_unit = frame->acceleration;
    job->jerk_unit = frame->acceleration * (speed / frame->length);
    job->potential_unit = frame->potential;
}

static dc_status prepare_binaries(dc_hermite *hermite, const dc_frame *frame,
                                  dc_binary_motion motion) {
    dc_team *team = hermite->system.team;
    dc_particles *particles = hermite->system.particles;
    bool softened = false;
    for (int64_t body = 0; body < particles->own.count; body++)
        softened |= particles->softening[body] > 0;
    if (dc_team_allreduce_integer(team, DC_MAX, softened))
        return DC_OK;
    if (motion == DC_BINARIES_AUTO && hermite->partition.total[DC_SOURCES] <= DC_FEW_SOURCES)
        motion = DC_BINARIES_DIRECT;
    double *mass = dc_arena_alloc(&particles->arena, own_slots(hermite), REAL, &team->error);
    hermite->binaries =
        (dc_binaries){{&hermite->blocks, particles->header.units.G, frame->mass}, mass, motion};
    dc_binaries_create(&hermite->binaries, hermite->partition.total[DC_SOURCES], &particles->arena);
    DC_TRY(agree(hermite));
    stage(hermite, 1, particles->mass, mass);
    return DC_OK;
}

dc_status dc_hermite_create(dc_hermite *hermite, dc_team *team, dc_device *device,
                            dc_particles *particles, const dc_external *external, double eta,
                            double longest, dc_binary_motion binaries, bool lean) {
    *hermite = (dc_hermite){.system = {&table, team, device, particles},
                            .integrator = {&hermite->system, start, look_ahead, .advance = advance},
                            .partition = dc_partition_bodies(team, particles, DC_HERMITE_TILE)};
    hermite->system.slow =
        (double)hermite->partition.total[DC_SOURCES] * (double)particles->header.total >
        LONG_EVALUATION;
    dc_frame frame;
    DC_TRY(dc_frame_choose(team, device->isa, particles, DC_DOUBLE, &frame));
    /* Aarseth's criterion squares accelerations. */
    if (fabs(log10(frame.acceleration)) > 100)
        return dc_refuse(&team->error,
                         "accelerations near %g are beyond the range of hermite; use other units",
                         frame.acceleration);
    if (dc_team_allreduce_integer(team, DC_MAX, own_slots(hermite)) > INT32_MAX)
        return dc_refuse(&team->error,
                         "hermite takes 2^31 bodies on a rank at most; use more ranks");
    dc_blocks_create(&hermite->blocks, team, device, &hermite->partition, &particles->arena);
    /* Hosts' logarithms may differ, and their replicas would then drift apart. */
    if (!lean && !(dc_is_cpu(device) && (external->count || external->force.count)))
        hermite->blocks.replica = dc_replica_create(
            &hermite->partition, &hermite->blocks.sums_exchange, &hermite->blocks.job);
    allocate(hermite);
    DC_TRY(agree(hermite));
    describe_system(hermite, &frame);
    dc_hermite_job *job = &hermite->blocks.job;
    job->external = *external;
    job->eta = eta;
    job->tick = longest > 0 ? longest : 1;
    job->longest_step = longest > 0 ? 1 : DC_ENDLESS_STEP;
    hermite->collisions.mass_unit = frame.mass;
    DC_TRY(upload_tiles(hermite, &frame));
    DC_TRY(prepare_binaries(hermite, &frame, binaries));
    return upload_state(hermite);
}

dc_status dc_hermite_allow_collisions(dc_hermite *hermite, dc_collision_rule rule,
                                      dc_run_folder *folder) {
    dc_system *system = &hermite->system;
    dc_particles *particles = system->particles;
    dc_error *error = &system->team->error;
    hermite->binaries = (dc_binaries){0};
    hermite->collisions =
        (dc_collisions){rule,
                        folder,
                        &hermite->blocks,
                        &hermite->partition,
                        particles,
                        hermite->collisions.mass_unit,
                        dc_arena_alloc(&particles->arena, own_slots(hermite), REAL, error),
                        dc_arena_alloc(&particles->arena, own_slots(hermite), REAL, error)};
    hermite->blocks.job.radius = alloc_reals(hermite, 1);
    hermite->radius = alloc_kept(hermite, 1);
    system->mass = alloc_kept(hermite, 1);
    system->survivors = &hermite->survivors;
    DC_TRY(agree(hermite));
    DC_TRY(dc_survivors_create(system->team, system->survivors, particles));
    dc_read_radii(particles, hermite->radius);
    for (int64_t body = 0; body < particles->own.count; body++)
        system->mass[body] = particles->mass[body];
    upload_sizes(hermite);
    return agree(hermite);
}
