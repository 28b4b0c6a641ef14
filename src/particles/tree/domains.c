/* Cuts the curve into a domain for each rank, of equal cost, and sends the bodies there. */
#include "particles/tree/parts.h"

#include "base/partition.h"
#include "kernels/particles/tree_keys.h"

#include <inttypes.h>

/* What sorting, building and moving cost for one body, in the walk's units. */
enum { BODY_COST = 500 };

static double cost_of(const dc_key_sample *samples, int64_t count) {
    double cost = 0;
    for (int64_t i = 0; i < count; i++)
        cost += (double)(samples[i].cost + BODY_COST);
    return cost;
}

static bool key_precedes(const void *a, const void *b) {
    return dc_key_before(((const dc_key_sample *)a)->key, ((const dc_key_sample *)b)->key);
}

/* Finds the first keys of these ranks, as a quicksort that skips the parts without one. `passed` is
 * the cost before the samples, and `share` that of a domain. */
// NOLINTNEXTLINE(misc-no-recursion): the samples halve as in any quicksort
static void cut_curve(dc_tree *tree, dc_key_sample *samples, int64_t count, dc_range ranks,
                      double passed, double share) {
    if (!ranks.count)
        return;
    const dc_range equal = dc_partition(samples, count, sizeof *samples, key_precedes);
    const int64_t before = equal.first, through = dc_range_end(equal);
    const double start = passed + cost_of(samples, before),
                 end = start + cost_of(samples + before, through - before);
    int64_t rank = ranks.first;
    while (before && rank < dc_range_end(ranks) && (double)rank * share < start)
        rank++;
    cut_curve(tree, samples, before, (dc_range){ranks.first, rank - ranks.first}, passed, share);
    while (rank < dc_range_end(ranks) && (through == count || (double)rank * share < end))
        tree->borders[rank++ - 1] = samples[before].key;
    cut_curve(tree, samples + through, count - through,
              (dc_range){rank, dc_range_end(ranks) - rank}, end, share);
}

static dc_status choose_domains(dc_tree *tree, dc_tree_job *job, int64_t count, bool whole_step) {
    dc_team *team = tree->system.team;
    dc_device *device = tree->device;
    const int64_t bytes = tree->sample_count * (int64_t)sizeof(dc_key_sample);
    dc_key_sample *samples = dc_buffer_grow(device, &tree->samples_seen, bytes, 0);
    job->samples = dc_buffer_grow(device, &tree->samples, bytes, 0);
    job->stride = tree->stride;
    dc_clear(device, DC_STREAM_COMPUTE, job->samples, bytes);
    DC_TREE_RUN(tree, job, sample, count);
    dc_download(device, DC_STREAM_COMPUTE, samples, job->samples, bytes);
    DC_TRY(dc_agree_on_device(team, device));
    dc_team_allgather_in_place(team, samples, bytes);
    for (int64_t i = 0; whole_step && i < tree->sample_count; i++) {
        if (tree->costs_restored)
            samples[i].cost = (uint64_t)tree->costs[i];
        tree->costs[i] = (double)samples[i].cost;
    }
    tree->costs_restored = false;
    cut_curve(tree, samples, tree->sample_count, (dc_range){1, team->size - 1}, 0,
              cost_of(samples, tree->sample_count) / team->size);
    dc_upload(device, DC_STREAM_COMPUTE, (dc_key *)job->borders, tree->borders,
              (team->size - 1) * (int64_t)sizeof(dc_key));
    return DC_OK;
}

dc_status dc_tree_migrate(dc_tree *tree, dc_tree_job *job, dc_buffer *moved, dc_buffer *spare,
                          bool whole_step, int64_t *count, int64_t *kept) {
    dc_team *team = tree->system.team;
    dc_device *device = tree->device;
    const int64_t counters = team->size * (int64_t)sizeof *tree->posted;
    DC_TRY(choose_domains(tree, job, *count, whole_step));
    dc_tree_reserve(tree, job, *count);
    dc_clear(device, DC_STREAM_COMPUTE, job->posted, counters);
    DC_TREE_RUN(tree, job, route, *count);
    dc_download(device, DC_STREAM_COMPUTE, tree->posted, job->posted, counters);
    DC_TRY(dc_agree_on_device(team, device));

    int64_t leaving = 0;
    for (int rank = 0; rank < team->size; leaving += tree->sent[rank++]) {
        tree->sent[rank] = tree->posted[rank];
        tree->posted[rank] = (int32_t)leaving;
    }
    const int64_t arriving = dc_team_alltoall(team, tree->sent, tree->received);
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
    dc_upload(device, DC_STREAM_COMPUTE, job->posted, tree->posted, counters);
    DC_TREE_RUN(tree, job, post, leaving ? *count : 0);
    dc_exchange_offer(&tree->migration, DC_STREAM_COMPUTE, job->bodies, dc_body_bytes(leaving));
    DC_TRY(dc_exchange_alltoallv(
        &tree->migration, DC_STREAM_COMPUTE,
        (dc_alltoallv_counts){1, &(int64_t){dc_body_bytes(1)}, tree->sent, tree->received},
        arrivals));
    job->from = arrivals;
    job->bodies = moved->memory;
    job->holes = leaving;
    job->body_count = *count;
    DC_TREE_RUN(tree, job, receive, arriving);
    *count = dc_max(*count, *kept);
    return DC_OK;
}
