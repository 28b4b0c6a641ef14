#include "particles/tracers.h"

#include "particles/vectors.h"

#include <inttypes.h>
#include <math.h>

static double energy_of(const dc_tracers *tracers, int64_t body, double *parts) {
    const double *v = tracers->particles->velocity + 3 * body;
    const double kinetic = dc_dot(v, v) / 2,
                 potential = dc_external_pull(tracers->external,
                                              tracers->particles->position + 3 * body, NULL, 0)
                                 .potential;
    *parts = kinetic + fabs(potential);
    return kinetic + potential;
}

dc_status dc_tracers_create(dc_team *team, dc_tracers *tracers, dc_particles *particles,
                            const dc_external *external) {
    *tracers = (dc_tracers){
        particles, external,
        dc_arena_alloc(&particles->arena, particles->own.count + 1, sizeof(double), &team->error)};
    for (int64_t body = 0; tracers->first && body < particles->own.count; body++)
        tracers->first[body] = energy_of(tracers, body, &(double){0});
    return dc_team_agree(team);
}

void dc_tracers_measure(dc_tracers *tracers) {
    tracers->sum = (dc_exact_sum){0};
    tracers->worst = 0;
    for (int64_t body = 0; body < tracers->particles->own.count; body++) {
        double parts;
        const double change = fabs(energy_of(tracers, body, &parts) - tracers->first[body]);
        /* No error counts for more than 1, so a few lost bodies do not stop a run of many. */
        const double error =
            change == 0 ? 0 : fmin(1, change / fmax(fabs(tracers->first[body]), 0.1 * parts));
        dc_sum_add(&tracers->sum, error);
        if (error > tracers->worst) {
            tracers->worst = error;
            tracers->worst_id = tracers->particles->id[body];
        }
    }
}

dc_status dc_tracers_judge(dc_team *team, dc_tracers *tracers, double time, double tolerance,
                           const char *step_option) {
    dc_team_sum_exactly(team, &tracers->sum, 1);
    const double mean = dc_sum_over(&tracers->sum, (double)tracers->particles->header.total),
                 worst = dc_team_allreduce_real(team, DC_MAX, tracers->worst),
                 before = tracers->largest;
    uint64_t id = tracers->worst_id;
    dc_team_broadcast(team,
                      (int)dc_team_allreduce_integer(
                          team, DC_MIN, tracers->worst == worst ? team->rank : team->size),
                      &id, sizeof id);
    tracers->largest = fmax(before, worst);
    if (mean > tolerance)
        return dc_fail(&team->error,
                       "the test particles' energies were off by %.3g%% on average at time %g, "
                       "most of all that with id %" PRIu64
                       ", and --energy-tolerance allows %g%%, so the run has stopped; start anew "
                       "with a smaller %s",
                       100 * mean, time, id, 100 * tolerance, step_option);
    if (worst > DC_ENERGY_ERROR_LIMIT && before <= DC_ENERGY_ERROR_LIMIT)
        dc_team_say(team, DC_WARNING,
                    "the energy of the test particle with id %" PRIu64
                    " is off by %.3g%% at time %g; use a smaller %s",
                    id, 100 * worst, time, step_option);
    return DC_OK;
}
