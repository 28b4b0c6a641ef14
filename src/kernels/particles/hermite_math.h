/* The arithmetic that the CPU's and the GPU's Hermite kernels share, one body at a time. The scheme
 * is that of Makino and Aarseth (1992). */
#pragma once

#include "base/sizes.h"
#include "kernels/particles/gravity_math.h"
#include "kernels/particles/hermite.h"

/* A step below this part of the time has collapsed: the two would soon not add up exactly. */
#define DC_SHORTEST_STEP 0x1p-50

/* The time of a block is 0 if a step has collapsed. */
DC_INLINE double dc_block_time(const dc_block_step *block) {
    return block->soonest ? dc_double_of(~block->soonest) : INFINITY;
}

DC_INLINE bool dc_block_runs(const dc_block_step *block, double until) {
    return dc_block_time(block) > 0 && dc_block_time(block) <= until;
}

DC_INLINE bool dc_hermite_runs(const dc_hermite_job *job) {
    return !job->block || dc_block_runs(job->block, job->until);
}

DC_INLINE double dc_hermite_time(const dc_hermite_job *job) {
    return job->block ? dc_block_time(job->block) : job->time;
}

DC_INLINE int64_t dc_hermite_count(const dc_hermite_job *job) {
    return job->block ? job->block->count : job->count;
}

DC_INLINE int64_t dc_hermite_bodies(const dc_hermite_job *job) {
    return job->sources + job->massless;
}

DC_INLINE int64_t dc_source_tiles(const dc_hermite_job *job) {
    return dc_ceil_div(job->sources, DC_HERMITE_TILE);
}

DC_INLINE int64_t dc_slot_of(const dc_hermite_job *job, int64_t body) {
    return body < job->sources ? body
                               : body - job->sources + dc_source_tiles(job) * DC_HERMITE_TILE;
}

DC_INLINE double *dc_lane_at(dc_hermite_tile *tiles, int field, int64_t slot) {
    return &tiles[slot / DC_HERMITE_TILE].field[field][slot % DC_HERMITE_TILE];
}

/* When a body is due, as a block holds it. */
DC_INLINE uint64_t dc_due_key(const dc_hermite_job *job, int64_t body) {
    const int64_t slot = dc_slot_of(job, body);
    const double step = job->state.step[slot];
    return ~dc_bits_of(step > 0 ? job->state.time[slot] + step : 0);
}

typedef struct {
    double position[3], velocity[3];
} dc_phase_point;

DC_INLINE double dc_time_ahead(const dc_hermite_job *job, int64_t slot) {
    return (dc_hermite_time(job) - job->state.time[slot]) * job->tick;
}

DC_INLINE dc_phase_point dc_predict(const dc_hermite_job *job, int64_t slot) {
    const dc_hermite_state *state = &job->state;
    const double h = dc_time_ahead(job, slot), third = h * (1.0 / 3);
    dc_phase_point point;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t at = 3 * slot + axis;
        if (job->stage == DC_HERMITE_SHOW) {
            point.position[axis] = job->shown.position[at];
            point.velocity[axis] = job->shown.velocity[at];
            continue;
        }
        const double v = state->velocity[at], a = state->acceleration[at], j = state->jerk[at];
        point.position[axis] = state->position[at] + h * (v + 0.5 * h * (a + third * j));
        point.velocity[axis] = v + h * (a + 0.5 * h * j);
    }
    return point;
}

DC_INLINE void dc_predict_body(const dc_hermite_job *job, int64_t body, int64_t place) {
    const bool in_tile = job->fills_tiles && body < job->sources;
    if (!in_tile && place < 0)
        return;
    const int64_t slot = dc_slot_of(job, body);
    const dc_phase_point point = dc_predict(job, slot);
    dc_target target;
    for (int axis = 0; axis < 3; axis++) {
        target.position[axis] = dc_short_of_padding(point.position[axis] * job->inverse_length);
        target.velocity[axis] = point.velocity[axis] * job->inverse_speed;
        if (in_tile) {
            *dc_lane_at(job->tiles, DC_LANE_POSITION + axis, slot) = target.position[axis];
            *dc_lane_at(job->tiles, DC_LANE_VELOCITY + axis, slot) = target.velocity[axis];
        }
    }
    if (place < 0)
        return;
    target.softening2 = *dc_lane_at(job->tiles, DC_LANE_SOFTENING2, slot);
    target.source = body < job->sources ? (int32_t)(job->first_source + body) : -1;
    target.slot = (int32_t)slot;
    job->targets[place] = target;
}

/* Whether a body goes on the list at a place that must still be counted out. */
DC_INLINE bool dc_joins_block(const dc_hermite_job *job, int64_t body) {
    return job->fills_list && job->block && dc_due_key(job, body) == job->block->soonest;
}

/* Its place otherwise, or -1. */
DC_INLINE int64_t dc_plain_place(const dc_hermite_job *job, int64_t body) {
    return job->fills_list && !job->block ? body : -1;
}

DC_INLINE double dc_norm(const double vector[3]) {
    return sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
}

/* What the other bodies do to one, in the user's units. */
typedef struct {
    dc_pull pull;
    double size; /* φ² / GM: at most the sum of its terms' sizes, even where those cancel */
    bool fits;
} dc_own_gravity;

DC_INLINE dc_own_gravity dc_take_gravity(const dc_hermite_job *job, dc_target_sums *sums,
                                         int64_t slot) {
    double value[DC_HERMITE_SUMS];
    for (int c = 0; c < DC_HERMITE_SUMS; c++)
        value[c] = dc_take_limbs((int64_t *)sums + c, DC_HERMITE_SUMS, DC_DOUBLE);
    dc_own_gravity own;
    for (int axis = 0; axis < 3; axis++) {
        own.pull.acceleration[axis] = value[DC_SUM_ACCELERATION + axis] * job->acceleration_unit;
        own.pull.jerk[axis] = value[DC_SUM_JERK + axis] * job->jerk_unit;
    }
    const double depth = value[DC_SUM_DEPTH];
    const double others =
        fmax(job->mass - *dc_lane_at(job->tiles, DC_LANE_MASS, slot), job->mass * 0x1p-52);
    own.pull.potential = 0 - depth * job->potential_unit;
    own.size = depth > 0 ? depth * depth / others * job->acceleration_unit : 0;
    own.fits = value[DC_SUM_UNFIT] == 0;
    return own;
}

/* Aarseth's criterion needs a step behind it. So the first is far below every time scale at hand,
 * and the next ones double from there. fmin passes over the NaN of a scale that is 0 / 0. */
DC_INLINE double dc_first_step(const dc_hermite_job *job, const dc_own_gravity *own,
                               const dc_phase_point *point) {
    const double force = dc_norm(own->pull.acceleration) + own->size;
    double scale = fmin(force / dc_norm(own->pull.jerk), sqrt(fabs(own->pull.potential)) / force);
    for (int i = 0; i < job->external.count; i++) {
        const dc_external_term *term = &job->external.term[i];
        const double length = dc_norm(point->position) + term->a + term->b;
        scale = fmin(scale, length / fmax(dc_norm(point->velocity), sqrt(term->GM / length)));
    }
    const double wanted = fmin(0x1p-8 * sqrt(job->eta) * scale / job->tick, job->longest_step);
    return dc_double_of(dc_bits_of(wanted) >> 52 << 52);
}

/* Aarseth's sqrt(η (|a| |a″| + |a′|²) / (|a′| |a‴| + |a″|²)) at the end of a step of `h`, in units
 * of h. Where a body's forces cancel, only rounding is left of them, and that must not set its
 * step. */
DC_INLINE double dc_wanted_growth(const dc_hermite_job *job, int64_t slot, double h,
                                  const dc_pull *pull, double size) {
    double first[3], second[3], third[3];
    for (int axis = 0; axis < 3; axis++) {
        const double change = job->state.acceleration[3 * slot + axis] - pull->acceleration[axis];
        const double before = h * job->state.jerk[3 * slot + axis];
        first[axis] = h * pull->jerk[axis];
        second[axis] = 6 * change + 2 * before + 4 * first[axis];
        third[axis] = 12 * change + 6 * (before + first[axis]);
    }
    const double a0 = dc_norm(pull->acceleration) + 1e-4 * size;
    const double a1 = dc_norm(first), a2 = dc_norm(second), below = a1 * dc_norm(third) + a2 * a2;
    return below == 0 ? INFINITY : sqrt(job->eta * (a0 * a2 + a1 * a1) / below);
}

DC_INLINE double dc_next_step(const dc_hermite_job *job, double time, double step, double growth) {
    const double wanted = growth * step, doubled = 2 * step;
    if (wanted >= doubled && doubled <= job->longest_step &&
        time / doubled == floor(time / doubled))
        return doubled;
    if (!(wanted >= time * DC_SHORTEST_STEP))
        return 0;
    return fmin(step, dc_double_of(dc_bits_of(wanted) >> 52 << 52));
}

/* Returns whether the result is finite. */
DC_INLINE bool dc_correct(const dc_hermite_state *state, int64_t slot, double h,
                          const dc_pull *pull, dc_phase_point *point) {
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t at = 3 * slot + axis;
        const double v0 = state->velocity[at], a0 = state->acceleration[at];
        const double a1 = pull->acceleration[axis], sixth = h * (1.0 / 6);
        const double v1 = v0 + 0.5 * h * (a0 + a1 + sixth * (state->jerk[at] - pull->jerk[axis]));
        point->velocity[axis] = v1;
        point->position[axis] = state->position[at] + 0.5 * h * (v0 + v1 + sixth * (a0 - a1));
        sum += point->position[axis];
    }
    return isfinite(sum);
}

DC_INLINE void dc_put_triple(double *triples, int64_t slot, const double value[3]) {
    for (int axis = 0; axis < 3; axis++)
        triples[3 * slot + axis] = value[axis];
}

DC_INLINE void dc_take_step(const dc_hermite_job *job, int64_t slot, const dc_own_gravity *own,
                            const dc_pull *pull) {
    const dc_hermite_state *state = &job->state;
    const double time = dc_hermite_time(job), h = dc_time_ahead(job, slot);
    dc_phase_point point;
    if (!dc_correct(state, slot, h, pull, &point) || !own->fits) {
        state->step[slot] = 0; /* and it keeps its last good state */
        return;
    }
    state->step[slot] =
        dc_next_step(job, time, state->step[slot], dc_wanted_growth(job, slot, h, pull, own->size));
    state->time[slot] = time;
    dc_put_triple(state->position, slot, point.position);
    dc_put_triple(state->velocity, slot, point.velocity);
    dc_put_triple(state->acceleration, slot, pull->acceleration);
    dc_put_triple(state->jerk, slot, pull->jerk);
}

DC_INLINE void dc_correct_target(const dc_hermite_job *job, int64_t place) {
    const int64_t slot = job->targets[place].slot;
    const dc_own_gravity own = dc_take_gravity(job, job->sums + place, slot);
    dc_phase_point point = dc_predict(job, slot);
    dc_pull pull = dc_external_pull(&job->external, point.position, point.velocity);
    for (int axis = 0; axis < 3; axis++) {
        pull.acceleration[axis] += own.pull.acceleration[axis];
        pull.jerk[axis] += own.pull.jerk[axis];
    }
    if (job->stage == DC_HERMITE_STEP) {
        dc_take_step(job, slot, &own, &pull);
        return;
    }
    if (job->stage == DC_HERMITE_START) {
        dc_put_triple(job->state.acceleration, slot, pull.acceleration);
        dc_put_triple(job->state.jerk, slot, pull.jerk);
        job->state.step[slot] = own.fits ? dc_first_step(job, &own, &point) : 0;
    }
    if (job->stage == DC_HERMITE_LOOK)
        dc_correct(&job->state, slot, dc_time_ahead(job, slot), &pull, &point);
    dc_put_triple(job->shown.position, slot, point.position);
    dc_put_triple(job->shown.velocity, slot, point.velocity);
    dc_put_triple(job->shown.acceleration, slot, pull.acceleration);
    job->potential[slot] = own.fits ? own.pull.potential : NAN;
}
