/* Between the input's order on the hosts and the tree's order on the devices, in portions. */
#include "workloads/nbody/tree/parts.h"

#include "base/passes.h"

#include <string.h>

enum { PORTION = 1 << 18 };

dc_status dc_tree_upload(dc_tree *tree) {
    dc_device *device = tree->device;
    const dc_particles *particles = tree->mover.particles;
    tree->count = particles->own.count;
    dc_tree_body *state = dc_store_grow(device, &tree->state, dc_body_bytes(tree->count), 0);
    dc_tree_body *staged =
        dc_store_fit(device, &tree->outbox, dc_body_bytes(dc_min(PORTION, tree->count)));
    for (int64_t first = 0; first < tree->count && !device->error.status; first += PORTION) {
        const int64_t count = dc_min(PORTION, tree->count - first);
#pragma omp parallel for if (count > DC_THREADED_ITEMS)
        for (int64_t i = 0; i < count; i++) {
            const int64_t at = first + i;
            const double softening =
                fmin(particles->softening[at] * tree->job.inverse_length, 0x1p48);
            staged[i] = (dc_tree_body){.mass = particles->mass[at] / tree->frame.mass,
                                       .softening2 = softening * softening,
                                       .tag = (uint64_t)(particles->own.first + at)};
            memcpy(staged[i].position, particles->position + 3 * at, sizeof staged->position);
            if (particles->velocity)
                memcpy(staged[i].velocity, particles->velocity + 3 * at, sizeof staged->velocity);
        }
        dc_upload(device, DC_STREAM_COMPUTE, state + first, staged, dc_body_bytes(count));
        dc_device_drain(device);
    }
    return dc_agree_on_device(tree->mover.team, device);
}

static int reader_of(const dc_tree *tree, const dc_tree_body *body) {
    int low = 0;
    for (int high = tree->mover.team->size; high - low > 1;)
        *(tree->inputs[(low + high) / 2].first <= dc_index_of(body) ? &low : &high) =
            (low + high) / 2;
    return low;
}

/* Sends each of the bodies to the rank that read it. Returns those that arrive, or NULL. */
static const dc_tree_body *send_home(dc_tree *tree, const dc_tree_body *bodies, int64_t *count,
                                     dc_arena *arena) {
    dc_team *team = tree->mover.team;
    int64_t *next = tree->sent + team->size;
    memset(tree->sent, 0, (size_t)team->size * sizeof *tree->sent);
    for (int64_t i = 0; i < *count; i++)
        tree->sent[reader_of(tree, &bodies[i])]++;
    const int64_t arriving = dc_team_announce(team, tree->sent, tree->received);
    dc_tree_body *out = dc_arena_alloc(arena, *count + arriving, sizeof *out, &team->error);
    if (dc_team_agree(team))
        return NULL;
    for (int rank = 0; rank < team->size; rank++)
        next[rank] = rank ? next[rank - 1] + tree->sent[rank - 1] : 0;
    for (int64_t i = 0; i < *count; i++)
        out[next[reader_of(tree, &bodies[i])]++] = bodies[i];
    dc_tree_body *in = out + *count;
    dc_team_deliver(team, sizeof *out, out, tree->sent, in, tree->received);
    *count = arriving;
    return in;
}

/* The potential travels in the place of the mass. */
static void put_in_order(dc_particles *particles, const dc_tree_body *bodies, int64_t count,
                         bool with_potential, bool with_acceleration) {
#pragma omp parallel for if (count > DC_THREADED_ITEMS)
    for (int64_t i = 0; i < count; i++) {
        const int64_t at = dc_index_of(&bodies[i]) - particles->own.first;
        if (particles->velocity) {
            memcpy(particles->position + 3 * at, bodies[i].position, sizeof bodies->position);
            memcpy(particles->velocity + 3 * at, bodies[i].velocity, sizeof bodies->velocity);
        }
        if (with_potential)
            particles->potential[at] = bodies[i].mass;
        if (with_acceleration)
            memcpy(particles->acceleration + 3 * at, bodies[i].acceleration,
                   sizeof bodies->acceleration);
    }
}

dc_status dc_tree_download(dc_tree *tree, const dc_store *bodies, int64_t count,
                           const double *potential, bool with_acceleration) {
    dc_team *team = tree->mover.team;
    dc_device *device = tree->device;
    dc_particles *particles = tree->mover.particles;
    if (with_acceleration)
        dc_particles_provide(particles, DC_FIELD_ACCELERATION, &team->error);
    const int64_t room = dc_min(PORTION, count), most = dc_team_integer(team, DC_MAX, count);
    dc_tree_body *staged = dc_store_grow(device, &tree->outbox, dc_body_bytes(room), 0);
    double *depths = dc_store_grow(device, &tree->inbox, room * (int64_t)sizeof *depths, 0);
    for (int64_t first = 0; first < most; first += PORTION) {
        int64_t portion = dc_max(0, dc_min(PORTION, count - first));
        if (portion)
            dc_download(device, DC_STREAM_COMPUTE, staged, (dc_tree_body *)bodies->memory + first,
                        dc_body_bytes(portion));
        if (portion && potential)
            dc_download(device, DC_STREAM_COMPUTE, depths, potential + first,
                        portion * (int64_t)sizeof *depths);
        DC_TRY(dc_agree_on_device(team, device));
        portion = staged && depths ? portion : 0; /* the analyser cannot see that they are there */
#pragma omp parallel for if (potential && portion > DC_THREADED_ITEMS)
        for (int64_t i = 0; i < (potential ? portion : 0); i++)
            staged[i].mass = depths[i];
        dc_arena arena = {0};
        const dc_tree_body *home =
            team->size > 1 ? send_home(tree, staged, &portion, &arena) : staged;
        if (home)
            put_in_order(particles, home, portion, potential, with_acceleration);
        dc_arena_free(&arena);
        DC_TRY(team->error.status);
    }
    return DC_OK;
}
