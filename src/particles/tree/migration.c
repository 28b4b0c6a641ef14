/* Sends bodies to the ranks of their domains. */
#include "particles/tree/parts.h"

#include <inttypes.h>

int64_t dc_tree_lay_out_posts(dc_tree *tree) {
    const int ranks = tree->job.ranks;
    int64_t leaving = 0;
    for (int rank = 0; rank < ranks; rank++) {
        tree->posted[rank] = (int32_t)leaving;
        leaving += tree->sent[rank];
    }
    dc_upload(tree->device, DC_STREAM_COMPUTE, tree->job.posted, tree->posted,
              ranks * (int64_t)sizeof *tree->posted);
    return leaving;
}

dc_status dc_tree_send_posts(dc_tree *tree, const dc_tree_body *posts, int64_t count,
                             dc_tree_body *arrivals) {
    dc_exchange_offer(&tree->migration, DC_STREAM_COMPUTE, posts, dc_body_bytes(count));
    return dc_exchange_alltoallv(
        &tree->migration, DC_STREAM_COMPUTE,
        (dc_alltoallv_counts){1, &(int64_t){dc_body_bytes(1)}, tree->sent, tree->received},
        arrivals);
}

dc_status dc_tree_migrate(dc_tree *tree, dc_tree_job *job, dc_buffer *moved, dc_buffer *spare,
                          bool whole_step, int64_t *count, int64_t *kept) {
    dc_team *team = tree->system.team;
    dc_device *device = tree->device;
    const int64_t leaving = dc_tree_lay_out_posts(tree);
    int64_t arriving = 0;
    for (int rank = 0; rank < team->size; rank++)
        arriving += tree->received[rank];
    *kept = *count - leaving + arriving;
    if (*kept > DC_MOST_TREE_BODIES)
        dc_error_set(&device->error, DC_FAILED,
                     "a domain has %" PRId64 " bodies, and the limit is 2^28; use more ranks",
                     *kept);
    /* Arriving bodies reuse a buffer whose contents are out of date. At the start most bodies move,
     * and only the look-ahead's buffer is large enough. */
    void *arrivals = dc_buffer_grow(device, whole_step ? &tree->aside : &tree->let.forest,
                                    dc_body_bytes(arriving), 0);
    job->from = dc_buffer_grow(device, moved, dc_body_bytes(*kept), dc_body_bytes(*count));
    job->bodies = dc_buffer_grow(device, spare, dc_body_bytes(dc_max(leaving, *kept)), 0);
    DC_TREE_RUN(tree, job, post, leaving ? *count : 0);
    DC_TRY(dc_tree_send_posts(tree, job->bodies, leaving, arrivals));
    job->from = arrivals;
    job->bodies = moved->memory;
    job->holes = leaving;
    job->body_count = *count;
    DC_TREE_RUN(tree, job, receive, arriving);
    *count = dc_max(*count, *kept);
    return DC_OK;
}
