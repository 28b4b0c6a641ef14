#include "particles/block_leapfrog.h"

#include "mpi/agree.h"
#include "particles/vectors.h"

#include <float.h>

/* Times the root of eta, the most that ln a may grow in a step. */
#define EXPANSION_STEP 0.35

enum { COUNT_BYTES = sizeof(int64_t[DC_LEVELS]) };

double dc_least_softening(dc_team *team, const dc_particles *particles) {
    double least[2] = {INFINITY, INFINITY}; /* without and with mass */
    for (int64_t body = 0; body < particles->own.count; body++) {
        double *kind = &least[particles->mass[body] > 0];
        *kind = fmin(*kind, particles->softening[body]);
    }
    dc_team_allreduce_reals(team, DC_MIN, least, DC_COUNT(least));
    return least[isfinite(least[1]) != 0];
}

static double least_physical(dc_team *team, const dc_particles *particles) {
    double least = INFINITY;
    for (int64_t body = 0; body < particles->own.count; body++) {
        const double limit = particles->header.softening_limit[particles->type[body]].physical;
        least = limit > 0 && limit < least && particles->mass[body] > 0 ? limit : least;
    }
    return dc_team_allreduce_real(team, DC_MIN, least);
}

/* The run's time since its start, for one on the bodies' clock; and the reverse. */
static double elapsed_at(const dc_block_leapfrog *blocks, double time) {
    const dc_expansion *expansion = blocks->leapfrog->expansion;
    return expansion ? dc_expansion_growth(expansion, time) : time;
}

static double time_at(const dc_block_leapfrog *blocks, double elapsed) {
    const dc_expansion *expansion = blocks->leapfrog->expansion;
    return expansion ? dc_expansion_time(expansion, elapsed) : elapsed;
}

/* A smooth flow has weak forces, but its steps must follow the expansion. */
static double longest_step(const dc_block_leapfrog *blocks, double elapsed) {
    const dc_expansion *expansion = blocks->leapfrog->expansion;
    return expansion ? EXPANSION_STEP * sqrt(blocks->job.eta) *
                           dc_expansion_time_scale(expansion, expansion->start + elapsed)
                     : INFINITY;
}

static double length_of(const double *vector) {
    return sqrt(dc_dot(vector, vector));
}

/* Where no body feels a force yet, the speeds set it. */
static double first_step(const dc_block_leapfrog *blocks) {
    const dc_system *system = blocks->integrator.system;
    const dc_particles *particles = system->particles;
    double times[2] = {INFINITY, INFINITY};
    for (int64_t body = 0; body < particles->own.count; body++) {
        const double softening = fmax(blocks->job.least_softening, particles->softening[body]);
        times[0] = fmin(times[0], sqrt(softening / length_of(particles->acceleration + 3 * body)));
        times[1] = fmin(times[1], softening / length_of(particles->velocity + 3 * body));
    }
    dc_team_allreduce_reals(system->team, DC_MIN, times, DC_COUNT(times));
    const double step =
        fmin(longest_step(blocks, 0), sqrt(2 * blocks->job.eta) * times[isinf(times[0]) != 0]);
    return isnormal(step) ? ldexp(1, ilogb(step)) : 1;
}

static dc_status count_levels(dc_block_leapfrog *blocks) {
    dc_system *system = blocks->integrator.system;
    dc_device *device = system->device;
    blocks->job.bodies = system->bodies;
    dc_clear(device, DC_STREAM_COMPUTE, blocks->job.counts, COUNT_BYTES);
    if (system->bodies.count)
        DC_LAUNCH(device, DC_STREAM_COMPUTE, level_count, &blocks->job);
    dc_download(device, DC_STREAM_COMPUTE, blocks->all, blocks->job.counts, COUNT_BYTES);
    DC_TRY(system->table->synchronize(system));
    dc_team_allreduce_integers(system->team, DC_SUM, blocks->all, DC_LEVELS);
    return DC_OK;
}

/* The second evaluation makes the energy that of the very positions that are written. */
static void look_ahead(dc_integrator *integrator, int64_t step, double elapsed) {
    dc_block_leapfrog *blocks = (dc_block_leapfrog *)integrator;
    dc_system *system = integrator->system;
    dc_level_job job = blocks->job;
    const double now = job.time * job.tick, later = time_at(blocks, elapsed) - now;
    dc_evaluation evaluation = {DC_EVALUATE_ASIDE, blocks->blocks, elapsed_at(blocks, now),
                                elapsed};
    if (dc_leap(blocks->leapfrog, evaluation, (dc_step_factors){.drift = later}))
        return;
    job.bodies = system->bodies;
    job.later = later / job.tick;
    if (job.bodies.count)
        DC_LAUNCH(system->device, DC_STREAM_COMPUTE, level_sync, &job);
    evaluation.again = evaluation.with_potential = true;
    dc_leap(blocks->leapfrog, evaluation, (dc_step_factors){0});
}

static void start(dc_integrator *integrator, int64_t step) {
    dc_block_leapfrog *blocks = (dc_block_leapfrog *)integrator;
    dc_system *system = integrator->system;
    blocks->blocks = step;
    if (step) {
        system->table->select(system, &(dc_evaluation){DC_EVALUATE_START});
        if (!count_levels(blocks))
            look_ahead(integrator, 0, elapsed_at(blocks, blocks->job.time * blocks->job.tick));
        return;
    }
    blocks->job.time = 0;
    blocks->leapfrog->integrator.start(&blocks->leapfrog->integrator, 0);
    if (!system->team->error.status && !count_levels(blocks) && !system->table->fetch(system, true))
        blocks->job.tick = ldexp(first_step(blocks), -DC_FIRST_LEVEL);
}

/* In ticks. The first block, at 0, only opens the steps. */
static double next_time(const dc_block_leapfrog *blocks) {
    int level = 0;
    while (level + 1 < DC_LEVELS && !blocks->all[level])
        level++;
    const double step = ldexp(1, level);
    return blocks->blocks ? (floor(blocks->job.time / step) + 1) * step : 0;
}

static dc_status take_block(dc_block_leapfrog *blocks, double time) {
    dc_system *system = blocks->integrator.system;
    dc_level_job *job = &blocks->job;
    dc_evaluation evaluation = {DC_EVALUATE_STEP, blocks->blocks + 1,
                                elapsed_at(blocks, job->time * job->tick),
                                elapsed_at(blocks, time * job->tick)};
    for (; evaluation.resting < DC_LEVELS && fmod(time, ldexp(1, evaluation.resting)) == 0;
         evaluation.resting++) {
        evaluation.due += blocks->all[evaluation.resting];
    }
    DC_TRY(dc_leap(blocks->leapfrog, evaluation,
                   (dc_step_factors){.drift = (time - job->time) * job->tick}));
    job->bodies = system->bodies;
    job->time = time;
    job->longest = longest_step(blocks, evaluation.elapsed);
    if (blocks->leapfrog->expansion)
        job->least_softening =
            fmin(job->least_softening, blocks->least_physical / system->scale_factor);
    job->aligned = evaluation.resting - 1;
    /* A shorter step would be lost in the rounding of the time. */
    job->least = time > 0 ? (int)dc_max(0, ilogb(time) - (DBL_MANT_DIG - 3)) : 0;
    if (job->bodies.count)
        DC_LAUNCH(system->device, DC_STREAM_COMPUTE, level_kick, job);
    blocks->body_steps += blocks->blocks++ ? (double)evaluation.due : 0;
    return count_levels(blocks);
}

static void advance(dc_integrator *integrator, double until, double seconds, dc_advance *advance) {
    dc_block_leapfrog *blocks = (dc_block_leapfrog *)integrator;
    const double deadline = dc_now() + seconds, end = time_at(blocks, until);
    do {
        const double time = next_time(blocks);
        advance->arrived = time * blocks->job.tick > end;
        if (advance->arrived || take_block(blocks, time))
            break;
        advance->steps++;
    } while (!dc_team_allreduce_integer(integrator->system->team, DC_MAX, dc_now() > deadline));
    advance->reached = elapsed_at(blocks, blocks->job.time * blocks->job.tick);
}

static void name_state(dc_integrator *integrator, dc_state *state) {
    dc_block_leapfrog *blocks = (dc_block_leapfrog *)integrator;
    const dc_particles *particles = integrator->system->particles;
    dc_state_add_array(state, dc_body_column("StepTags", particles, integrator->system->step_tags));
    dc_state_add_numbers(state, "Tick", &blocks->job.tick, 1);
    dc_state_add_numbers(state, "BlockTime", &blocks->job.time, 1);
    dc_state_add_numbers(state, "BodySteps", &blocks->body_steps, 1);
}

dc_status dc_block_leapfrog_create(dc_block_leapfrog *blocks, dc_leapfrog *leapfrog, double eta) {
    dc_system *system = leapfrog->integrator.system;
    dc_particles *particles = system->particles;
    *blocks = (dc_block_leapfrog){
        {system, start, look_ahead, .advance = advance, .name_state = name_state},
        leapfrog,
        {.eta = eta,
         .least_softening = dc_least_softening(system->team, particles),
         .counts = dc_device_alloc(system->device, DC_DEVICE_MEMORY, COUNT_BYTES)},
        .least_physical = leapfrog->expansion ? least_physical(system->team, particles) : INFINITY,
        .all = dc_device_alloc(system->device, DC_PINNED_MEMORY, COUNT_BYTES)};
    system->step_tags = dc_arena_alloc(&particles->arena, particles->own.count, sizeof(double),
                                       &system->team->error);
    return dc_agree_on_device(system->team, system->device);
}
