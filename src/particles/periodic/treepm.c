#include "particles/periodic/treepm.h"

#include "io/particles/census.h"
#include "kernels/particles/kinetic.h"
#include "mpi/agree.h"
#include "particles/totals.h"

enum { FEWEST_CELLS = 16, ORDER = 6 };

/* The cutoff, in mean spacings. No sum of three squares is 28, so no pair of a lattice lies there,
 * where the force has a small jump. */
#define CUTOFF_SPACINGS sqrt(28)

/* Plummer's force differs from Newton's by 1e-3 at so many softenings. */
#define PLUMMER_REACH 40
#define SPLINE_REACH 2.8

double dc_softening_reach(dc_softening_kernel kernel, double softening) {
    return (kernel == DC_KERNEL_SPLINE ? SPLINE_REACH : PLUMMER_REACH) * softening;
}

/* About one for each body. A lattice gets a whole number for each of its planes, since the mesh's
 * errors would otherwise beat with it, and seed a wave. */
static int64_t cells_along_side(int64_t bodies) {
    const int64_t planes = dc_lattice_size(bodies);
    return planes ? planes * dc_ceil_div(FEWEST_CELLS, planes)
                  : dc_mesh_size_from(fmax(FEWEST_CELLS, cbrt((double)bodies)));
}

/* The bodies that set the mesh and the cutoff. Gas and tracers often stand beside a lattice of dark
 * matter, and the mesh must then suit that. */
static int64_t spacing_bodies(dc_team *team, const dc_particles *particles) {
    const int64_t total = particles->header.total;
    int64_t dark = 0;
    for (int64_t body = 0; particles->type && body < particles->own.count; body++)
        dark += particles->type[body] == DC_HALO;
    dark = dc_team_allreduce_integer(team, DC_SUM, dark);
    return !dc_lattice_size(total) && dc_lattice_size(dark) && 3 * dark > total ? dark : total;
}

/* `reach` is that of the largest softening. */
static dc_long_range_spec mesh_for(int64_t bodies, double side, double reach,
                                   dc_precision precision) {
    const int64_t cells = cells_along_side(bodies);
    const double cutoff =
        fmin(side / 2, fmax(CUTOFF_SPACINGS * side / cbrt((double)bodies), reach));
    return (dc_long_range_spec){.box = {side, side, side},
                                .alpha = DC_CUTOFF_WIDTHS / cutoff,
                                .precision = precision,
                                .points = bodies,
                                .magnitudes = 1,
                                .mesh = {cells, cells, cells},
                                .order = ORDER};
}

dc_memory_need dc_treepm_need(int64_t bodies, int ranks, dc_precision precision) {
    const dc_long_range_spec spec = mesh_for(bodies, 1, 0, precision);
    return dc_long_range_need(&spec, ranks);
}

dc_status dc_treepm_create(dc_treepm *treepm, dc_tree *tree, const dc_expansion *expansion) {
    dc_team *team = tree->system.team;
    const dc_particles *particles = tree->system.particles;
    const dc_particle_header *header = &particles->header;
    const double side = header->cosmology.box_size, unit = tree->job.inverse_length;
    const double mass = dc_total_mass(team, particles) / tree->frame.mass;
    const double reach = dc_softening_reach(header->kernel, dc_largest_softening(team, particles));
    *treepm =
        (dc_treepm){tree, expansion,
                    mesh_for(spacing_bodies(team, particles), side, reach, tree->job.precision),
                    .parts_seen.kind = DC_PINNED_MEMORY};
    treepm->spec.points = header->total;
    treepm->spec.magnitudes = mass > 0 ? mass : 1;
    tree->job.split = (dc_short_range){side * unit, DC_CUTOFF_WIDTHS / treepm->spec.alpha * unit,
                                       mass / pow(side * unit, 3)};
    if (expansion)
        DC_TRY(dc_shrinking_create(&treepm->shrinking, tree, expansion->start));
    return dc_long_range_create(team, tree->device, &treepm->spec, &treepm->mesh);
}

void dc_treepm_name_state(dc_treepm *treepm, dc_state *state) {
    dc_state_add_numbers(state, "ExpansionLoss", &treepm->loss, 1);
    if (isfinite(treepm->shrinking.onset))
        dc_state_add_numbers(state, "SofteningWork", treepm->shrinking.work, DC_WORK_NUMBERS);
}

void dc_treepm_free(dc_treepm *treepm) {
    dc_long_range_free(treepm->mesh);
    treepm->mesh = NULL;
}

static dc_status add_mesh(const dc_treepm *treepm, double strength) {
    const dc_tree *tree = treepm->tree;
    const dc_body_view *view = &tree->system.bodies;
    const double factor = -tree->system.particles->header.units.G * tree->frame.mass;
    const dc_mesh_points points = {
        view->count,
        {view->motion.position, view->stride, DC_DOUBLE},
        {view->count ? &tree->built.bodies->mass : NULL, view->stride, DC_DOUBLE}};
    const dc_mesh_results results = {
        .field = {view->motion.acceleration, view->stride, DC_DOUBLE},
        .field_factor = strength * factor,
        .potential = {tree->built.with_potential ? tree->built.potential : NULL, 1, DC_DOUBLE},
        .potential_factor = factor};
    return dc_long_range_add(treepm->mesh, &points, &results, NULL);
}

/* Queues the parts of the kinetic energy for the host, and returns their number. */
static int64_t ask_for_kinetic(dc_treepm *treepm) {
    dc_device *device = treepm->tree->device;
    dc_kinetic_job job = {treepm->tree->built.bodies, treepm->tree->system.bodies.count};
    const int64_t parts = dc_kinetic_parts(&job), bytes = parts * (int64_t)sizeof(double);
    job.parts = dc_buffer_grow(device, &treepm->parts, bytes, 0);
    double *seen = dc_buffer_grow(device, &treepm->parts_seen, bytes, 0);
    if (parts)
        DC_LAUNCH(device, DC_STREAM_COMPUTE, kinetic_parts, &job);
    dc_download(device, DC_STREAM_COMPUTE, seen, job.parts, bytes);
    return parts;
}

/* The integral of K da over the drift that has led here. The momenta were constant over it, and the
 * peculiar K is theirs over a². The parts must have arrived. */
static double loss_in_drift(const dc_treepm *treepm, const dc_evaluation *evaluation,
                            int64_t parts) {
    dc_exact_sum sum = {0};
    double own = 0;
    for (int64_t part = 0; part < parts; part++)
        own += ((const double *)treepm->parts_seen.memory)[part];
    dc_sum_add(&sum, own);
    dc_team_sum_exactly(treepm->tree->system.team, &sum, 1);
    const double start = treepm->expansion->start;
    return dc_sum_value(&sum) * treepm->tree->frame.mass *
           (evaluation->elapsed - evaluation->began) /
           ((start + evaluation->began) * (start + evaluation->elapsed));
}

static dc_status accelerate(void *context, dc_system *system, const dc_evaluation *evaluation) {
    dc_treepm *treepm = context;
    dc_tree *tree = treepm->tree;
    const dc_expansion *expansion = treepm->expansion;
    const double strength = expansion ? expansion->start + evaluation->elapsed
                                      : dc_stored_pull_factor(&system->particles->header);
    const bool drifted = expansion && !evaluation->again;
    const int64_t parts = drifted ? ask_for_kinetic(treepm) : 0;
    DC_TRY(add_mesh(treepm, strength));
    tree->built.acceleration_unit *= strength;
    DC_TRY(dc_tree_force(tree).accelerate(tree, system, evaluation)); /* it waits for the device */
    if (!drifted)
        return DC_OK;
    system->scale_factor = strength;
    system->expansion_loss = treepm->loss + loss_in_drift(treepm, evaluation, parts);
    if (evaluation->kind == DC_EVALUATE_STEP)
        treepm->loss = system->expansion_loss;
    return DC_OK;
}

static dc_status reorder(void *context, dc_system *system, const dc_evaluation *evaluation) {
    dc_treepm *treepm = context;
    dc_tree *tree = treepm->tree;
    if (treepm->expansion)
        DC_TRY(dc_shrinking_apply(&treepm->shrinking, evaluation,
                                  treepm->expansion->start + evaluation->elapsed));
    return dc_tree_force(tree).reorder(tree, system, evaluation);
}

dc_force dc_treepm_force(dc_treepm *treepm) {
    return (dc_force){treepm, accelerate, reorder};
}
