/* Gravity on the caller's bodies. They are first spread over the ranks as a file's would be, which
 * gives the bits of the `forces` command. */
#include "commands/gravity.h"
#include "api/arguments.h"
#include "api/workplace.h"
#include "commands/resources.h"

#include <inttypes.h>

typedef struct {
    distcompute_gravity_options options;
    dc_range held; /* by the caller */
    const double *mass, *position;
    double *acceleration, *potential;

    bool by_tree;
    dc_precision precision;
    dc_particles particles;
} evaluation;

static dc_status check(dc_team *team, const evaluation *call) {
    const distcompute_gravity_options options = call->options;
    const int64_t count = call->held.count;
    dc_check_count(team, "options.method", options.method, 0, DISTCOMPUTE_METHOD_TREE);
    dc_check_count(team, "options.precision", options.precision, 0, DISTCOMPUTE_PRECISION_DOUBLE);
    dc_check_values(team, "options.G", &options.G, 1, 1, 0);
    dc_check_values(team, "options.softening", &options.softening, 1, 1, 0);
    if (!(options.theta >= 0 && options.theta <= 1))
        dc_error_set(
            &team->error, DC_REFUSED,
            "options.theta must be above 0 and at most 1, or be left to its default, not %g",
            options.theta);
    dc_check_values(team, "mass", call->mass, count, 1, 0);
    dc_check_values(team, "position", call->position, count, 3, -INFINITY);
    if (options.softenings)
        dc_check_values(team, "options.softenings", options.softenings, count, 1, 0);
    return DC_AGREE_ON_CALL(team, DC_SAME(options.method), DC_SAME(options.precision),
                            DC_SAME(options.G), DC_SAME(options.theta), DC_SAME(options.softening));
}

static dc_memory_need need(const void *problem, int ranks) {
    const evaluation *call = problem;
    const int64_t total = call->particles.header.total;
    dc_memory_need sum =
        (call->by_tree ? dc_tree_need : dc_direct_need)(total, ranks, call->precision);
    sum.host += dc_ceil_div(total, ranks) * DC_PARTICLE_BYTES;
    return sum;
}

static dc_status take_bodies(dc_team *team, evaluation *call) {
    dc_particles *particles = &call->particles;
    const dc_range held = call->held,
                   own = dc_split(particles->header.total, team->size, team->rank);
    dc_particles_alloc(particles, own, &team->error);
    double *common = dc_arena_alloc(&particles->arena, held.count, sizeof(double), &team->error);
    DC_TRY(dc_team_agree(team));
    int64_t sources = 0;
    for (int64_t body = 0; body < held.count; body++) {
        common[body] = call->options.softening;
        sources += call->mass[body] > 0;
    }
    if (!call->by_tree && dc_team_integer(team, DC_SUM, sources) > DC_MOST_SOURCES)
        return dc_refuse(&team->error, "direct gravity takes %" PRId64 " bodies with mass at most",
                         DC_MOST_SOURCES);
    for (int64_t body = 0; body < own.count; body++)
        particles->id[body] = (uint64_t)(own.first + body);
    /* An empty array may be NULL, which takes no offset. */
    dc_team_repartition(team, sizeof(double), held.count ? call->mass : common, held,
                        particles->mass, own);
    dc_team_repartition(team, sizeof(double[3]), held.count ? call->position : common, held,
                        particles->position, own);
    dc_team_repartition(team, sizeof(double),
                        call->options.softenings ? call->options.softenings : common, held,
                        particles->softening, own);
    return DC_OK;
}

static void hand_back(dc_team *team, const evaluation *call, int components, const double *from,
                      double *to) {
    double nothing;
    dc_team_repartition(team, components * (int64_t)sizeof(double), from, call->particles.own,
                        to ? to : &nothing, to ? call->held : (dc_range){0, 0});
}

static dc_status evaluate(dc_job *job, evaluation *call) {
    dc_team *team = job->team;
    dc_particles *particles = &call->particles;
    DC_TRY(dc_job_check_memory(job, need, call));
    DC_TRY(take_bodies(team, call));
    dc_direct direct;
    dc_tree tree;
    dc_mover *mover = call->by_tree ? &tree.mover : &direct.mover;
    if (call->by_tree) {
        const double theta =
            call->options.theta > 0 ? call->options.theta : job->value[DC_OPT_THETA].real;
        DC_TRY(dc_tree_create(&tree, team, &job->device, particles, call->precision, theta, 0));
    } else {
        DC_TRY(dc_direct_create(&direct, team, &job->device, particles, call->precision, 0));
    }
    mover->forces_only = true;
    mover->table->start(mover, 0);
    DC_TRY(mover->table->settle(mover));
    DC_TRY(mover->table->fetch(mover, true));
    hand_back(team, call, 3, particles->acceleration, call->acceleration);
    hand_back(team, call, 1, particles->potential, call->potential);
    return DC_OK;
}

static void compute(distcompute_context *context, evaluation *call) {
    const distcompute_gravity_options *options = &call->options;
    dc_particle_header *header = &call->particles.header;
    call->held = dc_own_rows(&context->team, call->held.count, &header->total);
    header->units.G = options->G > 0 ? options->G : 1;
    header->has_softening = true;
    call->by_tree = options->method ? options->method == DISTCOMPUTE_METHOD_TREE
                                    : header->total > DC_MOST_AUTO_DIRECT;
    const bool single =
        options->precision ? options->precision == DISTCOMPUTE_PRECISION_SINGLE : call->by_tree;
    call->precision = single ? DC_SINGLE : DC_DOUBLE;
    dc_workplace *place =
        header->total ? dc_workplace_enter(context, header->total >= DC_GPU_FORCE_BODIES) : NULL;
    if (!place)
        return;
    evaluate(&place->job, call);
    dc_workplace_leave(place);
    dc_particles_free(&call->particles);
}

distcompute_status distcompute_gravity(distcompute_context *context,
                                       const distcompute_gravity_options *options, int64_t count,
                                       const double *mass, const double *position,
                                       double *acceleration, double *potential) {
    if (dc_call_begin(context))
        return DISTCOMPUTE_REFUSED;
    evaluation call = {.held = {0, count}, mass, position, acceleration, potential};
    dc_take_options(&context->team, &call.options, sizeof call.options, options);
    if (!check(&context->team, &call))
        compute(context, &call);
    return dc_call_end(context);
}
