/* The kinetic energy of the tree's bodies, in parts of a fixed size, so that its bits depend only
 * on their order. */
#pragma once

#include "kernels/particles/tree.h"

enum { DC_KINETIC_PART = 256 };

typedef struct {
    const dc_tree_body *bodies;
    int64_t count;
    double *parts;
} dc_kinetic_job;

DC_INLINE int64_t dc_kinetic_parts(const dc_kinetic_job *job) {
    return dc_ceil_div(job->count, DC_KINETIC_PART);
}

DC_INLINE void dc_kinetic_part(const dc_kinetic_job *job, int64_t part) {
    const int64_t end = dc_min(job->count, (part + 1) * DC_KINETIC_PART);
    double sum = 0;
    for (int64_t i = part * DC_KINETIC_PART; i < end; i++) {
        const double *v = job->bodies[i].velocity;
        sum += job->bodies[i].mass * (v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
    }
    job->parts[part] = sum / 2;
}

DC_DECLARE_KERNEL(kinetic_parts, dc_kinetic_job);
