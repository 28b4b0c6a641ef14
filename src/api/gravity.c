/* Gravity on the caller's bodies. They are first spread over the ranks as a file's would be, so
 * that the result has the bits of the `forces` command. If they are spread so already, nothing is
 * copied. The frame and the tiles are chosen on the host, so arrays on a card pass through it. */
#include "particles/commands/gravity.h"
#include "api/arguments.h"
#include "api/cached_device.h"
#include "api/card_arrays.h"
#include "base/passes.h"
#include "mpi/agree.h"
#include "particles/auto_method.h"

#include <inttypes.h>

typedef struct {
    distcompute_gravity_options options;
    dc_range held; /* by the caller */
    const double *mass, *position;
    double *acceleration, *potential;

    int64_t staged_bytes; /* the most of any rank, for arrays on its card */
    bool by_tree, lean;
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
    dc_check_array(team, "mass", call->mass, count, 1);
    dc_check_array(team, "position", call->position, count, 3);
    return DC_AGREE_ON_CALL(team, DC_SAME(options.method), DC_SAME(options.precision),
                            DC_SAME(options.G), DC_SAME(options.theta), DC_SAME(options.softening));
}

static dc_status check_bodies(dc_team *team, const evaluation *call) {
    const int64_t count = call->held.count;
    dc_check_values(team, "mass", call->mass, count, 1, 0);
    dc_check_values(team, "position", call->position, count, 3, -INFINITY);
    if (call->options.softenings)
        dc_check_values(team, "options.softenings", call->options.softenings, count, 1, 0);
    return dc_team_agree(team);
}

static dc_memory_need need(const void *problem, int ranks) {
    const evaluation *call = problem;
    const int64_t total = call->particles.header.total;
    dc_memory_need sum = call->by_tree ? dc_tree_need(total, ranks, call->precision)
                                       : dc_direct_need(total, ranks, call->precision, call->lean);
    sum.host += dc_ceil_div(total, ranks) * DC_PARTICLE_BYTES + call->staged_bytes;
    return sum;
}

static dc_status choose_method(dc_team *team, evaluation *call) {
    const distcompute_gravity_options *options = &call->options;
    const int64_t total = call->particles.header.total;
    int64_t sources = total; /* with few bodies, the choice does not depend on this */
    if (dc_auto_takes_tree(total, total) && options->method != DISTCOMPUTE_METHOD_TREE) {
        sources = 0;
        for (int64_t body = 0; body < call->held.count; body++)
            sources += call->mass[body] > 0;
        sources = dc_team_allreduce_integer(team, DC_SUM, sources);
    }
    call->by_tree = options->method ? options->method == DISTCOMPUTE_METHOD_TREE
                                    : dc_auto_takes_tree(sources, total);
    const bool single =
        options->precision ? options->precision == DISTCOMPUTE_PRECISION_SINGLE : call->by_tree;
    call->precision = single ? DC_SINGLE : DC_DOUBLE;
    if (!call->by_tree && sources > DC_MOST_SOURCES)
        return dc_refuse(&team->error, "direct gravity takes %" PRId64 " bodies with mass at most",
                         DC_MOST_SOURCES);
    return DC_OK;
}

/* Replaces the caller's values by this rank's even share of all. */
static void repartition(dc_team *team, evaluation *call, int components, double **values) {
    dc_particles *particles = &call->particles;
    const int64_t bytes = components * (int64_t)sizeof(double);
    double *share = dc_arena_alloc(&particles->arena, particles->own.count, bytes, &team->error);
    if (!dc_team_agree(team))
        dc_team_repartition(team, bytes, *values, call->held, share, particles->own);
    *values = share;
}

/* The masses are needed until the end, so an output that overlaps them cannot be written in
 * place. */
static double *unless_aliasing_masses(const evaluation *call, int components, double *output) {
    const int64_t count = call->held.count;
    return dc_buffers_overlap(call->mass, count, output, components * count) ? NULL : output;
}

/* If one rank has a softening for each body, all ranks need them. */
static dc_status take_softenings(dc_team *team, evaluation *call) {
    dc_particles *particles = &call->particles;
    particles->common_softening = call->options.softening;
    particles->softening = (double *)call->options.softenings;
    if (!dc_team_allreduce_integer(team, DC_MAX, particles->softening != NULL))
        return DC_OK;
    if (!particles->softening) {
        particles->softening =
            dc_arena_alloc(&particles->arena, call->held.count, sizeof(double), &team->error);
        for (int64_t body = 0; particles->softening && body < call->held.count; body++)
            particles->softening[body] = call->options.softening;
    }
    return dc_team_agree(team);
}

static dc_status take_bodies(dc_team *team, evaluation *call) {
    static double none; /* an empty array may be NULL, on which pointer arithmetic is undefined */
    dc_particles *particles = &call->particles;
    const int64_t count = call->held.count;
    DC_TRY(take_softenings(team, call));
    /* Nothing writes to these. */
    particles->mass = count ? (double *)call->mass : &none;
    particles->position = count ? (double *)call->position : &none;
    particles->own = dc_split(particles->header.total, team->size, team->rank);
    if (dc_team_allreduce_integer(team, DC_MIN, particles->own.count == count)) {
        particles->acceleration = unless_aliasing_masses(call, 3, call->acceleration);
        particles->potential = unless_aliasing_masses(call, 1, call->potential);
        return DC_OK;
    }
    repartition(team, call, 1, &particles->mass);
    repartition(team, call, 3, &particles->position);
    if (particles->softening)
        repartition(team, call, 1, &particles->softening);
    return team->error.status;
}

/* A rank whose output was written in place sends and receives nothing. */
static void return_output(dc_team *team, const evaluation *call, int components, const double *from,
                          double *to) {
    double nothing;
    const bool wanted = to && to != from;
    dc_team_repartition(team, components * (int64_t)sizeof(double), from, call->particles.own,
                        wanted ? to : &nothing, wanted ? call->held : (dc_range){0, 0});
}

static dc_status evaluate(dc_cached_device *cached, evaluation *call) {
    dc_job *job = &cached->job;
    dc_team *team = job->team;
    dc_particles *particles = &call->particles;
    DC_TRY(choose_method(team, call));
    call->lean = !dc_cached_device_has_memory(cached, need, call);
    if (call->lean)
        DC_TRY(dc_job_check_memory(job, need, call));
    DC_TRY(take_bodies(team, call));
    dc_direct direct;
    dc_tree tree;
    dc_system *system = call->by_tree ? &tree.system : &direct.system;
    if (call->by_tree) {
        const double theta =
            call->options.theta > 0 ? call->options.theta : dc_option_default(&dc_opt_theta).real;
        DC_TRY(dc_tree_create(&tree, team, &job->device, particles, call->precision, theta));
    } else {
        DC_TRY(
            dc_direct_create(&direct, team, &job->device, particles, call->precision, call->lean));
    }
    dc_leapfrog leapfrog = dc_leapfrog_of(system, 0);
    dc_leapfrog_add_force(&leapfrog,
                          call->by_tree ? dc_tree_force(&tree) : dc_direct_force(&direct));
    leapfrog.integrator.start(&leapfrog.integrator, 0);
    if (!call->by_tree && dc_job_on_gpu(job)) { /* use the time in which the host only waits */
        dc_map_pages(call->acceleration, call->held.count * (int64_t)sizeof(double[3]));
        dc_map_pages(call->potential, call->held.count * (int64_t)sizeof(double));
    }
    DC_TRY(system->table->synchronize(system));
    DC_TRY(system->table->fetch(system, true));
    return_output(team, call, 3, particles->acceleration, call->acceleration);
    return_output(team, call, 1, particles->potential, call->potential);
    return DC_OK;
}

enum { MASS, POSITION, SOFTENINGS, ACCELERATION, POTENTIAL, ARRAYS };

static int64_t bytes_of(const dc_caller_array *array) {
    return array->count * (int64_t)sizeof(double);
}

/* Puts pinned memory in the place of each array on the card, with the inputs' values. */
static dc_status stage(dc_job *job, evaluation *call, const dc_caller_array *arrays) {
    const double *staged[ARRAYS];
    for (int i = 0; i < ARRAYS; i++) {
        const int64_t bytes = arrays[i].on_card ? bytes_of(&arrays[i]) : 0;
        void *pinned = bytes ? dc_device_alloc(&job->device, DC_PINNED_MEMORY, bytes) : NULL;
        dc_download(&job->device, DC_STREAM_COMPUTE, pinned, arrays[i].values,
                    i < ACCELERATION ? bytes : 0);
        staged[i] = bytes ? pinned : arrays[i].values;
        call->staged_bytes += bytes;
    }
    call->mass = staged[MASS];
    call->position = staged[POSITION];
    call->options.softenings = staged[SOFTENINGS];
    call->acceleration = (double *)staged[ACCELERATION];
    call->potential = (double *)staged[POTENTIAL];
    call->staged_bytes = dc_team_allreduce_integer(job->team, DC_MAX, call->staged_bytes);
    return dc_agree_on_device(job->team, &job->device);
}

static void unstage(dc_device *device, const dc_caller_array *array, const double *staged) {
    if (array->on_card)
        dc_upload(device, DC_STREAM_COMPUTE, (void *)array->values, staged, bytes_of(array));
}

static void compute(distcompute_context *context, evaluation *call) {
    dc_team *team = &context->team;
    const distcompute_gravity_options *options = &call->options;
    const int64_t count = call->held.count;
    dc_particle_header *header = &call->particles.header;
    call->held = dc_own_rows(team, count, &header->total);
    header->units.G = options->G > 0 ? options->G : 1;
    header->has_softening = true;
    dc_caller_array arrays[ARRAYS] = {
        [MASS] = {"mass", call->mass, count},
        [POSITION] = {"position", call->position, 3 * count},
        [SOFTENINGS] = {"options.softenings", options->softenings, count},
        [ACCELERATION] = {"acceleration", call->acceleration, 3 * count},
        [POTENTIAL] = {"potential", call->potential, count}};
    dc_cached_device *cached = header->total ? dc_find_card_arrays(context, arrays, ARRAYS) : NULL;
    if (cached)
        stage(&cached->job, call, arrays);
    if (!team->error.status && !check_bodies(team, call) && !cached && header->total)
        cached = dc_cached_device_acquire(context, header->total >= DC_GPU_FORCE_BODIES);
    if (!cached)
        return;
    if (!team->error.status && !evaluate(cached, call)) {
        unstage(&cached->job.device, &arrays[ACCELERATION], call->acceleration);
        unstage(&cached->job.device, &arrays[POTENTIAL], call->potential);
    }
    dc_cached_device_release(cached);
    dc_particles_free(&call->particles);
}

distcompute_status distcompute_gravity(distcompute_context *context,
                                       const distcompute_gravity_options *options, int64_t count,
                                       const double *mass, const double *position,
                                       double *acceleration, double *potential) {
    if (dc_call_begin(context))
        return DISTCOMPUTE_REFUSED;
    evaluation call = {.held = {0, count}, mass, position, acceleration, potential};
    dc_take_options(&context->team, &call.options, sizeof call.options, sizeof call.options,
                    options);
    if (!check(&context->team, &call))
        compute(context, &call);
    return dc_call_end(context);
}
