/* With U = a W, the potential energy among the comoving positions, the Layzer-Irvine equation
 * becomes d(a K + U) = -K da + (∂U/∂ε) dε. The last term is summed by the midpoint rule: now and
 * then, U is found twice where the bodies stand, with the softenings at either end of a span of a.
 * The mesh knows no softening, so the tree alone does that. */
#include "particles/periodic/shrinking.h"

#include "device/staging.h"
#include "io/particles/softening_limit.h"
#include "mpi/agree.h"

/* The scale factor grows by at least this factor over each half of a span. */
#define HALF_SPAN 1.01

enum { PORTION = 1 << 18 };
_Static_assert((int)DC_TYPES <= DC_MOST_SOFTENED_TYPES, "the kernel has room for each type");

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
    const int64_t count = dc_team_allreduce_integer(team, DC_SUM, at),
                  bytes = count * (int64_t)sizeof(dc_type_run);
    dc_team_exscan(team, &at, 1);
    DC_SCOPED_ARENA(arena);
    dc_type_run *runs = dc_arena_alloc(&arena, count, sizeof *runs, &team->error);
    DC_TRY(dc_team_agree(team));
    for (int64_t body = 0; body < particles->own.count; body++)
        if (begins_run(particles, body))
            runs[at++] = (dc_type_run){particles->own.first + body, particles->type[body]};
    dc_team_allgather_in_place(team, runs, bytes);
    shrinking->job.runs = dc_copy_to_card(shrinking->tree->device, runs, bytes);
    shrinking->job.run_count = count;
    return dc_agree_on_device(team, shrinking->tree->device);
}

dc_status dc_shrinking_create(dc_shrinking *shrinking, dc_tree *tree, double start) {
    const dc_particle_header *header = &tree->system.particles->header;
    const double onset = fmax(start, dc_softening_onset(header));
    *shrinking = (dc_shrinking){tree, onset, .work[DC_WORK_UNTIL] = onset};
    if (isinf(onset))
        return DC_OK;
    shrinking->energies = dc_device_alloc(tree->device, DC_PINNED_MEMORY,
                                          dc_min(PORTION, header->total) * (int64_t)sizeof(double));
    return list_types(shrinking);
}

/* For the bodies as they lie now. */
static dc_shrinking_job job_of(const dc_shrinking *shrinking) {
    const dc_tree *tree = shrinking->tree;
    dc_shrinking_job job = shrinking->job;
    job.bodies = tree->latest->memory;
    job.count = tree->system.bodies.count;
    job.potential = tree->built.potential;
    return job;
}

static void soften(dc_shrinking *shrinking, double scale_factor) {
    dc_tree *tree = shrinking->tree;
    const dc_softening_limit *limits = tree->system.particles->header.softening_limit;
    dc_shrinking_job job = job_of(shrinking);
    for (int type = 0; type < DC_TYPES; type++) {
        const double length =
            dc_limited_softening(limits[type], scale_factor) * tree->job.inverse_length;
        job.softening2[type] = limits[type].physical > 0 ? length * length : -1;
    }
    DC_LAUNCH(tree->device, DC_STREAM_COMPUTE, shrinking_soften, &job);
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
    const dc_shrinking_job job = job_of(shrinking);
    DC_LAUNCH(tree->device, DC_STREAM_COMPUTE, shrinking_weigh, &job);
    for (int64_t first = 0; first < job.count && !tree->device->error.status; first += PORTION) {
        const int64_t count = dc_min(PORTION, job.count - first);
        dc_download(tree->device, DC_STREAM_COMPUTE, shrinking->energies, job.potential + first,
                    count * (int64_t)sizeof(double));
        dc_device_drain(tree->device);
        for (int64_t i = 0; i < count && !tree->device->error.status; i++)
            dc_sum_add(sum, sign / 2 * tree->frame.mass * shrinking->energies[i]);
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
