/* Moves bodies between the input's order on the hosts and the tree's order on the devices, in
 * portions. */
#include "particles/tree/parts.h"

#include "base/passes.h"

#include <string.h>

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

/* A single rank has all its bodies, so its device can put them in order. */
static dc_status download_alone(dc_tree *tree, dc_tree_job *job, int64_t count,
                                const dc_body_columns *to) {
    double *spare = dc_buffer_grow(tree->device, &tree->spare, dc_body_bytes(count), 0);
    DC_TRY(dc_agree_on_device(tree->system.team, tree->device));
    job->columns = (dc_body_columns){.position = to->position ? spare : NULL,
                                     .velocity = to->velocity ? spare + 3 * count : NULL,
                                     .acceleration = to->acceleration ? spare + 6 * count : NULL,
                                     .potential = to->potential ? spare + 9 * count : NULL,
                                     .step_tag = to->step_tag ? spare + 10 * count : NULL};
    DC_TREE_RUN(tree, job, unload, count);
    bring_down(tree, job->columns.position, to->position, 3 * count);
    bring_down(tree, job->columns.velocity, to->velocity, 3 * count);
    bring_down(tree, job->columns.acceleration, to->acceleration, 3 * count);
    bring_down(tree, job->columns.potential, to->potential, count);
    bring_down(tree, job->columns.step_tag, to->step_tag, count);
    return dc_agree_on_device(tree->system.team, tree->device);
}

static int reader_of(const dc_tree *tree, const dc_tree_body *body) {
    int low = 0;
    for (int high = tree->system.team->size; high - low > 1;)
        *(tree->inputs[(low + high) / 2].first <= dc_index_of(body) ? &low : &high) =
            (low + high) / 2;
    return low;
}

/* Sends each of the bodies to the rank that read it. Returns those that arrive, or NULL. */
static const dc_tree_body *send_home(dc_tree *tree, const dc_tree_body *bodies, int64_t *count,
                                     dc_arena *arena) {
    dc_team *team = tree->system.team;
    int64_t *next = tree->sent + team->size;
    memset(tree->sent, 0, (size_t)team->size * sizeof *tree->sent);
    for (int64_t i = 0; i < *count; i++)
        tree->sent[reader_of(tree, &bodies[i])]++;
    const int64_t arriving = dc_team_alltoall(team, tree->sent, tree->received);
    dc_tree_body *out = dc_arena_alloc(arena, *count + arriving, sizeof *out, &team->error);
    if (dc_team_agree(team))
        return NULL;
    for (int rank = 0; rank < team->size; rank++)
        next[rank] = rank ? next[rank - 1] + tree->sent[rank - 1] : 0;
    for (int64_t i = 0; i < *count; i++)
        out[next[reader_of(tree, &bodies[i])]++] = bodies[i];
    dc_tree_body *in = out + *count;
    dc_team_alltoallv(team, sizeof *out, out, tree->sent, in, tree->received);
    *count = arriving;
    return in;
}

/* The potential travels in the place of the mass. */
static dc_status download_among_ranks(dc_tree *tree, const dc_tree_job *job, int64_t count,
                                      const dc_body_columns *to) {
    dc_team *team = tree->system.team;
    dc_device *device = tree->device;
    const int64_t room = dc_min(PORTION, count),
                  most = dc_team_allreduce_integer(team, DC_MAX, count);
    dc_tree_body *staged = tree->outbox.memory;
    double *depths = dc_buffer_grow(device, &tree->inbox, room * (int64_t)sizeof *depths, 0);
    for (int64_t first = 0; first < most; first += PORTION) {
        int64_t portion = dc_max(0, dc_min(PORTION, count - first));
        if (portion)
            dc_download(device, DC_STREAM_COMPUTE, staged, job->bodies + first,
                        dc_body_bytes(portion));
        if (portion && job->potential)
            dc_download(device, DC_STREAM_COMPUTE, depths, job->potential + first,
                        portion * (int64_t)sizeof *depths);
        DC_TRY(dc_agree_on_device(team, device));
        portion = staged && depths ? portion : 0; /* the analyser cannot see that they are there */
#pragma omp parallel for if (job->potential && portion > DC_THREADED_ITEMS)
        for (int64_t i = 0; i < (job->potential ? portion : 0); i++)
            staged[i].mass = depths[i];
        DC_SCOPED_ARENA(arena);
        const dc_tree_body *home = send_home(tree, staged, &portion, &arena);
#pragma omp parallel for if (portion > DC_THREADED_ITEMS)
        for (int64_t i = 0; i < (home ? portion : 0); i++)
            dc_put_in_columns(to, &home[i], home[i].mass);
        DC_TRY(team->error.status);
    }
    return DC_OK;
}

dc_status dc_tree_download(dc_tree *tree, const dc_buffer *bodies, int64_t count,
                           bool with_potential, bool with_acceleration) {
    dc_particles *particles = tree->system.particles;
    if (with_acceleration)
        dc_particles_provide(particles, DC_FIELD_ACCELERATION, &tree->system.team->error);
    dc_buffer_grow(tree->device, &tree->outbox, dc_body_bytes(dc_min(PORTION, count)), 0);
    dc_tree_job job = {.bodies = bodies->memory,
                       .potential = with_potential ? tree->potential.memory : NULL};
    const dc_body_columns to = {.position = particles->velocity ? particles->position : NULL,
                                .velocity = particles->velocity,
                                .acceleration = with_acceleration ? particles->acceleration : NULL,
                                .potential = with_potential ? particles->potential : NULL,
                                .step_tag = with_potential ? NULL : tree->system.step_tags,
                                .first = particles->own.first};
    return tree->job.shared ? download_among_ranks(tree, &job, count, &to)
                            : download_alone(tree, &job, count, &to);
}
