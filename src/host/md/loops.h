/* The CPU's layout of cells and lists, and the inner loops, of which each instruction set has its
 * own. */
#pragma once

#include "kernels/md/pair.h"

/* The atoms that a thread takes at a time. */
enum { DC_MD_CHUNK = 256 };

static inline float *dc_binned_along(const dc_md_list_job *job, int axis) {
    return job->binned + axis * (job->count + job->ghosts);
}

static inline uint32_t *dc_binned_members(const dc_md_list_job *job) {
    return (uint32_t *)dc_binned_along(job, 3);
}

static inline bool dc_is_in_part(const dc_md_pair_job *job, int64_t atom) {
    return job->part == DC_ALL_ATOMS || job->at_edge[atom] == (job->part == DC_EDGE_ATOMS);
}

static inline const dc_site *dc_neighbour(const dc_md_pair_job *job, int64_t atom, int entry) {
    return job->sites + job->lists.entries[atom * job->lists.stride + entry] / DC_SITE_WORDS;
}

/* Lists the neighbours of one inner cell's atoms, and returns the most that one has. */
typedef int64_t (*const dc_list_loop)(const dc_md_list_job *job, int64_t cell);

/* Returns the largest id of an atom that overlaps another, or -1. */
typedef int64_t (*const dc_force_loop)(const dc_md_pair_job *job, dc_range atoms);

typedef struct {
    dc_force_loop formula, coulomb;
} dc_batch_loops;
