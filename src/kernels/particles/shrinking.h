/* Gives the tree's bodies new softenings by their types, and weighs their potentials. */
#pragma once

#include "kernels/particles/tree.h"

enum { DC_MOST_SOFTENED_TYPES = 16 };

/* Bodies of one type, from this index in the input up to the next run's. */
typedef struct {
    int64_t first, type;
} dc_type_run;

typedef struct {
    dc_tree_body *bodies;
    int64_t count;
    const dc_type_run *runs;
    int64_t run_count;
    double softening2[DC_MOST_SOFTENED_TYPES]; /* negative for a type that keeps its own */
    double *potential;                         /* in the bodies' order */
} dc_shrinking_job;

DC_INLINE void dc_soften_body(const dc_shrinking_job *job, int64_t body) {
    const int64_t index = dc_index_of(&job->bodies[body]);
    int64_t low = 0;
    for (int64_t high = job->run_count; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        if (job->runs[middle].first <= index)
            low = middle;
        else
            high = middle;
    }
    const double softening2 = job->softening2[job->runs[low].type];
    if (softening2 >= 0)
        job->bodies[body].softening2 = softening2;
}

DC_INLINE void dc_weigh_potential(const dc_shrinking_job *job, int64_t body) {
    job->potential[body] *= job->bodies[body].mass;
}

DC_DECLARE_KERNEL(shrinking_soften, dc_shrinking_job);
DC_DECLARE_KERNEL(shrinking_weigh, dc_shrinking_job);
