/* With U = a W, the potential energy among the comoving positions, the Layzer-Irvine equation
 * becomes d(a K + U) = -K da + (∂U/∂ε) dε. The last term is summed by the midpoint rule: now and
 * then, U is found twice where the bodies stand, with the softenings at either end of a span of a.
 * The mesh knows no softening, so the tree alone does that. */
#include "particles/periodic/shrinking.h"

#include "base/passes.h"
#include "io/particles/softening_limit.h"
#include "kernels/arrays/arrays.h"
#include "mpi/agree.h"

#include <stddef.h>

/* The scale factor grows by at least this factor over each half of a span. */
#define HALF_SPAN 1.01

enum { PORTION = 1 << 18, MEMBERS = sizeof(dc_tree_body) / sizeof(double) };

/* The last members of a body, which come to the host. */
enum { MASS, SOFTENING2, TAG, SEEN, UNSEEN = MEMBERS - SEEN };
_Static_assert(offsetof(dc_tree_body, mass) == (UNSEEN + MASS) * sizeof(double) &&
                   offsetof(dc_tree_body, softening2) == (UNSEEN + SOFTENING2) * sizeof(double) &&
                   offsetof(dc_tree_body, tag) == (UNSEEN + TAG) * sizeof(double),
               "a body ends with its mass, its softening and its tag");

static bool begins_run(const dc_particles *particles, int64_t body) {
    return !body || particles->type[body] != particles->type[body - 1];
}

/* A body may lie on any rank, and knows only its index. */
static dc_status list_types(dc_shrinking *shrinking) {
    dc_team *team = shrinking->tree->system.team;
    const dc_particles *particles = shrinking->tree->system.particles;
    int64_t at = 0;
    for (int64_t body = 0; body < particles->own.count; body++)
        at += begins_run(particles, body);
    shrinking->run_count = dc_team_allreduce_integer(team, DC_SUM, at);
    dc_team_exscan(team, &at, 1);
    shrinking->runs = dc_arena_alloc(&shrinking->tree->device->arena, shrinking->run_count,
                                     sizeof(dc_type_run), &team->error);
    DC_TRY(dc_agree_on_device(team, shrinking->tree->device));
    for (int64_t body = 0; body < particles->own.count; body++)
        if (begins_run(particles, body))
            shrinking->runs[at++] =
                (dc_type_run){particles->own.first + body, particles->type[body]};
    dc_team_allgather_in_place(team, shrinking->runs,
                               shrinking->run_count * (int64_t)sizeof(dc_type_run));
    return DC_OK;
}

static int64_t type_at(const dc_shrinking *shrinking, int64_t index) {
    int64_t low = 0;
    for (int64_t high = shrinking->run_count; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(shrinking->runs[middle].first <= index ? &low : &high) = middle;
    }
    return shrinking->runs[low].type;
}

dc_status dc_shrinking_create(dc_shrinking *shrinking, dc_tree *tree, double start) {
    const dc_particle_header *header = &tree->system.particles->header;
    const double onset = fmax(start, dc_softening_onset(header));
    *shrinking = (dc_shrinking){tree, onset, .work[DC_WORK_UNTIL] = onset};
    if (isinf(onset))
        return DC_OK;
    const int64_t row = dc_min(PORTION, header->total) * (int64_t)sizeof(double);
    shrinking->seen = dc_device_alloc(tree->device, DC_PINNED_MEMORY, SEEN * row);
    shrinking->rows = dc_device_alloc(tree->device, DC_DEVICE_MEMORY, MEMBERS * row);
    return list_types(shrinking);
}

static void transpose(dc_device *device, int64_t rows, int64_t columns, const void *from,
                      void *to) {
    DC_LAUNCH(device, DC_STREAM_COMPUTE, array_transpose,
              &(dc_array_job){DC_DOUBLE, rows, columns, .a = from, .out = to});
}

/* Turns a portion of the bodies into rows, and waits until the host has the wanted one, which it
 * finds at its own place. */
static void see_rows(dc_shrinking *shrinking, dc_range portion, dc_range wanted) {
    dc_device *device = shrinking->tree->device;
    double *rows = shrinking->rows, *seen = shrinking->seen;
    transpose(device, portion.count, MEMBERS,
              (const dc_tree_body *)shrinking->tree->latest->memory + portion.first, rows);
    dc_download(device, DC_STREAM_COMPUTE, seen + wanted.first * portion.count,
                rows + (UNSEEN + wanted.first) * portion.count,
                wanted.count * portion.count * (int64_t)sizeof *seen);
    dc_device_drain(device);
}

static dc_range portion_from(const dc_shrinking *shrinking, int64_t first) {
    const dc_tree *tree = shrinking->tree;
    return (dc_range){
        first, tree->device->error.status ? 0 : dc_min(PORTION, tree->system.bodies.count - first)};
}

static void soften(dc_shrinking *shrinking, double scale_factor) {
    dc_tree *tree = shrinking->tree;
    const dc_softening_limit *limits = tree->system.particles->header.softening_limit;
    double squares[DC_TYPES];
    for (int type = 0; type < DC_TYPES; type++) {
        const double length =
            dc_limited_softening(limits[type], scale_factor) * tree->job.inverse_length;
        squares[type] = length * length;
    }
    for (dc_range portion = {0};
         (portion = portion_from(shrinking, dc_range_end(portion))).count;) {
        const int64_t count = portion.count;
        double *rows = shrinking->rows, *seen = shrinking->seen;
        see_rows(shrinking, portion, (dc_range){SOFTENING2, 2});
        if (tree->device->error.status)
            return;
#pragma omp parallel for if (count > DC_THREADED_ITEMS)
        for (int64_t i = 0; i < count; i++) {
            dc_tree_body body;
            memcpy(&body.tag, seen + TAG * count + i, sizeof body.tag);
            const int64_t type = type_at(shrinking, dc_index_of(&body));
            if (limits[type].physical > 0)
                seen[SOFTENING2 * count + i] = squares[type];
        }
        dc_upload(tree->device, DC_STREAM_COMPUTE, rows + (UNSEEN + SOFTENING2) * count,
                  seen + SOFTENING2 * count, count * (int64_t)sizeof *seen);
        transpose(tree->device, MEMBERS, count, rows,
                  (dc_tree_body *)tree->latest->memory + portion.first);
    }
}

/* Adds this rank's part of U, times `sign`, for a copy of the state with the softenings of that
 * scale factor. */
static dc_status add_energy(dc_shrinking *shrinking, const dc_evaluation *step, double scale_factor,
                            double sign, dc_exact_sum *sum) {
    dc_tree *tree = shrinking->tree;
    const dc_force force = dc_tree_force(tree);
    const dc_evaluation aside = {DC_EVALUATE_ASIDE, step->step, .with_potential = true};
    tree->system.table->select(&tree->system, &aside);
    soften(shrinking, scale_factor);
    DC_TRY(force.reorder(tree, &tree->system, &aside));
    DC_TRY(force.accelerate(tree, &tree->system, &aside));
    for (dc_range portion = {0};
         (portion = portion_from(shrinking, dc_range_end(portion))).count;) {
        double *mass = shrinking->seen, *potential = mass + portion.count;
        dc_download(tree->device, DC_STREAM_COMPUTE, potential,
                    tree->built.potential + portion.first, portion.count * (int64_t)sizeof *mass);
        see_rows(shrinking, portion, (dc_range){MASS, 1});
        for (int64_t i = 0; i < portion.count && !tree->device->error.status; i++)
            dc_sum_add(sum, sign / 2 * tree->frame.mass * mass[i] * potential[i]);
    }
    return DC_OK;
}

static dc_status book_work(dc_shrinking *shrinking, const dc_evaluation *step, double now) {
    dc_system *system = &shrinking->tree->system;
    double *work = shrinking->work;
    const double from = work[DC_WORK_UNTIL], until = now * fmax(HALF_SPAN, now / from);
    dc_exact_sum change = {0};
    DC_TRY(add_energy(shrinking, step, from, -1, &change));
    DC_TRY(add_energy(shrinking, step, until, 1, &change));
    dc_team_sum_exactly(system->team, &change, 1);
    work[DC_WORK_BOOKED] += dc_sum_value(&change);
    work[DC_WORK_SLOPE] = dc_sum_value(&change) / log(until / from);
    work[DC_WORK_UNTIL] = until;
    system->table->select(system, step);
    return DC_OK;
}

dc_status dc_shrinking_apply(dc_shrinking *shrinking, const dc_evaluation *evaluation,
                             double scale_factor) {
    dc_system *system = &shrinking->tree->system;
    const double *work = shrinking->work;
    system->softening_work = 0;
    if (!(scale_factor > shrinking->onset))
        return DC_OK;
    /* A resumed run compares its first forces with an Ewald sum over the host's bodies. */
    if (shrinking->tree->evaluations == 0)
        dc_limit_softenings(system->particles, scale_factor);
    if (evaluation->kind == DC_EVALUATE_STEP && (work[DC_WORK_UNTIL] == shrinking->onset ||
                                                 scale_factor >= HALF_SPAN * work[DC_WORK_UNTIL]))
        DC_TRY(book_work(shrinking, evaluation, scale_factor));
    if (!evaluation->again)
        soften(shrinking, scale_factor);
    system->softening_work =
        work[DC_WORK_BOOKED] + work[DC_WORK_SLOPE] * log(scale_factor / work[DC_WORK_UNTIL]);
    return DC_OK;
}
