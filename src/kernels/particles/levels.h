/* The leapfrog's block steps. A body's step is 2^level ticks, and begins at a multiple of that.
 * Within it, the body has the velocity after its opening kick. */
#pragma once

#include "kernels/particles/leapfrog.h"

/* All bodies begin at one level, with the shortest step that any needs, since one that feels no
 * force at the start may soon do so. */
enum { DC_FIRST_LEVEL = 24 };

/* Each change of step makes an error of energy. So a step doubles only where the time is a multiple
 * of 64 of it, and a body on a short orbit changes its step seldom. */
enum { DC_GROWTH_LEVELS = 6 };

typedef struct {
    dc_body_view bodies;
    double tick;
    double time;  /* in ticks, of the latest block */
    double later; /* than that, in ticks, for `sync` */
    int aligned;  /* the highest level whose steps end at `time` */
    int least;    /* that a new step may have */
    double eta;
    double least_softening;
    int64_t *counts; /* for each level */
} dc_level_job;

/* Ends the step of a body that is due, and begins its next by GADGET's criterion. */
DC_INLINE void dc_level_kick(const dc_level_job *job, int64_t body) {
    const dc_body_view *bodies = &job->bodies;
    const int64_t at = dc_body_offset(bodies, body), tag_at = dc_tag_offset(bodies, body);
    const int old = dc_level_of(bodies->tag[tag_at]);
    if (old > job->aligned)
        return;
    const double *a = bodies->motion.acceleration + at;
    const double softening =
        fmax(job->least_softening, sqrt(bodies->softening2[tag_at]) * bodies->length_unit);
    const double wanted =
        sqrt(2 * job->eta * softening / sqrt(a[0] * a[0] + a[1] * a[1] + a[2] * a[2]));
    const int most =
        job->time > 0 ? old + (job->aligned >= old + DC_GROWTH_LEVELS) : DC_FIRST_LEVEL;
    const int level =
        ilogb(fmin(ldexp(1.0, most), fmax(ldexp(1.0, job->least), wanted / job->tick)));
    const double kick = (ldexp(job->time > 0 ? job->tick : 0, old) + ldexp(job->tick, level)) / 2;
    for (int axis = 0; axis < 3; axis++)
        bodies->motion.velocity[at + axis] += kick * a[axis];
    bodies->tag[tag_at] = dc_with_level(bodies->tag[tag_at], level);
}

/* For a copy that has drifted on: puts a body on its parabola, with the velocity that it has there.
 */
DC_INLINE void dc_level_sync(const dc_level_job *job, int64_t body) {
    const dc_motion *motion = &job->bodies.motion;
    const int64_t at = dc_body_offset(&job->bodies, body);
    const double ticks =
        ldexp(1.0, dc_level_of(job->bodies.tag[dc_tag_offset(&job->bodies, body)]));
    const double step = ticks * job->tick, past = (fmod(job->time, ticks) + job->later) * job->tick;
    for (int axis = 0; axis < 3; axis++) {
        motion->position[at + axis] -= motion->acceleration[at + axis] * past * (step - past) / 2;
        motion->velocity[at + axis] += motion->acceleration[at + axis] * (past - step / 2);
    }
}

/* For these there must be a body. The last adds to the counts. */
DC_DECLARE_KERNEL(level_kick, dc_level_job);
DC_DECLARE_KERNEL(level_sync, dc_level_job);
DC_DECLARE_KERNEL(level_count, dc_level_job);
