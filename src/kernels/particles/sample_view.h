/* Picks some bodies for the live view, evenly by their index, so that they are the same ones in
 * every frame. */
#pragma once

#include "kernels/particles/leapfrog.h"

/* A position and a speed. */
enum { DC_SHOWN_REALS = 4 };

typedef struct {
    dc_body_view bodies;
    bool index_in_tag;
    int64_t shift[2]; /* else from a body to its index: before the view's gap, and after it */
    int64_t total, picked;
    /* Where each body has a time of its own, it is predicted to `now`. Both count in ticks. */
    const double *time;
    double now, tick;
    const double *radius; /* negative for a body that is gone; or NULL */
    double far; /* if not 0, a body beyond it is parked, and its binary shows as one body */
    double *values;
} dc_pick_job;

DC_INLINE void dc_pick_body(const dc_pick_job *job, int64_t body) {
    const dc_body_view *bodies = &job->bodies;
    const int64_t index = job->index_in_tag
                              ? (int64_t)(bodies->tag[dc_tag_offset(bodies, body)] &
                                          ((UINT64_C(1) << DC_INDEX_BITS) - 1))
                              : body + (body < bodies->gap.first ? job->shift[0] : job->shift[1]);
    if (index >= job->total || index * job->picked % job->total >= job->picked)
        return;
    double *shown = job->values + DC_SHOWN_REALS * (index * job->picked / job->total);
    const int64_t place = dc_body_place(bodies, body), at = dc_body_offset(bodies, body);
    const bool gone = (job->radius && job->radius[place] < 0) ||
                      (job->far > 0 && bodies->motion.position[at] > job->far);
    const double lag = job->time ? (job->now - job->time[place]) * job->tick : 0;
    double speed2 = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double velocity = bodies->motion.velocity[at + axis],
                     change = job->time ? lag * bodies->motion.acceleration[at + axis] : 0;
        shown[axis] =
            gone ? NAN : bodies->motion.position[at + axis] + lag * (velocity + change / 2);
        speed2 += (velocity + change) * (velocity + change);
    }
    shown[3] = sqrt(speed2);
}

DC_DECLARE_KERNEL(view_pick, dc_pick_job);
