/* The leapfrog's block steps. A body's step is 2^level ticks, and begins at a multiple of that.
 * Within it, the body has the velocity after its opening kick.
 *
 * With a step h, the leapfrog conserves not the energy but E - h² (v·a' / 12 + a² / 24), for the
 * jerk a'. So where h² grows by D, a body's velocity gains D a' / 12, and its position -D a / 24,
 * which keeps that sum. The jerk is the change of a over the new step: the opening kick loses a
 * weight D / 12h, and the closing kick gains it. Over that step the body lags by D a / 12, so half
 * of that is given back at once. */
#pragma once

#include "kernels/particles/leapfrog.h"

/* All bodies begin at one level, with the shortest step that any needs, since one that feels no
 * force at the start may soon do so. */
enum { DC_FIRST_LEVEL = 24 };

/* A change of step still makes an error of higher order. So a step doubles only where the time is a
 * multiple of 64 of it, and a body on a short orbit changes its step seldom. */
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
    double longest;  /* of a new step */
    int64_t *counts; /* for each level */
} dc_level_job;

/* From the step before to this one. After a fall by more than four, the change of a is no jerk. */
enum { DC_UNCHANGED, DC_DOUBLED, DC_HALVED, DC_QUARTERED };

DC_INLINE uint64_t dc_with_change(uint64_t tag, int levels) {
    const uint64_t change = levels == 1    ? DC_DOUBLED
                            : levels == -1 ? DC_HALVED
                            : levels == -2 ? DC_QUARTERED
                                           : DC_UNCHANGED;
    return tag % (UINT64_C(1) << DC_CHANGE_SHIFT) | change << DC_CHANGE_SHIFT;
}

/* D / 12h, as a share of the step h. */
DC_INLINE double dc_change_weight(uint64_t tag) {
    const uint64_t change = tag >> DC_CHANGE_SHIFT;
    const double before = change == DC_DOUBLED     ? 0.5
                          : change == DC_HALVED    ? 2
                          : change == DC_QUARTERED ? 4
                                                   : 1;
    return (1 - before * before) / 12;
}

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
    const double wanted = fmin(job->longest, sqrt(2 * job->eta * softening /
                                                  sqrt(a[0] * a[0] + a[1] * a[1] + a[2] * a[2])));
    const int most =
        job->time > 0 ? old + (job->aligned >= old + DC_GROWTH_LEVELS) : DC_FIRST_LEVEL;
    const int level =
        ilogb(fmin(ldexp(1.0, most), fmax(ldexp(1.0, job->least), wanted / job->tick)));
    const uint64_t tag = bodies->tag[tag_at],
                   next =
                       dc_with_change(dc_with_level(tag, level), job->time > 0 ? level - old : 0);
    const double ended = ldexp(job->time > 0 ? job->tick : 0, old), step = ldexp(job->tick, level);
    const double kick =
        ended * (0.5 + dc_change_weight(tag)) + step * (0.5 - dc_change_weight(next));
    for (int axis = 0; axis < 3; axis++) {
        bodies->motion.velocity[at + axis] += kick * a[axis];
        bodies->motion.position[at + axis] += dc_change_weight(next) * step * step / 2 * a[axis];
    }
    bodies->tag[tag_at] = next;
}

/* For a copy that has drifted on: puts a body on its parabola, with the velocity that it has there.
 */
DC_INLINE void dc_level_sync(const dc_level_job *job, int64_t body) {
    const dc_motion *motion = &job->bodies.motion;
    const int64_t at = dc_body_offset(&job->bodies, body);
    const uint64_t tag = job->bodies.tag[dc_tag_offset(&job->bodies, body)];
    const double ticks = ldexp(1.0, dc_level_of(tag));
    const double step = ticks * job->tick, past = (fmod(job->time, ticks) + job->later) * job->tick;
    const double owed = dc_change_weight(tag) * step;
    for (int axis = 0; axis < 3; axis++) {
        const double a = motion->acceleration[at + axis];
        motion->position[at + axis] -= a * (past + owed) * (step - past) / 2;
        motion->velocity[at + axis] += a * (past - step / 2 + owed);
    }
}

/* For these there must be a body. The last adds to the counts. */
DC_DECLARE_KERNEL(level_kick, dc_level_job);
DC_DECLARE_KERNEL(level_sync, dc_level_job);
DC_DECLARE_KERNEL(level_count, dc_level_job);
