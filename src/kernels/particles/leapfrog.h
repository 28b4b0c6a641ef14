/* The leapfrog's kick and drift, for the CPU and the GPU, and for kernels that fuse them with work
 * of their own. All values are doubles in the user's units. */
#pragma once

#include "base/sizes.h"
#include "device/kernel.h"
#include "kernels/mesh/periodic.h"

#include <math.h>

typedef struct {
    double *position, *velocity, *acceleration;
} dc_motion;

/* A body's tag holds, from the lowest bits up: in the tree its index in the input; the level of its
 * step; in the tree what its last walk cost; and how its step last changed (levels.h). */
enum {
    DC_INDEX_BITS = 36,
    DC_LEVELS = 64,
    DC_COST_SHIFT = DC_INDEX_BITS + 6,
    DC_CHANGE_SHIFT = 62
};
enum { DC_MOST_COST = (1 << (DC_CHANGE_SHIFT - DC_COST_SHIFT)) - 1 };

DC_INLINE uint64_t dc_cost_in(uint64_t tag) {
    return tag >> DC_COST_SHIFT & DC_MOST_COST;
}

DC_INLINE int dc_level_of(uint64_t tag) {
    return (int)(tag >> DC_INDEX_BITS) % DC_LEVELS;
}

DC_INLINE uint64_t dc_with_level(uint64_t tag, int level) {
    return tag ^ (uint64_t)(dc_level_of(tag) ^ level) << DC_INDEX_BITS;
}

/* A checkpoint holds a tag without its index, as a real. */
DC_INLINE double dc_step_tag(uint64_t tag) {
    return (double)(tag >> DC_INDEX_BITS);
}

DC_INLINE uint64_t dc_tag_of_step(double step_tag) {
    return (uint64_t)fmin(fmax(step_tag, 0.0), (double)(UINT64_MAX >> DC_INDEX_BITS))
           << DC_INDEX_BITS;
}

/* `resting` is as in dc_evaluation. */
DC_INLINE bool dc_is_due(uint64_t tag, int resting) {
    return !resting || dc_level_of(tag) < resting;
}

/* Bodies in any layout. Each has a triple in each array, `stride` doubles after the last body's. */
typedef struct {
    dc_motion motion;
    int64_t count, stride;
    dc_range gap; /* places between the bodies that hold none */
    /* For block steps: one of each for a body, `tag_stride` after the last body's. */
    uint64_t *tag;
    const double *softening2; /* in units of `length_unit` */
    int64_t tag_stride;
    double length_unit;
} dc_body_view;

DC_INLINE int64_t dc_body_place(const dc_body_view *bodies, int64_t body) {
    return body < bodies->gap.first ? body : body + bodies->gap.count;
}

DC_INLINE int64_t dc_tag_offset(const dc_body_view *bodies, int64_t body) {
    return dc_body_place(bodies, body) * bodies->tag_stride;
}

DC_INLINE int64_t dc_body_offset(const dc_body_view *bodies, int64_t body) {
    return dc_body_place(bodies, body) * bodies->stride;
}

/* The opening kick and the drift. It clears the accelerations, for the forces to add to. */
typedef struct {
    dc_body_view bodies;
    double kick, drift;
    double box[3];
} dc_drift_job;

/* For one component of the body at that offset. Returns the new coordinate. */
DC_INLINE double dc_drift(const dc_drift_job *job, int64_t offset, int axis) {
    const dc_motion *motion = &job->bodies.motion;
    const int64_t at = offset + axis;
    const double period = axis == 0 ? job->box[0] : axis == 1 ? job->box[1] : job->box[2];
    const double velocity = motion->velocity[at] + job->kick * motion->acceleration[at];
    double position = motion->position[at] + job->drift * velocity;
    if (period > 0)
        position = dc_periodic_wrap(position, period);
    motion->velocity[at] = velocity;
    motion->acceleration[at] = 0;
    return motion->position[at] = position;
}

typedef struct {
    dc_body_view bodies;
    double kick;
} dc_kick_job;

DC_INLINE void dc_kick(const dc_kick_job *job, int64_t offset, int axis) {
    const dc_motion *motion = &job->bodies.motion;
    motion->velocity[offset + axis] += job->kick * motion->acceleration[offset + axis];
}

/* For these there must be a body. */
DC_DECLARE_KERNEL(leapfrog_drift, dc_drift_job);
DC_DECLARE_KERNEL(leapfrog_kick, dc_kick_job);
