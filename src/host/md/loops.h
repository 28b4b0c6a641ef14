/* The inner loops, of which each instruction set has its own. */
#pragma once

#include "kernels/md/pair.h"

/* Lists the neighbours of one inner cell's atoms, and returns the most that one has. */
typedef int64_t (*const dc_list_loop)(const dc_md_list_job *job, int64_t cell);

/* Returns the largest id of an atom that overlaps another, or -1. */
typedef int64_t (*const dc_force_loop)(const dc_md_pair_job *job, dc_range atoms);
