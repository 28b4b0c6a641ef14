/* The stages of a tree's evaluation. Each that returns a status has agreed on it. */
#pragma once

#include "mpi/agree.h"
#include "particles/tree/tree.h"

/* Queues a kernel for so many items. */
#define DC_TREE_RUN_ON(stream, tree, job, kernel, items)                                           \
    ((job)->count = (items),                                                                       \
     (job)->count ? DC_LAUNCH((tree)->device, (stream), tree_##kernel, (job)) : (void)0)
#define DC_TREE_RUN(...) DC_TREE_RUN_ON(DC_STREAM_COMPUTE, __VA_ARGS__)

/* Its priority lets small kernels in between the blocks of a walk: this rank's, or that of another
 * on the same card. */
#define DC_TREE_SIDE DC_STREAM_DOWNLOAD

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

/* Chooses the space of the keys for the `count` bodies in the job's `from`. With several ranks, it
 * also finds the rank of each, and how many go to and come from each rank. */
dc_status dc_tree_choose_domains(dc_tree *tree, dc_tree_job *job, int64_t count,
                                 const dc_evaluation *evaluation);

/* Then sends each body in `moved` to its rank, by way of `spare`. Afterwards `count` includes the
 * holes that they leave, and `kept` does not. */
dc_status dc_tree_migrate(dc_tree *tree, dc_tree_job *job, dc_buffer *moved, dc_buffer *spare,
                          bool whole_step, int64_t *count, int64_t *kept);

/* The two ends of sending bodies, by the counts in `sent` and `received`. The first sets the job's
 * `posted` to where each rank's bodies start, returns how many leave, and is not collective. */
int64_t dc_tree_lay_out_posts(dc_tree *tree);
dc_status dc_tree_send_posts(dc_tree *tree, const dc_tree_body *posts, int64_t count,
                             dc_tree_body *arrivals);

/* What sorting, building and moving cost for one body, in the walk's units. */
enum { DC_BODY_COST = 500 };

/* Takes the busiest rank's cost over the mean, of a whole step of all bodies. Not collective. */
void dc_domains_weigh(dc_domains *domains, double imbalance);

/* The domains as a checkpoint's reals, and back. Not collective. */
int64_t dc_domains_reals(int ranks);
void dc_domains_store(const dc_domains *domains, int ranks, double *reals);
void dc_domains_load(dc_domains *domains, int ranks, const double *reals);

/* The most that a rank reports to the others at a time. */
int64_t dc_tree_report_bytes(int ranks);

/* Sorts the job's `from`, with its holes, into its `bodies`, and builds their tree. The tally has
 * been read afterwards. Not collective. */
void dc_tree_build(dc_tree *tree, dc_tree_job *job, int64_t with_holes);

/* Neither is collective. The second queues the search for the rank's boxes, once it has groups. */
void dc_let_create(dc_tree *tree);
void dc_let_cover(dc_tree *tree, dc_tree_job *job);

/* Gives every rank what it needs of the others' trees, and points `foreign` at that. It runs beside
 * what has been queued since the tree was built. */
dc_status dc_let_exchange(dc_tree *tree, dc_tree_job *job, dc_tree_job *foreign);

/* A download sends the other ranks their bodies in portions of this many. */
enum { DC_TREE_SENT_BODIES = 1 << 17 };

/* These move bodies between the particles, in the input's order, and the device. Both overwrite
 * `spare`. */
dc_status dc_tree_upload(dc_tree *tree);
dc_status dc_tree_download(dc_tree *tree, const dc_buffer *bodies, int64_t count,
                           bool with_potential, bool with_acceleration);

/* Fills in the tree's errors, and says them. The particles must hold the latest positions. */
void dc_tree_measure_errors(dc_tree *tree);
