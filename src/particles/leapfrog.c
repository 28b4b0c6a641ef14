#include "particles/leapfrog.h"

#include <assert.h>
#include <string.h>

static void drift(dc_leapfrog *leapfrog, const dc_evaluation *evaluation, dc_step_factors factors) {
    dc_system *system = leapfrog->integrator.system;
    system->table->select(system, evaluation);
    dc_drift_job job = {system->bodies, factors.opening_kick, factors.drift};
    memcpy(job.box, leapfrog->box, sizeof job.box);
    if (system->table->drift)
        system->table->drift(system, evaluation, &job);
    else if (job.bodies.count)
        DC_LAUNCH(system->device, DC_STREAM_COMPUTE, leapfrog_drift, &job);
}

dc_status dc_leap(dc_leapfrog *leapfrog, dc_evaluation evaluation, dc_step_factors factors) {
    dc_system *system = leapfrog->integrator.system;
    const dc_force *forces = leapfrog->forces, *end = forces + leapfrog->force_count;
    DC_TRY(system->team->error.status);
    drift(leapfrog, &evaluation, factors);
    for (const dc_force *force = forces; force < end; force++)
        if (force->reorder)
            DC_TRY(force->reorder(force->context, system, &evaluation));
    for (const dc_force *force = forces; force < end; force++) {
        if (force + 1 == end && force->accelerate_and_kick)
            return force->accelerate_and_kick(force->context, system, &evaluation,
                                              factors.closing_kick);
        DC_TRY(force->accelerate(force->context, system, &evaluation));
    }
    if (factors.closing_kick > 0 && system->bodies.count)
        DC_LAUNCH(system->device, DC_STREAM_COMPUTE, leapfrog_kick,
                  &(dc_kick_job){system->bodies, factors.closing_kick});
    return DC_OK;
}

static void leap(dc_leapfrog *leapfrog, dc_evaluation evaluation, double dt) {
    dc_leap(leapfrog, evaluation,
            leapfrog->factors(leapfrog->factors_context, evaluation.began, dt));
}

static void start(dc_integrator *integrator, int64_t step) {
    dc_leapfrog *leapfrog = (dc_leapfrog *)integrator;
    const double now = (double)step * leapfrog->dt;
    leap(leapfrog, (dc_evaluation){DC_EVALUATE_START, step, now, now, true}, 0);
}

static void look_ahead(dc_integrator *integrator, int64_t step, double offset) {
    dc_leapfrog *leapfrog = (dc_leapfrog *)integrator;
    const double now = (double)step * leapfrog->dt;
    leap(leapfrog, (dc_evaluation){DC_EVALUATE_ASIDE, step + 1, now, now + offset, true}, offset);
}

static void take_step(dc_integrator *integrator, int64_t step, bool with_potential) {
    dc_leapfrog *leapfrog = (dc_leapfrog *)integrator;
    const double dt = leapfrog->dt;
    leap(leapfrog,
         (dc_evaluation){DC_EVALUATE_STEP, step, (double)(step - 1) * dt, (double)step * dt,
                         with_potential},
         dt);
}

static dc_step_factors newtonian_factors(const void *context, double began, double dt) {
    return (dc_step_factors){0.5 * dt, dt, 0.5 * dt};
}

dc_leapfrog dc_leapfrog_of(dc_system *system, double dt) {
    return (dc_leapfrog){{system, start, look_ahead, take_step}, dt, .factors = newtonian_factors};
}

static dc_step_factors expanding_factors(const void *expansion, double began, double dt) {
    return newtonian_factors(
        NULL, 0, dc_expansion_time(expansion, began + dt) - dc_expansion_time(expansion, began));
}

void dc_leapfrog_expand(dc_leapfrog *leapfrog, const dc_expansion *expansion) {
    leapfrog->factors = expanding_factors;
    leapfrog->factors_context = leapfrog->expansion = expansion;
}

void dc_leapfrog_add_force(dc_leapfrog *leapfrog, dc_force force) {
    assert(leapfrog->force_count < DC_MOST_FORCES);
    leapfrog->forces[leapfrog->force_count++] = force;
}
