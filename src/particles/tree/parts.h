/* The stages of a tree's evaluation. Each that returns a status has agreed on it. */
#pragma once

#include "mpi/agree.h"
#include "particles/tree/tree.h"

/* Queues a kernel for so many items. */
#define DC_TREE_RUN(tree, job, kernel, items)                                                      \
    ((job)->count = (items),                                                                       \
     (job)->count ? DC_LAUNCH((tree)->device, DC_STREAM_COMPUTE, tree_##kernel, (job)) : (void)0)

static inline int64_t dc_body_bytes(int64_t count) {
    return count * (int64_t)sizeof(dc_tree_body);
}

static inline int64_t dc_point_bytes(const dc_tree *tree, int64_t count) {
    return count * DC_POINT_REALS * dc_real_bytes(tree->job.precision);
}

/* Neither is collective. Reading waits for the first compute stream. */
void dc_tally_clear(dc_tree *tree);
void dc_tally_read(dc_tree *tree);

/* Makes room for sorting so many bodies, and points the job at it. Not collective. */
void dc_tree_reserve(dc_tree *tree, dc_tree_job *job, int64_t bodies);

/* Uses the bounds in the tally. */
dc_status dc_tree_choose_space(dc_tree *tree, dc_tree_job *job, int64_t step);

/* Sends each of the `count` bodies in `moved` to the rank of its domain, by way of `spare`.
 * Afterwards `count` includes the holes that they leave, and `kept` does not. */
dc_status dc_tree_migrate(dc_tree *tree, dc_tree_job *job, dc_buffer *moved, dc_buffer *spare,
                          bool whole_step, int64_t *count, int64_t *kept);

/* Sorts the job's `from`, with its holes, into its `bodies`, and builds their tree. The tally has
 * been read afterwards. Not collective. */
void dc_tree_build(dc_tree *tree, dc_tree_job *job, int64_t with_holes);

/* Neither is collective. The second queues the search for the rank's boxes, once it has groups. */
void dc_let_create(dc_tree *tree);
void dc_let_cover(dc_tree *tree, dc_tree_job *job);

/* Queues the packing of what the others need of the tree. It leaves its own errors to the next. */
dc_status dc_let_pack(dc_tree *tree, dc_tree_job *job);

/* Gives every rank what it needs of the others' trees, and points `foreign` at that. */
dc_status dc_let_exchange(dc_tree *tree, const dc_tree_job *job, dc_tree_job *foreign);

/* These move bodies between the particles, in the input's order, and the device. Both overwrite
 * `spare`. */
dc_status dc_tree_upload(dc_tree *tree);
dc_status dc_tree_download(dc_tree *tree, const dc_buffer *bodies, int64_t count,
                           bool with_potential, bool with_acceleration);

/* Fills in the tree's errors, and says them. The particles must hold the latest positions. */
void dc_tree_measure_errors(dc_tree *tree);
