/* The tree's kernels on the CPU. */
#pragma once

#include "kernels/particles/tree.h"

/* Bodies in double, and the plain sum of the forces of some others on them. */
typedef struct {
    int64_t count, sources;
    const int64_t *self; /* each one's place among the sources, or a number outside them */
    const double *position, *softening;
    const double *source_position, *source_mass, *source_softening;
    double inverse_length, inverse_mass;
    double *acceleration; /* in the frame's units */
    bool spline;
    bool periodic; /* only the short range, up to half of a box of side 1 in the frame's units */
} dc_plain_job;

void dc_host_sum_plainly(dc_isa isa, const dc_plain_job *job);

/* One instruction set's loops for one precision. */
typedef struct {
    /* Adds the group's interactions and its cost to `counts`. */
    void (*walk)(const dc_tree_job *job, const dc_group *group, uint64_t counts[2]);
    /* For up to DC_PLAIN_TARGETS of the job's bodies, from `first`. */
    void (*sum_plainly)(const dc_plain_job *job, int64_t first);
} dc_tree_loops;

enum { DC_PLAIN_TARGETS = 16 };
