/* The order of an evaluation's stages, and the tree as a system and a force. */
#include "particles/tree/parts.h"

#include "base/passes.h"

#include <inttypes.h>

/* The domains come from this many bodies for each rank, up to a limit for all. */
enum { SAMPLES_PER_RANK = 2048, MOST_SAMPLES = 1 << 18 };

/* Bodies of unlike softening get nodes of their own below this many times the largest. */
#define CLASS_LENGTHS 8

enum { SLOW_BODIES = 20000000 };

dc_memory_need dc_tree_need(int64_t bodies, int ranks, dc_precision precision) {
    const double body = sizeof(dc_tree_body),
                 point = DC_POINT_REALS * (double)dc_real_bytes(precision);
    const double tree = 0.3 * sizeof(dc_tree_node) + point + (double)sizeof(dc_group) / 20;
    double device = 3 * body + tree + sizeof(uint64_t) + sizeof(double);
    double host = sizeof(double[4]);
    if (ranks > 1) {
        /* Domains are even in cost, not in size; and at the start most bodies change ranks. */
        device *= 1.3;
        host += 2.3 * body;
    }
    const double own = (double)dc_ceil_div(bodies, ranks), portions = 3 * body * fmin(own, 1 << 18);
    /* What a rank gets of the others' trees grows with its surface; this is at the default theta.
     */
    const double packed_lets = fmin(1800 * pow(own, 2.0 / 3), (ranks - 1) * own * tree);
    const double sent = fmax(packed_lets, (ranks > 1) * body * fmin(own, DC_TREE_SENT_BODIES));
    return (dc_memory_need){.host = (int64_t)(host * own + portions + 2 * packed_lets),
                            .device = (int64_t)(device * own + 2.5 * sent)};
}

static uint64_t id_at(dc_tree *tree, int64_t index) {
    const dc_particles *particles = tree->system.particles;
    uint64_t id = dc_range_holds(particles->own, index)
                      ? dc_particle_id(particles, index - particles->own.first)
                      : 0;
    dc_team_allgather_in_place(tree->system.team, &id, sizeof id);
    return id;
}

/* The faulty body, and the nearest of its neighbours along the curve. */
static void find_pair(dc_tree *tree, int64_t pair[2]) {
    const int64_t at = tree->seen->fault - 1;
    const dc_range near = dc_range_overlap(dc_range_grown((dc_range){at, 1}, DC_DISTRICT_BODIES),
                                           (dc_range){0, tree->system.bodies.count});
    dc_tree_body *bodies =
        dc_buffer_grow(tree->device, &tree->outbox, dc_body_bytes(near.count), 0);
    dc_download(tree->device, DC_STREAM_COMPUTE, bodies,
                (dc_tree_body *)tree->latest->memory + near.first, dc_body_bytes(near.count));
    dc_device_drain(tree->device);
    double nearest = INFINITY;
    for (int64_t i = 0; i < near.count && !tree->device->error.status; i++) {
        const dc_tree_body *own = &bodies[at - near.first], *other = &bodies[i];
        double distance2 = fmax(own->softening2, other->softening2);
        for (int axis = 0; axis < 3; axis++)
            distance2 +=
                pow((own->position[axis] - other->position[axis]) * tree->job.inverse_length, 2);
        pair[0] = dc_index_of(own);
        if (other != own && own->mass + other->mass > 0 && distance2 < nearest) {
            nearest = distance2;
            pair[1] = dc_index_of(other);
        }
    }
}

typedef struct {
    int64_t failed, interactions, cost, bodies, fault;
} outcome;

static dc_status count_up(dc_tree *tree, const dc_evaluation *evaluation) {
    dc_team *team = tree->system.team;
    const dc_tree_tally *seen = tree->seen;
    const int64_t bodies = tree->system.bodies.count;
    dc_tally_read(tree);
    outcome own = {0}, *all = tree->reports;
    if (bodies)
        own = (outcome){0, (int64_t)seen->interactions, (int64_t)seen->cost, bodies, seen->fault};
    DC_TRY(dc_gather_and_agree(team, tree->device, &own, all, sizeof own));
    int64_t interactions = 0, cost = 0, most = 0;
    int faulty = -1;
    for (int rank = 0; rank < team->size; rank++) {
        interactions += all[rank].interactions;
        cost += all[rank].cost + DC_BODY_COST * all[rank].bodies;
        most = dc_max(most, all[rank].cost + DC_BODY_COST * all[rank].bodies);
        faulty = all[rank].fault ? rank : faulty;
    }
    tree->system.interactions += (double)interactions;
    tree->evaluations++;
    tree->imbalance = cost ? (double)most * team->size / (double)cost : 1;
    if (evaluation->kind != DC_EVALUATE_ASIDE &&
        (!evaluation->resting || evaluation->due == tree->system.particles->header.total))
        dc_domains_weigh(&tree->domains, tree->imbalance);
    if (faulty < 0)
        return DC_OK;
    int64_t pair[2] = {0};
    if (team->rank == faulty)
        find_pair(tree, pair);
    dc_team_broadcast(team, faulty, pair, sizeof pair);
    const uint64_t a = id_at(tree, pair[0]), b = id_at(tree, pair[1]);
    return dc_report_close_pair(team, a, b, evaluation->step, tree->job.precision);
}

static void show(dc_tree *tree, dc_buffer *buffer, int64_t count) {
    dc_tree_body *first = buffer->memory;
    tree->latest = buffer;
    tree->system.bodies = (dc_body_view){.count = count, .stride = sizeof *first / sizeof(double)};
    if (!first)
        return;
    dc_body_view *view = &tree->system.bodies;
    view->motion = (dc_motion){first->position, first->velocity, first->acceleration};
    view->tag = &first->tag;
    view->softening2 = &first->softening2;
    view->tag_stride = view->stride;
    view->length_unit = tree->frame.length;
}

static void select_bodies(dc_system *system, const dc_evaluation *evaluation) {
    dc_tree *tree = (dc_tree *)system;
    const bool aside = evaluation->kind == DC_EVALUATE_ASIDE;
    const int64_t count = evaluation->again ? system->bodies.count : tree->count,
                  bytes = dc_body_bytes(count);
    if (aside)
        dc_copy_on_device(tree->device, DC_STREAM_COMPUTE,
                          dc_buffer_grow(tree->device, &tree->spare, bytes, 0),
                          evaluation->again ? tree->aside.memory : tree->state.memory, bytes);
    show(tree, aside ? &tree->spare : &tree->state, count);
}

/* Sends the bodies to the ranks of their domains, sorts them along the curve, and builds the tree.
 */
static dc_status reorder(void *context, dc_system *system, const dc_evaluation *evaluation) {
    dc_tree *tree = context;
    const bool aside = evaluation->kind == DC_EVALUATE_ASIDE;
    dc_buffer *moved = tree->latest, *sorted = aside ? &tree->aside : &tree->spare;
    dc_tree_job *job = &tree->built;
    int64_t with_holes = system->bodies.count, kept = with_holes;
    *job = tree->job;
    job->with_potential = evaluation->with_potential;
    job->resting = evaluation->resting;
    job->from = job->bodies = moved->memory;
    DC_TRY(dc_tree_choose_domains(tree, job, with_holes, evaluation));
    if (job->shared)
        DC_TRY(dc_tree_migrate(tree, job, moved, sorted, !aside, &with_holes, &kept));

    job->from = moved->memory;
    job->bodies = dc_buffer_grow(tree->device, sorted, dc_body_bytes(kept), 0);
    job->body_count = kept;
    dc_tree_build(tree, job, with_holes);
    if (!aside) {
        const dc_buffer before = tree->state;
        tree->state = tree->spare;
        tree->spare = before;
        tree->count = kept;
    }
    show(tree, aside ? &tree->aside : &tree->state, kept);
    return DC_OK;
}

/* After the sort, nothing needs the spare bodies. */
static void walk(dc_tree *tree, dc_tree_job *job) {
    job->walk_nodes = dc_buffer_grow(tree->device, &tree->spare,
                                     job->node_count * (int64_t)sizeof(dc_tree_node), 0);
    DC_TREE_RUN(tree, job, walk, tree->seen->groups);
}

static dc_status accelerate(void *context, dc_system *system, const dc_evaluation *evaluation) {
    dc_tree *tree = context;
    dc_tree_job *job = &tree->built;
    walk(tree, job);
    if (job->shared) {
        dc_tree_job foreign;
        DC_TRY(dc_let_exchange(tree, job, &foreign));
        walk(tree, &foreign);
    }
    DC_TREE_RUN(tree, job, faults, job->body_count);
    DC_TRY(count_up(tree, evaluation));
    tree->body_steps +=
        (double)(evaluation->resting ? evaluation->due : system->particles->header.total);
    if (tree->evaluations == 1 && system->particles->velocity && !tree->unchecked)
        dc_tree_measure_errors(tree);
    return system->team->error.status;
}

dc_force dc_tree_force(dc_tree *tree) {
    return (dc_force){tree, accelerate, reorder};
}

static dc_status synchronize(dc_system *system) {
    return dc_agree_on_device(system->team, system->device);
}

static dc_status fetch(dc_system *system, bool with_acceleration) {
    dc_tree *tree = (dc_tree *)system;
    return dc_tree_download(tree, tree->latest, tree->system.bodies.count, true, with_acceleration);
}

/* Rank 0 stands for all. Domains of another rank count have another size, and are not read. */
static void name_state(dc_system *system, dc_state *state) {
    dc_tree *tree = (dc_tree *)system;
    const int64_t reals = dc_domains_reals(system->team->size);
    if (tree->job.shared)
        dc_state_add_array(state,
                           (dc_state_array){"Domains",
                                            DC_DOUBLE,
                                            1,
                                            {1, 1, reals},
                                            {{{0, 1}, {0, 1}, {0, system->team->rank ? 0 : reals}}},
                                            tree->kept_domains,
                                            .optional = true});
}

static dc_status fetch_state(dc_system *system) {
    dc_tree *tree = (dc_tree *)system;
    dc_domains_store(&tree->domains, system->team->size, tree->kept_domains);
    return dc_tree_download(tree, &tree->state, tree->count, false, false);
}

static dc_status restore(dc_system *system) {
    dc_tree *tree = (dc_tree *)system;
    dc_team *team = system->team;
    dc_team_broadcast(team, 0, tree->kept_domains,
                      dc_domains_reals(team->size) * (int64_t)sizeof *tree->kept_domains);
    dc_domains_load(&tree->domains, team->size, tree->kept_domains);
    return dc_tree_upload(tree);
}

static const dc_system_table table = {synchronize, fetch,   name_state,
                                      fetch_state, restore, select_bodies};

static void find_classes(dc_tree *tree) {
    const dc_particles *particles = tree->system.particles;
    const int64_t count = particles->own.count;
    double least = INFINITY, largest = 0;
#pragma omp parallel for reduction(min                                                             \
                                   : least) reduction(max                                          \
                                                      : largest) if (count > DC_THREADED_ITEMS)
    for (int64_t body = 0; body < count; body++)
        if (particles->mass[body] > 0) {
            const double softening = dc_particle_softening(particles, body);
            least = softening < least ? softening : least;
            largest = softening > largest ? softening : largest;
        }
    double ends[] = {-least, largest};
    dc_team_allreduce_reals(tree->system.team, DC_MAX, ends, DC_COUNT(ends));
    tree->job.space.most_softening2 = pow(ends[1] * tree->job.inverse_length, 2);
    tree->class_length = -ends[0] < ends[1] ? CLASS_LENGTHS * ends[1] : 0;
}

static void allocate(dc_tree *tree) {
    dc_device *device = tree->device;
    const int64_t ranks = tree->system.team->size;
    tree->outbox.kind = tree->samples_seen.kind = DC_PINNED_MEMORY;
    tree->job.tally = dc_device_alloc(device, DC_DEVICE_MEMORY, sizeof(dc_tree_tally));
    tree->job.borders = dc_device_alloc(device, DC_DEVICE_MEMORY, ranks * (int64_t)sizeof(dc_key));
    tree->job.posted = dc_device_alloc(device, DC_DEVICE_MEMORY, ranks * (int64_t)sizeof(int32_t));
    tree->job.inputs = dc_device_alloc(device, DC_DEVICE_MEMORY, ranks * (int64_t)sizeof(dc_range));
    tree->blank = dc_device_alloc(device, DC_PINNED_MEMORY, sizeof(dc_tree_tally));
    tree->seen = dc_device_alloc(device, DC_PINNED_MEMORY, sizeof(dc_tree_tally));
    tree->borders = dc_device_alloc(device, DC_PINNED_MEMORY, ranks * (int64_t)sizeof(dc_key));
    tree->posted = dc_device_alloc(device, DC_PINNED_MEMORY, ranks * (int64_t)sizeof(int32_t));
    tree->tallied = dc_event_create(device, "tally downloaded");
    tree->finished = dc_event_create(device, "tree built");
    if (tree->blank)
        *tree->blank = (dc_tree_tally){.nodes = {1}};
    if (tree->job.shared)
        dc_let_create(tree);
    dc_arena *arena = &device->arena;
    tree->sent = dc_arena_alloc(arena, 2 * ranks, sizeof(int64_t), &device->error);
    tree->received = dc_arena_alloc(arena, 2 * ranks, sizeof(int64_t), &device->error);
    tree->domains.borders = dc_arena_alloc(arena, ranks, sizeof(dc_key), &device->error);
    tree->domains.bodies = dc_arena_alloc(arena, ranks, sizeof(int64_t), &device->error);
    tree->kept_domains =
        dc_arena_alloc(arena, dc_domains_reals((int)ranks), sizeof(double), &device->error);
    tree->report = dc_arena_alloc(arena, 1, dc_tree_report_bytes((int)ranks), &device->error);
    tree->reports = dc_arena_alloc(arena, ranks, dc_tree_report_bytes((int)ranks), &device->error);
    dc_particles_provide(tree->system.particles, DC_FIELD_POTENTIAL, &device->error);
}

dc_status dc_tree_create(dc_tree *tree, dc_team *team, dc_device *device, dc_particles *particles,
                         dc_precision precision, double theta) {
    const int64_t total = particles->header.total;
    *tree = (dc_tree){
        .system = {&table, team, device, particles, .slow = total > SLOW_BODIES},
        .device = device,
        .stride = dc_ceil_div(total, dc_min(MOST_SAMPLES, SAMPLES_PER_RANK * (int64_t)team->size))};
    if (dc_team_allreduce_integer(team, DC_MAX, particles->own.count) > DC_MOST_TREE_BODIES)
        return dc_refuse(&team->error,
                         "the tree takes 2^28 bodies on a rank; use %" PRId64 " ranks or more",
                         dc_ceil_div(2 * total, DC_MOST_TREE_BODIES));
    tree->sample_count = team->size > 1 ? dc_ceil_div(total, tree->stride) : 0;
    DC_TRY(dc_frame_choose(team, device->isa, particles, precision, &tree->frame));
    tree->job = (dc_tree_job){.precision = precision,
                              .theta = theta,
                              .inverse_length = 1 / tree->frame.length,
                              .acceleration_unit = tree->frame.acceleration,
                              .potential_unit = tree->frame.potential,
                              .shared = team->size > 1,
                              .spline = particles->header.kernel == DC_KERNEL_SPLINE,
                              .roots = 1,
                              .rank = team->rank,
                              .ranks = team->size};
    find_classes(tree);
    allocate(tree);
    const int64_t bytes = team->size * (int64_t)sizeof(dc_range);
    dc_range *inputs = dc_buffer_grow(device, &tree->samples_seen, bytes, 0);
    DC_TRY(dc_agree_on_device(team, device));
    dc_team_allgather(team, &particles->own, inputs, sizeof *inputs);
    dc_upload(device, DC_STREAM_COMPUTE, (dc_range *)tree->job.inputs, inputs, bytes);
    return dc_tree_upload(tree);
}
