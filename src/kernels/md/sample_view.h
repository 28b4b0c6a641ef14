/* Picks the same atoms for every frame of the live view, each with its position and its speed. */
#pragma once

#include "device/kernel.h"
#include "kernels/md/atom.h"
#include "kernels/mesh/periodic.h"

#include <math.h>

typedef struct {
    dc_md_box box;
    const dc_atom *atoms;
    int64_t count, total, picked;
    double *values;
} dc_md_pick_job;

DC_INLINE void dc_pick_atom(const dc_md_pick_job *job, int64_t item) {
    const dc_atom *atom = &job->atoms[item];
    if (atom->index * job->picked % job->total >= job->picked)
        return;
    double *shown = job->values + 4 * (atom->index * job->picked / job->total), speed2 = 0;
    for (int axis = 0; axis < 3; axis++) {
        shown[axis] = dc_periodic_wrap(atom->position[axis], job->box.length[axis]);
        speed2 += atom->velocity[axis] * atom->velocity[axis];
    }
    shown[3] = sqrt(speed2);
}

DC_DECLARE_KERNEL(md_pick, dc_md_pick_job);
