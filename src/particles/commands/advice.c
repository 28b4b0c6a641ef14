#include "particles/commands/advice.h"

#include "particles/commands/stepping.h"
#include "run/long_run.h"
#include "run/record.h"

#include <math.h>

/* The softening shrinks slowly with N, as suits a smooth system, and a step crosses a fraction of
 * it. */
dc_status dc_refuse_with_advice(dc_job *job, const dc_gravity *gravity) {
    const dc_particles *particles = &gravity->bodies.particles;
    dc_team *team = job->team;
    dc_sample sample;
    dc_sample_take(team, &sample, particles->header.total, particles->own, particles->position);
    double centre[3], mass = 0, least = INFINITY;
    dc_sample_median(&sample, centre);
    for (int64_t body = 0; body < particles->own.count; body++) {
        mass += particles->mass[body];
        least = fmin(least, particles->softening[body]);
    }
    mass = dc_team_allreduce_real(team, DC_SUM, mass);
    least = dc_team_allreduce_real(team, DC_MIN, least);
    double radius = dc_sample_radius(&sample, centre, 0.5);
    double softening = particles->header.total < 100
                           ? 0
                           : 0.5 * radius * pow((double)particles->header.total, -1.0 / 3);
    double length = least > 0 ? least : softening > 0 ? softening : radius / 100;
    double dt = 0.2 * length / sqrt(particles->header.units.G * mass / radius);
    dt = fmin(isnormal(dt) ? dt : INFINITY,
              dc_step_for_orbits(team, particles, &gravity->surroundings.external));
    const char *input = job->invocation->input[0];
    if (particles->header.has_softening)
        return dc_refuse(
            &team->error,
            "the leapfrog chooses its steps by the softening, and some bodies of %s have none; "
            "use --integrator hermite, or a fixed step, for which a first guess is --dt %.1g",
            input, isnormal(dt) ? dt : 1);
    char step[32] = "";
    if (softening == 0 && !dc_job_has(job, &dc_opt_dt))
        dc_append(step, sizeof step, " --dt %.1g", isnormal(dt) ? dt : 1);
    return dc_refuse(&team->error,
                     "leapfrog needs --softening (0 is allowed with --dt), or else use "
                     "--integrator hermite; for %s, a first guess is%s --softening %.1g",
                     input, step, softening);
}

/* For a run that has strayed by `error` within that share of its length. It goes into the record.
 */
static double advise_step(dc_job *job, const dc_gravity *gravity, const dc_outputs *outputs,
                          const dc_step_advice *advice, double share) {
    const double error = dc_energy_rescaled(&outputs->initial, outputs->energy_error_max);
    const bool blocks = gravity->eta > 0;
    const double step =
        blocks ? fmax(DC_LEAST_ETA,
                      dc_advised_eta(gravity->eta, error, share, dc_gravity_order(gravity)))
               : dc_advised_dt(advice, &outputs->initial, outputs->external, outputs->dt, error);
    dc_json_set_real(job->result, blocks ? "advised_eta" : "advised_dt", step);
    return step;
}

dc_status dc_verify_run(dc_job *job, const dc_gravity *gravity, const dc_outputs *outputs,
                        const dc_step_advice *advice) {
    DC_TRY(dc_gravity_verify(job, gravity, outputs->time));
    const double error = dc_energy_rescaled(&outputs->initial, outputs->energy_error_max);
    if (error <= DC_ENERGY_ERROR_LIMIT)
        return DC_OK;
    json_object_set_new(json_object_get(job->sections, "verify"), "passed", json_false());
    return dc_fail(&job->team->error,
                   "--verify failed: the forces are right, but the energy strayed by "
                   "%.3g%%%s; start anew with %s %g",
                   100 * error, dc_outputs_scale_name(outputs), dc_step_option(gravity->integrator),
                   advise_step(job, gravity, outputs, advice, 1));
}

dc_status dc_fail_for_energy(dc_job *job, const dc_gravity *gravity, const dc_evolution *evolution,
                             const dc_step_advice *advice) {
    const dc_outputs *outputs = &evolution->outputs;
    const dc_timeline *timeline = &evolution->run.timeline;
    const double step =
        advise_step(job, gravity, outputs, advice,
                    (outputs->worst_time - timeline->start) / (timeline->end - timeline->start));
    if (evolution->keep_acceleration)
        json_object_set_new(job->sections, "verify", json_pack("{s:b}", "passed", false));
    const char *more = "";
    if (gravity->eta == 0 && advice->least_softening == 0 && advice->sources > 1)
        more = ". Without a softening, a close encounter can defeat any fixed step; --integrator "
               "hermite follows it";
    else if (gravity->by_tree && gravity->tree.errors.median > DC_ENERGY_ERROR_LIMIT / 2)
        more = ", and a smaller --theta";
    return dc_fail(&job->team->error,
                   "the energy was off by %.4g%%%s at time %g, and --energy-tolerance allows %g%%, "
                   "so the run has stopped%s; start anew with %s %g%s",
                   100 * outputs->worst_error, dc_outputs_scale_name(outputs), outputs->worst_time,
                   100 * outputs->tolerance,
                   outputs->folder ? ", with its outputs and its checkpoint kept" : "",
                   dc_step_option(gravity->integrator), step, more);
}

void dc_report_energy(dc_job *job, const dc_outputs *outputs) {
    if (outputs->external->changes)
        return;
    if (outputs->tracers.first)
        dc_json_set_real(job->result, "test_particle_error_max", outputs->tracers.largest);
    const bool internal = dc_outputs_hide_errors(outputs), ended = !dc_outputs_strayed(outputs);
    const double factor = dc_totals_internal_factor(&outputs->initial);
    if (ended)
        dc_json_set_real(job->result, "energy_error", outputs->energy_error);
    dc_json_set_real(job->result, "energy_error_max", outputs->energy_error_max);
    if (internal && ended)
        dc_json_set_real(job->result, "energy_error_internal", factor * outputs->energy_error);
    if (internal)
        dc_json_set_real(job->result, "energy_error_internal_max",
                         factor * outputs->energy_error_max);
}
