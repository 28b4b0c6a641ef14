#include "particles/hermite/collisions.h"

#include "base/words.h"
#include "io/run_table.h"
#include "kernels/particles/contact.h"
#include "mpi/agree.h"
#include "particles/vectors.h"

#include <inttypes.h>

#define STREAM DC_STREAM_COMPUTE
#define HEADER "time,id,removed_id,mass,removed_mass,speed,x,y,z,vx,vy,vz,radius,lost_energy\n"

enum { REAL = sizeof(double), VECTOR = 3 * REAL };

/* One of a pair, in the user's units. All ranks know it. */
typedef struct {
    int64_t index; /* as for dc_partition_id */
    int64_t slot;  /* or -1 on another rank */
    double mass, radius, x[3], v[3];
} member;

static int64_t all_slots(const dc_collisions *collisions) {
    const int64_t *tiles = collisions->partition->own_tiles;
    return (tiles[DC_SOURCES] + tiles[DC_TARGETS]) * DC_HERMITE_TILE;
}

static double elapsed(const dc_collisions *collisions) {
    return collisions->origin + collisions->blocks->clock * collisions->blocks->job.tick;
}

static double time_of(const dc_collisions *collisions) {
    return collisions->particles->header.time + elapsed(collisions);
}

/* It overwrites the blocks' list, which is pinned. */
static void put(dc_blocks *blocks, double *to, const double *values, int count) {
    memcpy(blocks->seen_own, values, (size_t)count * REAL);
    dc_upload(blocks->device, STREAM, to, blocks->seen_own, (int64_t)count * REAL);
    dc_device_drain(blocks->device);
}

void dc_collisions_upload(dc_collisions *collisions) {
    dc_blocks *blocks = collisions->blocks;
    double *staged = (double *)blocks->seen_own;
    dc_device_drain(blocks->device);
    for (int64_t slot = 0; slot < all_slots(collisions); slot++)
        staged[slot] = collisions->radius[slot] * blocks->job.inverse_length;
    dc_upload(blocks->device, STREAM, blocks->job.radius, staged, all_slots(collisions) * REAL);
    dc_device_drain(blocks->device);
    dc_blocks_upload_masses(blocks, collisions->mass, collisions->mass_unit);
}

/* `body` counts in the list, on the one rank where it is not -1. */
static member listed_member(const dc_collisions *collisions, int64_t body) {
    const dc_blocks *blocks = collisions->blocks;
    const int64_t slot = body < 0 ? -1 : dc_slot_of(&blocks->job, body);
    member found = {0};
    if (body >= 0) {
        found = (member){dc_partition_index(collisions->partition, body), 0, collisions->mass[slot],
                         collisions->radius[slot]};
        for (int axis = 0; axis < 3; axis++) {
            found.x[axis] = blocks->seen_own[body].position[axis] / blocks->job.inverse_length;
            found.v[axis] = blocks->seen_own[body].velocity[axis] / blocks->job.inverse_speed;
        }
    }
    dc_team_allgather_in_place(blocks->team, &found, sizeof found);
    found.slot = slot;
    return found;
}

/* The source that a body went deepest into during its last step. */
static member find_partner(const dc_collisions *collisions, const member *body, double step) {
    const dc_blocks *blocks = collisions->blocks;
    const dc_hermite_job *job = &blocks->job;
    double least = INFINITY;
    int64_t found = 0;
    for (int64_t source = 0; source < job->sources; source++) {
        double gap[3], drift[3];
        for (int axis = 0; axis < 3; axis++) {
            gap[axis] =
                blocks->seen_own[source].position[axis] / job->inverse_length - body->x[axis];
            drift[axis] =
                blocks->seen_own[source].velocity[axis] / job->inverse_speed - body->v[axis];
        }
        const double share = sqrt(dc_least_distance2(gap, drift, step)) /
                             (body->radius + collisions->radius[source]);
        if (collisions->radius[source] >= 0 && source != body->slot && share < least) {
            least = share;
            found = source;
        }
    }
    const bool best = least == dc_team_allreduce_real(blocks->team, DC_MIN, least) && job->sources;
    const int64_t index = dc_team_allreduce_integer(blocks->team, DC_MIN,
                                                    best ? job->first_source + found : INT64_MAX);
    return listed_member(collisions, dc_source_slot(job, index));
}

/* The first body that has halted the blocks by a contact, and its partner. False if none has. */
static bool find_pair(const dc_collisions *collisions, member pair[2]) {
    dc_blocks *blocks = collisions->blocks;
    const dc_hermite_job *job = &blocks->job;
    const double *steps = dc_blocks_fetch_steps(blocks);
    int64_t body = 0;
    while (body < dc_hermite_bodies(job) && !(steps[dc_slot_of(job, body)] < 0))
        body++;
    const int64_t own =
        body < dc_hermite_bodies(job) ? dc_partition_index(collisions->partition, body) : INT64_MAX;
    const int64_t index = dc_team_allreduce_integer(blocks->team, DC_MIN, own);
    if (index == INT64_MAX)
        return false;
    const double step = dc_team_allreduce_real(
        blocks->team, DC_MAX, own == index ? -steps[dc_slot_of(job, body)] * job->tick : 0);
    if (collisions->count == 0 && step == elapsed(collisions))
        dc_team_say(
            blocks->team, DC_WARNING,
            "some bodies overlap from the start; are the radii in the unit of the positions?");
    dc_blocks_list_all(blocks);
    if (dc_agree_on_device(blocks->team, blocks->device))
        return false;
    pair[1] = listed_member(collisions, own == index ? body : -1);
    pair[0] = find_partner(collisions, &pair[1], step);
    if (pair[1].mass > pair[0].mass ||
        (pair[1].mass == pair[0].mass && pair[1].index < pair[0].index)) {
        const member heavier = pair[1];
        pair[1] = pair[0];
        pair[0] = heavier;
    }
    return true;
}

/* Of the bodies as they were last shown. It leaves their positions, and after them their
 * velocities, in the memory of the list. */
static double shown_energy(const dc_collisions *collisions) {
    dc_blocks *blocks = collisions->blocks;
    const dc_hermite_job *job = &blocks->job;
    double *x = (double *)blocks->seen_own, *v = x + 3 * job->sources,
           *potential = v + 3 * job->sources;
    dc_download(blocks->device, STREAM, x, job->shown.position, job->sources * VECTOR);
    dc_download(blocks->device, STREAM, v, job->shown.velocity, job->sources * VECTOR);
    dc_download(blocks->device, STREAM, potential, job->potential, job->sources * REAL);
    dc_device_drain(blocks->device);
    dc_exact_sum sum = {0};
    for (int64_t i = 0; i < job->sources; i++)
        if (collisions->mass[i] > 0)
            dc_sum_add(&sum,
                       collisions->mass[i] *
                           ((dc_dot(v + 3 * i, v + 3 * i) + potential[i]) / 2 +
                            dc_external_pull(&job->external, x + 3 * i, NULL, time_of(collisions))
                                .potential));
    dc_team_sum_exactly(blocks->team, &sum, 1);
    return dc_sum_value(&sum);
}

static void take_shown(const dc_collisions *collisions, member *body) {
    const dc_blocks *blocks = collisions->blocks;
    const double *x = (const double *)blocks->seen_own, *v = x + 3 * blocks->job.sources;
    for (int axis = 0; axis < 3; axis++) {
        body->x[axis] = body->slot < 0 ? 0 : x[3 * body->slot + axis];
        body->v[axis] = body->slot < 0 ? 0 : v[3 * body->slot + axis];
    }
    dc_team_allgather_in_place(blocks->team, body->x, VECTOR);
    dc_team_allgather_in_place(blocks->team, body->v, VECTOR);
}

static void remove_body(dc_collisions *collisions, const member *body) {
    dc_blocks *blocks = collisions->blocks;
    if (body->slot >= 0) {
        collisions->mass[body->slot] = 0;
        collisions->radius[body->slot] = -1;
        put(blocks, blocks->job.radius + body->slot, &(double){-1}, 1);
        put(blocks, blocks->job.state.step + body->slot, &(double){DC_ENDLESS_STEP}, 1);
    }
    dc_replica_share(&blocks->replica, body->index);
}

/* The shown bodies become the state at a new tick 0. */
static void start_from_shown(dc_collisions *collisions) {
    dc_blocks *blocks = collisions->blocks;
    const dc_hermite_state *state = &blocks->job.state;
    const int64_t slots = all_slots(collisions);
    dc_copy_on_device(blocks->device, STREAM, state->position, blocks->job.shown.position,
                      slots * VECTOR);
    dc_copy_on_device(blocks->device, STREAM, state->velocity, blocks->job.shown.velocity,
                      slots * VECTOR);
    double *const triples[] = {state->snap, state->crackle, state->residual};
    for (int i = 0; i < DC_COUNT(triples); i++)
        dc_clear(blocks->device, STREAM, triples[i], slots * VECTOR);
    dc_clear(blocks->device, STREAM, state->time, slots * REAL);
    dc_clear(blocks->device, STREAM, state->criterion, slots * DC_CRITERION_REALS * REAL);
    blocks->job.start = time_of(collisions);
    collisions->origin = elapsed(collisions);
    blocks->clock = 0;
    dc_blocks_evaluate(blocks, DC_HERMITE_START, 0);
}

/* Returns the energy that is lost. `merged` starts as the first of the pair. */
static double merge(dc_collisions *collisions, member pair[2], member *merged) {
    dc_blocks *blocks = collisions->blocks;
    dc_blocks_evaluate(blocks, DC_HERMITE_LOOK, blocks->clock);
    dc_blocks_evaluate(blocks, DC_HERMITE_SHOW, blocks->clock);
    const double before = shown_energy(collisions);
    take_shown(collisions, &pair[0]);
    take_shown(collisions, &pair[1]);
    merged->mass = pair[0].mass + pair[1].mass;
    merged->radius = cbrt(pow(pair[0].radius, 3) + pow(pair[1].radius, 3));
    for (int axis = 0; axis < 3; axis++) {
        merged->x[axis] =
            pair[0].x[axis] + pair[1].mass / merged->mass * (pair[1].x[axis] - pair[0].x[axis]);
        merged->v[axis] =
            pair[0].v[axis] + pair[1].mass / merged->mass * (pair[1].v[axis] - pair[0].v[axis]);
    }
    remove_body(collisions, &pair[1]);
    if (merged->slot >= 0) {
        collisions->mass[merged->slot] = merged->mass;
        collisions->radius[merged->slot] = merged->radius;
        put(blocks, blocks->job.shown.position + 3 * merged->slot, merged->x, 3);
        put(blocks, blocks->job.shown.velocity + 3 * merged->slot, merged->v, 3);
    }
    dc_collisions_upload(collisions);
    start_from_shown(collisions);
    return before - shown_energy(collisions);
}

static void add_row(const dc_collisions *collisions, const member pair[2], const member *left,
                    double lost) {
    dc_team *team = collisions->blocks->team;
    double relative[3];
    for (int axis = 0; axis < 3; axis++)
        relative[axis] = pair[1].v[axis] - pair[0].v[axis];
    const double values[] = {pair[0].mass, pair[1].mass, sqrt(dc_dot(relative, relative)),
                             left->x[0],   left->x[1],   left->x[2],
                             left->v[0],   left->v[1],   left->v[2],
                             left->radius, lost};
    char row[512] = "";
    dc_append(row, sizeof row, "%s", dc_say_real(time_of(collisions)).text);
    for (int i = 0; i < 2; i++)
        dc_append(
            row, sizeof row, ",%" PRIu64,
            dc_partition_id(team, collisions->partition, collisions->particles, pair[i].index));
    for (int i = 0; i < DC_COUNT(values); i++)
        dc_append(row, sizeof row, ",%s%s", dc_say_real(values[i]).text,
                  i + 1 < DC_COUNT(values) ? "" : "\n");
    if (collisions->folder && !team->rank)
        dc_run_table_append(collisions->folder, DC_COLLISIONS_TABLE, HEADER, row, &team->error);
}

static dc_status collide(dc_collisions *collisions, member pair[2]) {
    member left = pair[0];
    double lost = 0;
    if (pair[1].mass == 0)
        remove_body(collisions, &pair[1]);
    else if (collisions->rule == DC_COLLISIONS_STOP)
        collisions->stopped = 1;
    else
        lost = merge(collisions, pair, &left);
    collisions->lost_energy += lost;
    collisions->count++;
    add_row(collisions, pair, &left, lost);
    return dc_agree_on_device(collisions->blocks->team, collisions->blocks->device);
}

/* A run that was killed may have rows from after its checkpoint. */
static dc_status open_table(dc_collisions *collisions) {
    dc_team *team = collisions->blocks->team;
    if (collisions->folder && !team->rank) {
        const int64_t rows =
            dc_run_table_cut(dc_run_file(collisions->folder, DC_COLLISIONS_TABLE).text,
                             time_of(collisions), &team->error);
        if ((double)rows < collisions->count)
            dc_team_say(team, DC_WARNING, DC_COLLISIONS_TABLE " has lost %.0f of its rows",
                        collisions->count - (double)rows);
        dc_run_table_append(collisions->folder, DC_COLLISIONS_TABLE, HEADER, "", &team->error);
    }
    collisions->has_table = true;
    return dc_team_agree(team);
}

void dc_collisions_advance(dc_collisions *collisions, double until, double seconds,
                           dc_advance *advance) {
    dc_blocks *blocks = collisions->blocks;
    if ((collisions->has_table || !open_table(collisions)) && collisions->stopped == 0) {
        dc_blocks_advance(blocks, (until - collisions->origin) / blocks->job.tick, INT64_MAX,
                          seconds, advance);
        member pair[2];
        while (collisions->stopped == 0 && !dc_blocks_settle(blocks) && blocks->collapsed &&
               find_pair(collisions, pair) && !collide(collisions, pair))
            advance->arrived = false;
    }
    advance->ended = collisions->stopped != 0;
    advance->reached = elapsed(collisions);
}
