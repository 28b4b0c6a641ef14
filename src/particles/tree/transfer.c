/* Moves bodies between the input's order on the hosts and the tree's order on the devices, in
 * portions. */
#include "particles/tree/parts.h"

#include "base/passes.h"

enum { PORTION = 1 << 18 };

/* A pinned buffer and a device buffer of the same size, which the columns share. */
typedef struct {
    dc_device *device;
    double *staged, *on_device;
    dc_range bodies;
} passage;

/* Queues the upload of a column's portion, and returns its place; NULL without values. */
static double *send_up(passage *way, int components, const double *values) {
    if (!values)
        return NULL;
    const int64_t count = components * way->bodies.count, bytes = count * (int64_t)sizeof *values;
    dc_copy_bytes(way->staged, values + components * way->bodies.first, bytes);
    dc_upload(way->device, DC_STREAM_COMPUTE, way->on_device, way->staged, bytes);
    way->staged += count;
    way->on_device += count;
    return way->on_device - count;
}

dc_status dc_tree_upload(dc_tree *tree) {
    dc_device *device = tree->device;
    const dc_particles *particles = tree->system.particles;
    tree->count = particles->own.count;
    dc_tree_body *state = dc_buffer_grow(device, &tree->state, dc_body_bytes(tree->count), 0);
    double *spare = dc_buffer_grow(device, &tree->spare, dc_body_bytes(tree->count), 0);
    double *staged =
        dc_buffer_fit(device, &tree->outbox, dc_body_bytes(dc_min(PORTION, tree->count)));
    for (int64_t first = 0; first < tree->count && !device->error.status; first += PORTION) {
        passage way = {device, staged, spare, {first, dc_min(PORTION, tree->count - first)}};
        dc_tree_job job = tree->job;
        job.bodies = state + first;
        job.columns = (dc_body_columns){.first = particles->own.first + first,
                                        .common_softening = particles->common_softening,
                                        .mass_unit = tree->frame.mass};
        job.columns.mass = send_up(&way, 1, particles->mass);
        job.columns.softening = send_up(&way, 1, particles->softening);
        job.columns.position = send_up(&way, 3, particles->position);
        job.columns.velocity = send_up(&way, 3, particles->velocity);
        job.columns.step_tag = send_up(&way, 1, tree->system.step_tags);
        DC_TREE_RUN(tree, &job, load, way.bodies.count);
        dc_device_drain(device);
    }
    return dc_agree_on_device(tree->system.team, device);
}

static void bring_down(dc_tree *tree, const double *from, double *to, int64_t values) {
    dc_device *device = tree->device;
    const int64_t room = tree->outbox.bytes / (int64_t)sizeof *to;
    for (int64_t first = 0; to && first < values; first += room) {
        const int64_t bytes = dc_min(room, values - first) * (int64_t)sizeof *to;
        dc_download(device, DC_STREAM_COMPUTE, tree->outbox.memory, from + first, bytes);
        dc_device_drain(device);
        if (!device->error.status)
            dc_copy_bytes(to + first, tree->outbox.memory, bytes);
    }
}

/* Unloads a portion of the bodies: this rank's own at once, and the others on the ranks that read
 * them. Between evaluations, the LETs' buffers are free to carry those. */
static dc_status send_home(dc_tree *tree, dc_tree_job job, dc_range portion) {
    dc_team *team = tree->system.team;
    dc_device *device = tree->device;
    dc_let *let = &tree->let;
    const int64_t counters = team->size * (int64_t)sizeof *tree->posted;
    if (portion.count) {
        job.from += portion.first;
        job.potential = job.potential ? job.potential + portion.first : NULL;
    }
    dc_clear(device, DC_STREAM_COMPUTE, job.posted, counters);
    DC_TREE_RUN(tree, &job, count_away, portion.count);
    dc_download(device, DC_STREAM_COMPUTE, tree->posted, job.posted, counters);
    DC_TRY(dc_agree_on_device(team, device));
    for (int rank = 0; rank < team->size; rank++)
        tree->sent[rank] = tree->posted[rank];
    const int64_t arriving = dc_team_alltoall(team, tree->sent, tree->received);
    const int64_t leaving = dc_tree_lay_out_posts(tree);
    job.bodies = dc_buffer_grow(device, &let->packed_lets, dc_body_bytes(leaving), 0);
    dc_tree_body *arrivals = dc_buffer_grow(device, &let->forest, dc_body_bytes(arriving), 0);
    DC_TREE_RUN(tree, &job, unload, portion.count);
    DC_TRY(dc_tree_send_posts(tree, job.bodies, leaving, arrivals));
    job.from = arrivals;
    job.potential = NULL;
    job.foreign = true;
    DC_TREE_RUN(tree, &job, unload, arriving);
    return DC_OK;
}

static dc_status unload(dc_tree *tree, dc_tree_job *job, int64_t count) {
    if (!job->shared) {
        DC_TREE_RUN(tree, job, unload, count);
        return DC_OK;
    }
    const int64_t most = dc_team_allreduce_integer(tree->system.team, DC_MAX, count);
    for (int64_t first = 0; first < most; first += DC_TREE_SENT_BODIES)
        DC_TRY(send_home(
            tree, *job,
            dc_range_overlap((dc_range){first, DC_TREE_SENT_BODIES}, (dc_range){0, count})));
    return DC_OK;
}

dc_status dc_tree_download(dc_tree *tree, const dc_buffer *bodies, int64_t count,
                           bool with_potential, bool with_acceleration) {
    dc_team *team = tree->system.team;
    dc_device *device = tree->device;
    dc_particles *particles = tree->system.particles;
    const int64_t own = particles->own.count;
    if (with_acceleration)
        dc_particles_provide(particles, DC_FIELD_ACCELERATION, &team->error);
    double *spare = dc_buffer_grow(device, &tree->spare, dc_body_bytes(own), 0);
    DC_TRY(dc_agree_on_device(team, device));
    const dc_body_columns to = {.position = particles->velocity ? particles->position : NULL,
                                .velocity = particles->velocity,
                                .acceleration = with_acceleration ? particles->acceleration : NULL,
                                .potential = with_potential ? particles->potential : NULL,
                                .step_tag = with_potential ? NULL : tree->system.step_tags};
    dc_tree_job job = tree->job;
    job.from = job.bodies = bodies->memory;
    job.potential = with_potential ? tree->potential.memory : NULL;
    job.columns = (dc_body_columns){.position = to.position ? spare : NULL,
                                    .velocity = to.velocity ? spare + 3 * own : NULL,
                                    .acceleration = to.acceleration ? spare + 6 * own : NULL,
                                    .potential = to.potential ? spare + 9 * own : NULL,
                                    .step_tag = to.step_tag ? spare + 10 * own : NULL,
                                    .first = particles->own.first};
    DC_TRY(unload(tree, &job, count));
    bring_down(tree, job.columns.position, to.position, 3 * own);
    bring_down(tree, job.columns.velocity, to.velocity, 3 * own);
    bring_down(tree, job.columns.acceleration, to.acceleration, 3 * own);
    bring_down(tree, job.columns.potential, to.potential, own);
    bring_down(tree, job.columns.step_tag, to.step_tag, own);
    return dc_agree_on_device(team, device);
}
