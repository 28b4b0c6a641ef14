#include "particles/hermite/neighbours.h"

#include "kernels/particles/hermite_math.h"
#include "particles/vectors.h"

enum { ACCELERATION = 0, JERK = 3, TIDE = 6, STRENGTH = TIDE + 6, SUMS };
enum { THREADED_TILES = 16, STAGED_REALS = 40, REAL = sizeof(double) };

/* A first step is this share of those that the criterion will allow. */
#define FIRST_SHARE 0x1p-5

/* The places of a symmetric tensor's components among its six. */
static const int packed[3][3] = {{0, 1, 2}, {1, 3, 4}, {2, 4, 5}};

/* A tile is summed in floating point and in order, and the tiles' sums exactly. */
typedef struct dc_tile_neighbours {
    double sum[SUMS];
    double closeness2, rate2; /* the largest 1 / r², and (v² + GM / r) / r² */
    double companion;
} tile_neighbours;

static int64_t tiles_of(const dc_hermite_job *job) {
    return dc_source_tiles(job) + dc_ceil_div(job->massless, DC_HERMITE_TILE);
}

void dc_neighbours_create(dc_neighbours *neighbours, dc_arena *arena) {
    dc_blocks *blocks = neighbours->blocks;
    neighbours->tiles = dc_arena_alloc(arena, tiles_of(&blocks->job), sizeof(tile_neighbours),
                                       &blocks->team->error);
    neighbours->staging =
        dc_device_alloc(blocks->device, DC_PINNED_MEMORY, (int64_t)STAGED_REALS * REAL);
}

dc_fine_state dc_fine_plus(dc_fine_state from, dc_state_vector by, double factor) {
    dc_phase_point point;
    for (int axis = 0; axis < 3; axis++) {
        dc_place(&point, axis, from.state.x[axis], from.residual[axis], factor * by.x[axis]);
        from.state.x[axis] = point.position[axis];
        from.residual[axis] = point.residual[axis];
        from.state.v[axis] += factor * by.v[axis];
    }
    return from;
}

dc_state_vector dc_fine_minus(const dc_fine_state *to, const dc_fine_state *from) {
    dc_state_vector gap = dc_state_plus(to->state, from->state, -1);
    for (int axis = 0; axis < 3; axis++)
        gap.x[axis] += to->residual[axis] - from->residual[axis];
    return gap;
}

/* The frame's units are powers of two, so this rounds nothing. */
static dc_fine_state state_of(const dc_target *target, double length, double speed) {
    dc_fine_state point;
    for (int axis = 0; axis < 3; axis++) {
        point.state.x[axis] = target->position[axis] * length;
        point.residual[axis] = target->residual[axis] * length;
        point.state.v[axis] = target->velocity[axis] * speed;
    }
    return point;
}

dc_fine_state dc_source_state(const dc_neighbours *neighbours, int64_t index, double *mass) {
    const dc_hermite_job *job = &neighbours->blocks->job;
    const int64_t slot = dc_source_slot(job, index);
    struct {
        dc_fine_state state;
        double mass;
    } found = {0};
    if (slot >= 0) {
        found.state = state_of(&neighbours->blocks->seen_own[slot], 1 / job->inverse_length,
                               1 / job->inverse_speed);
        found.mass = neighbours->mass[slot];
    }
    dc_team_allgather_in_place(neighbours->blocks->team, &found, sizeof found);
    *mass = found.mass;
    return found.state;
}

static double companion_term(dc_state_vector to, double GM, double distance) {
    const double binding = 2 * GM / distance - dc_dot(to.v, to.v);
    if (binding <= 0)
        return 0;
    double momentum[3];
    dc_cross(to.x, to.v, momentum);
    const double p = dc_dot(momentum, momentum) / GM;
    return binding * sqrt(binding) / GM / (p * p);
}

static tile_neighbours sum_tile(const dc_neighbours *neighbours, int64_t tile, dc_fine_state point,
                                double mass, const int64_t without[2]) {
    const dc_hermite_job *job = &neighbours->blocks->job;
    const bool pulls = tile < dc_source_tiles(job);
    const int64_t first = pulls ? tile * DC_HERMITE_TILE
                                : job->sources + (tile - dc_source_tiles(job)) * DC_HERMITE_TILE;
    const int64_t end =
        dc_min(first + DC_HERMITE_TILE, pulls ? job->sources : dc_hermite_bodies(job));
    const double length = 1 / job->inverse_length, speed = 1 / job->inverse_speed;
    tile_neighbours found = {{0}};
    for (int64_t body = first; body < end; body++) {
        const int64_t index = job->first_source + body;
        if (pulls && (neighbours->mass[body] == 0 || index == without[0] || index == without[1]))
            continue;
        const dc_fine_state source = state_of(&neighbours->blocks->seen_own[body], length, speed);
        const dc_state_vector to = dc_fine_minus(&source, &point);
        const double inverse2 = 1 / dc_dot(to.x, to.x),
                     per_mass = neighbours->G * inverse2 * sqrt(inverse2);
        const double pull = pulls ? neighbours->mass[body] * per_mass : 0,
                     recession = 3 * dc_dot(to.x, to.v) * inverse2;
        found.closeness2 = dc_at_least(found.closeness2, inverse2);
        found.rate2 =
            dc_at_least(found.rate2, dc_dot(to.v, to.v) * inverse2 + pull + mass * per_mass);
        found.companion = dc_at_least(
            found.companion,
            companion_term(to, neighbours->G * (mass + (pulls ? neighbours->mass[body] : 0)),
                           1 / sqrt(inverse2)));
        found.sum[STRENGTH] += 2 * pull;
        for (int axis = 0; axis < 3; axis++) {
            found.sum[ACCELERATION + axis] += pull * to.x[axis];
            found.sum[JERK + axis] += pull * (to.v[axis] - recession * to.x[axis]);
            for (int other = axis; other < 3; other++)
                found.sum[TIDE + packed[axis][other]] +=
                    pull * ((axis == other) - 3 * to.x[axis] * to.x[other] * inverse2);
        }
    }
    return found;
}

static dc_pull external_pull(const dc_blocks *blocks, const double *x, const double *v) {
    const dc_hermite_job *job = &blocks->job;
    return dc_external_pull(&job->external, x, v, job->start + blocks->clock * job->tick);
}

/* The jerk is that at rest, less the tide times the velocity. */
static void add_external(const dc_blocks *blocks, dc_fine_state point, dc_neighbourhood *around) {
    const dc_pull resting = external_pull(blocks, point.state.x, (double[3]){0});
    double size2 = 0;
    for (int axis = 0; axis < 3; axis++) {
        dc_pull pull =
            external_pull(blocks, point.state.x, (double[3]){axis == 0, axis == 1, axis == 2});
        for (int other = 0; other < 3; other++)
            around->tide.at[axis][other] -= pull.jerk[other] -= resting.jerk[other];
        size2 += dc_dot(pull.jerk, pull.jerk);
    }
    around->strength += sqrt(size2);
    around->time =
        fmin(around->time, 1 / sqrt(sqrt(size2) + dc_dot(point.state.v, point.state.v) /
                                                      dc_dot(point.state.x, point.state.x)));
}

dc_neighbourhood dc_neighbourhood_of(const dc_neighbours *neighbours, dc_fine_state point,
                                     double mass, const int64_t without[2]) {
    dc_team *team = neighbours->blocks->team;
    const dc_hermite_job *job = &neighbours->blocks->job;
    const int64_t tiles = tiles_of(job);
#pragma omp parallel for if (tiles > THREADED_TILES)
    for (int64_t tile = 0; tile < tiles; tile++)
        neighbours->tiles[tile] = sum_tile(neighbours, tile, point, mass, without);
    dc_exact_sum sums[SUMS] = {0};
    double largest[3] = {0};
    for (const tile_neighbours *tile = neighbours->tiles; tile < neighbours->tiles + tiles;
         tile++) {
        for (int i = 0; i < SUMS; i++)
            dc_sum_add(&sums[i], tile->sum[i]);
        largest[0] = fmax(largest[0], tile->closeness2);
        largest[1] = fmax(largest[1], tile->rate2);
        largest[2] = fmax(largest[2], tile->companion);
    }
    dc_team_sum_exactly(team, sums, SUMS);
    dc_team_allreduce_reals(team, DC_MAX, largest, DC_COUNT(largest));
    dc_neighbourhood around = {.strength = dc_sum_value(&sums[STRENGTH]),
                               .nearest = 1 / sqrt(largest[0]),
                               .time = 1 / sqrt(largest[1]),
                               .companion = largest[2]};
    for (int axis = 0; axis < 3; axis++) {
        around.own.acceleration[axis] = dc_sum_value(&sums[ACCELERATION + axis]);
        around.own.jerk[axis] = dc_sum_value(&sums[JERK + axis]);
        for (int other = 0; other < 3; other++)
            around.tide.at[axis][other] = dc_sum_value(&sums[TIDE + packed[axis][other]]);
    }
    if (job->external.count) {
        add_external(neighbours->blocks, point, &around);
        dc_team_broadcast(team, 0, &around, sizeof around); /* as hosts' logarithms may differ */
    }
    return around;
}

void dc_source_move(dc_neighbours *neighbours, int64_t index, dc_fine_state point, double mass) {
    const dc_hermite_job *job = &neighbours->blocks->job;
    const int64_t slot = dc_source_slot(job, index);
    if (slot < 0)
        return;
    neighbours->mass[slot] = mass;
    for (int axis = 0; axis < 3; axis++) {
        neighbours->blocks->seen_own[slot].position[axis] =
            point.state.x[axis] * job->inverse_length;
        neighbours->blocks->seen_own[slot].residual[axis] =
            point.residual[axis] * job->inverse_length;
        neighbours->blocks->seen_own[slot].velocity[axis] =
            point.state.v[axis] * job->inverse_speed;
    }
}

static void upload_source(dc_neighbours *neighbours, int64_t slot, dc_fine_state point, dc_pull own,
                          dc_pull whole, double step) {
    dc_blocks *blocks = neighbours->blocks;
    const dc_hermite_state *state = &blocks->job.state;
    const double none[3] = {0}, mass = neighbours->mass[slot] / neighbours->mass_unit;
    const struct {
        double *to;
        const double *from;
        int64_t count;
    } parts[] = {{state->position + 3 * slot, point.state.x, 3},
                 {state->residual + 3 * slot, point.residual, 3},
                 {state->velocity + 3 * slot, point.state.v, 3},
                 {state->acceleration + 3 * slot, whole.acceleration, 3},
                 {state->jerk + 3 * slot, whole.jerk, 3},
                 {state->own_acceleration + 3 * slot, own.acceleration, 3},
                 {state->own_jerk + 3 * slot, own.jerk, 3},
                 {state->snap + 3 * slot, none, 3},
                 {state->crackle + 3 * slot, none, 3},
                 {state->criterion + DC_CRITERION_REALS * slot, none, DC_CRITERION_REALS},
                 {state->time + slot, &blocks->clock, 1},
                 {state->step + slot, &step, 1},
                 {dc_lane_at(blocks->job.tiles, DC_LANE_MASS, slot), &mass, 1}};
    double *staged = neighbours->staging;
    for (int i = 0; i < DC_COUNT(parts); staged += parts[i++].count) {
        memcpy(staged, parts[i].from, (size_t)parts[i].count * REAL);
        dc_upload(blocks->device, DC_STREAM_COMPUTE, parts[i].to, staged, parts[i].count * REAL);
    }
    dc_device_drain(blocks->device);
}

static void restart_source(dc_neighbours *neighbours, int64_t index, dc_fine_state point,
                           dc_pull own, dc_pull whole, double step) {
    const int64_t slot = dc_source_slot(&neighbours->blocks->job, index);
    if (slot >= 0)
        upload_source(neighbours, slot, point, own, whole, step);
    dc_replica_share(&neighbours->blocks->replica, index);
}

void dc_source_start(dc_neighbours *neighbours, int64_t index, dc_fine_state point,
                     const dc_neighbourhood *around) {
    const dc_hermite_job *job = &neighbours->blocks->job;
    dc_pull whole = external_pull(neighbours->blocks, point.state.x, point.state.v);
    for (int axis = 0; axis < 3; axis++) {
        whole.acceleration[axis] += around->own.acceleration[axis];
        whole.jerk[axis] += around->own.jerk[axis];
    }
    double step = dc_power_of_two_below(
        fmin(job->longest_step, FIRST_SHARE * sqrt(job->eta) * around->time / job->tick));
    while (step > 0 && fmod(neighbours->blocks->clock, step) > 0)
        step /= 2;
    restart_source(neighbours, index, point, around->own, whole, step);
}

void dc_source_park(dc_neighbours *neighbours, int64_t index) {
    const dc_hermite_job *job = &neighbours->blocks->job;
    const dc_fine_state far = {{{DC_FAR / 4 / job->inverse_length}}};
    dc_source_move(neighbours, index, far, 0);
    restart_source(neighbours, index, far, (dc_pull){0}, (dc_pull){0}, DC_ENDLESS_STEP);
}
