/* The tree's kernels on the CPU. */
#pragma once

#include "kernels/particles/tree.h"

extern const dc_tree_kernels dc_host_tree;

/* One instruction set's loops for one precision. */
typedef struct {
    /* Adds the group's interactions and its cost to `counts`. */
    void (*walk)(const dc_tree_job *job, const dc_group *group, uint64_t counts[2]);
    /* For up to DC_PLAIN_TARGETS of the job's bodies, from `first`. */
    void (*sum_plainly)(const dc_plain_job *job, int64_t first);
} dc_tree_loops;

enum { DC_PLAIN_TARGETS = 16 };

extern const dc_tree_loops dc_tree_portable_single, dc_tree_portable_double;
extern const dc_tree_loops dc_tree_avx2_single, dc_tree_avx2_double;
extern const dc_tree_loops dc_tree_avx512_single, dc_tree_avx512_double;
