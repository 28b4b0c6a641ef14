/* Whether a body has touched a source during its last step. */
#pragma once

#include "kernels/particles/hermite_math.h"

/* The square of the least distance on the straight line back through the step. Gravity bends a path
 * towards the source, so the true one came at least as near. */
DC_INLINE double dc_least_distance2(const double gap[3], const double drift[3], double step) {
    const double along = gap[0] * drift[0] + gap[1] * drift[1] + gap[2] * drift[2],
                 speed2 = drift[0] * drift[0] + drift[1] * drift[1] + drift[2] * drift[2];
    const double back = along <= 0 ? 0 : along < step * speed2 ? along / speed2 : step;
    double sum = 0;
    for (int axis = 0; axis < 3; axis++)
        sum += (gap[axis] - back * drift[axis]) * (gap[axis] - back * drift[axis]);
    return sum;
}

DC_INLINE bool dc_touches(const dc_hermite_job *job, const dc_target *target, int64_t slot) {
    const double reach = target->radius + job->radius[slot];
    double gap[3], drift[3];
    for (int axis = 0; axis < 3; axis++) {
        gap[axis] = *dc_lane_at(job->tiles, DC_LANE_POSITION + axis, slot) - target->position[axis];
        drift[axis] =
            *dc_lane_at(job->tiles, DC_LANE_VELOCITY + axis, slot) - target->velocity[axis];
        if (fabs(gap[axis]) > reach + fabs(drift[axis]) * target->step)
            return false;
    }
    return dc_least_distance2(gap, drift, target->step) < reach * reach &&
           job->first_source + slot != target->source;
}
