/* Gravity in a periodic cube: a mesh for the long range, and the tree for the rest. */
#pragma once

#include "cosmology/expansion.h"
#include "mesh/long_range.h"
#include "particles/periodic/shrinking.h"

/* Starts zeroed. Its memory belongs to the device, but for what dc_treepm_free gives back. */
typedef struct {
    dc_tree *tree;
    const dc_expansion *expansion; /* or NULL */
    dc_long_range_spec spec;
    dc_long_range *mesh;
    dc_buffer parts, parts_seen; /* of the kinetic energy; the second is pinned */
    double loss;                 /* dc_system's `expansion_loss`, at the last whole step */
    dc_shrinking shrinking;      /* under an expansion */
} dc_treepm;

/* How far a softening changes the force, as far as the cutoff must allow for it. */
double dc_softening_reach(dc_softening_kernel kernel, double softening);

/* Beside the tree's. Not collective. */
dc_memory_need dc_treepm_need(int64_t bodies, int ranks, dc_precision precision);

/* For a tree that has just been made, of bodies whose header is periodic. Their accelerations are
 * those of GADGET's files, or under an expansion those of cosmology/expansion.h. */
dc_status dc_treepm_create(dc_treepm *treepm, dc_tree *tree, const dc_expansion *expansion);

/* It takes the place of the tree's own. */
dc_force dc_treepm_force(dc_treepm *treepm);

/* Adds to the checkpoints of a comoving run what its energy check needs. Not collective. */
void dc_treepm_name_state(dc_treepm *treepm, dc_state *state);

/* Not collective. */
void dc_treepm_free(dc_treepm *treepm);
