/* The arithmetic that the CPU's and the GPU's Hermite kernels share, one body at a time. The scheme
 * is that of Makino and Aarseth (1992), with a corrector that is symmetric in time. That
 * corrector is implicit. In place of solving it by evaluating the forces again, the predictor has
 * two more orders. The positions' corrector must be exact to the predictor's last order, or the
 * energy drifts. */
#pragma once

#include "base/sizes.h"
#include "kernels/particles/hermite_criterion.h"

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

DC_INLINE int64_t dc_due_groups(const dc_hermite_job *job) {
    return dc_ceil_div(dc_hermite_bodies(job), DC_HERMITE_TILE);
}

/* How many of a group's bodies are due in the block. */
DC_INLINE int dc_due_in_group(const dc_hermite_job *job, int64_t group) {
    return job->groups[group].soonest == job->block->soonest ? job->groups[group].count : 0;
}

DC_INLINE bool dc_block_fits(const dc_hermite_job *job, int64_t due) {
    return due <= job->room && dc_hermite_runs(job);
}

typedef struct {
    double position[3], velocity[3], residual[3];
} dc_phase_point;

/* Kahan's sum: the point lies `shift` beyond a position and its residual. */
DC_INLINE void dc_place(dc_phase_point *point, int axis, double position, double residual,
                        double shift) {
    point->position[axis] = position + (residual + shift);
    point->residual[axis] = (position - point->position[axis]) + (residual + shift);
}

DC_INLINE double dc_time_ahead(const dc_hermite_job *job, int64_t slot) {
    return (dc_hermite_time(job) - job->state.time[slot]) * job->tick;
}

DC_INLINE bool dc_is_gone(const dc_hermite_job *job, int64_t slot) {
    return job->radius && job->radius[slot] < 0;
}

DC_INLINE dc_phase_point dc_predict(const dc_hermite_job *job, int64_t slot) {
    const dc_hermite_state *state = &job->state;
    const double h = dc_time_ahead(job, slot);
    dc_phase_point point;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t at = 3 * slot + axis;
        if (job->stage == DC_HERMITE_SHOW) {
            point.position[axis] = job->shown.position[at];
            point.velocity[axis] = job->shown.velocity[at];
            point.residual[axis] = 0;
            continue;
        }
        const double v = state->velocity[at], a = state->acceleration[at], j = state->jerk[at];
        const double s = state->snap[at], c = state->crackle[at];
        dc_place(&point, axis, state->position[at], state->residual[at],
                 h * (v + 0.5 * h * (a + h * (1.0 / 3) * (j + 0.25 * h * (s + 0.2 * h * c)))));
        point.velocity[axis] = v + h * (a + 0.5 * h * (j + h * (1.0 / 3) * (s + 0.25 * h * c)));
    }
    return point;
}

DC_INLINE void dc_predict_body(const dc_hermite_job *job, int64_t body, int64_t place) {
    const bool in_tile = job->fills_tiles && body < job->sources;
    if (!in_tile && place < 0)
        return;
    const int64_t slot = dc_slot_of(job, body);
    const dc_phase_point away = {{INFINITY, INFINITY, INFINITY}, {0}, {0}},
                         point = dc_is_gone(job, slot) ? away : dc_predict(job, slot);
    dc_target target;
    for (int axis = 0; axis < 3; axis++) {
        target.position[axis] = dc_short_of_padding(point.position[axis] * job->inverse_length);
        target.velocity[axis] = point.velocity[axis] * job->inverse_speed;
        target.residual[axis] = dc_short_of_padding(point.residual[axis] * job->inverse_length);
        if (in_tile) {
            *dc_lane_at(job->tiles, DC_LANE_RESIDUAL + axis, slot) = target.residual[axis];
            *dc_lane_at(job->tiles, DC_LANE_POSITION + axis, slot) = target.position[axis];
            *dc_lane_at(job->tiles, DC_LANE_VELOCITY + axis, slot) = target.velocity[axis];
        }
    }
    if (place < 0)
        return;
    target.softening2 = *dc_lane_at(job->tiles, DC_LANE_SOFTENING2, slot);
    target.source = body < job->sources ? (int32_t)(job->first_source + body) : -1;
    target.slot = (int32_t)slot;
    target.radius = job->radius ? (float)job->radius[slot] : 0;
    target.step = job->radius
                      ? (float)(dc_time_ahead(job, slot) * job->inverse_length / job->inverse_speed)
                      : 0;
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
    own.closing = sqrt(sqrt(value[DC_SUM_CLOSING] * (1 / DC_CLOSING_SCALE))) *
                  (job->inverse_length / (3 * job->inverse_speed));
    own.fits = sums->unfit % DC_CONTACT == 0;
    own.touches = sums->unfit >= DC_CONTACT;
    sums->unfit = 0;
    return own;
}

/* Returns whether the result is finite. */
DC_INLINE bool dc_correct(const dc_hermite_state *state, int64_t slot, double h,
                          const dc_pull *pull, dc_phase_point *point) {
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t at = 3 * slot + axis;
        const double v0 = state->velocity[at], a0 = state->acceleration[at];
        const double a1 = pull->acceleration[axis], j0 = state->jerk[at], j1 = pull->jerk[axis];
        const double v1 = v0 + 0.5 * h * (a0 + a1 + h * (1.0 / 6) * (j0 - j1));
        point->velocity[axis] = v1;
        dc_place(point, axis, state->position[at], state->residual[at],
                 0.5 * h * (v0 + v1 + 0.2 * h * (a0 - a1 + h * (1.0 / 12) * (j0 + j1))));
        sum += point->position[axis];
    }
    return isfinite(sum);
}

DC_INLINE void dc_put_triple(double *triples, int64_t slot, const double value[3]) {
    for (int axis = 0; axis < 3; axis++)
        triples[3 * slot + axis] = value[axis];
}

DC_INLINE void dc_keep_forces(const dc_hermite_state *state, int64_t slot,
                              const dc_own_gravity *own, const dc_pull *pull) {
    dc_put_triple(state->acceleration, slot, pull->acceleration);
    dc_put_triple(state->jerk, slot, pull->jerk);
    dc_put_triple(state->own_acceleration, slot, own->pull.acceleration);
    dc_put_triple(state->own_jerk, slot, own->pull.jerk);
}

/* Those of the cubic through the accelerations and jerks at both ends of a step, at its end. */
DC_INLINE void dc_keep_derivatives(const dc_hermite_state *state, int64_t slot, double h,
                                   const dc_pull *pull) {
    const double rate = 1 / h;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t at = 3 * slot + axis;
        const double mean_jerk = (pull->acceleration[axis] - state->acceleration[at]) * rate;
        const double j0 = state->jerk[at], j1 = pull->jerk[axis];
        state->snap[at] = (2 * j0 + 4 * j1 - 6 * mean_jerk) * rate;
        state->crackle[at] = (6 * (j0 + j1) - 12 * mean_jerk) * rate * rate;
    }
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
        own->touches ? -state->step[slot] : dc_choose_step(job, slot, time, h, own, pull);
    state->time[slot] = time;
    dc_put_triple(state->position, slot, point.position);
    dc_put_triple(state->residual, slot, point.residual);
    dc_put_triple(state->velocity, slot, point.velocity);
    dc_keep_derivatives(state, slot, h, pull);
    dc_keep_forces(state, slot, own, pull);
}

DC_INLINE void dc_correct_target(const dc_hermite_job *job, int64_t place, bool with_formula) {
    const int64_t slot = job->targets[place].slot;
    const dc_own_gravity own = dc_take_gravity(job, job->sums + place, slot);
    if (dc_is_gone(job, slot)) {
        const double none[3] = {0, 0, 0};
        job->state.step[slot] = DC_ENDLESS_STEP;
        dc_put_triple(job->shown.position, slot, none);
        dc_put_triple(job->shown.velocity, slot, none);
        return;
    }
    dc_phase_point point = dc_predict(job, slot);
    dc_pull pull = dc_sum_pulls(&job->external, point.position, point.velocity,
                                job->start + dc_hermite_time(job) * job->tick, with_formula);
    for (int axis = 0; axis < 3; axis++) {
        pull.acceleration[axis] += own.pull.acceleration[axis];
        pull.jerk[axis] += own.pull.jerk[axis];
    }
    if (job->stage == DC_HERMITE_STEP) {
        dc_take_step(job, slot, &own, &pull);
        return;
    }
    if (job->stage == DC_HERMITE_START) {
        dc_keep_forces(&job->state, slot, &own, &pull);
        job->state.step[slot] =
            own.fits ? dc_first_step(job, &own, &pull, point.position, point.velocity) : 0;
    }
    if (job->stage == DC_HERMITE_LOOK)
        dc_correct(&job->state, slot, dc_time_ahead(job, slot), &pull, &point);
    dc_put_triple(job->shown.position, slot, point.position);
    dc_put_triple(job->shown.velocity, slot, point.velocity);
    dc_put_triple(job->shown.acceleration, slot, pull.acceleration);
    job->potential[slot] = own.fits ? own.pull.potential : NAN;
}
