#include "particles/commands/test_particles.h"

#include "particles/step_doubling.h"
#include "run/long_run.h"
#include "run/record.h"

#include <inttypes.h>
#include <string.h>

/* The check moves the bodies with mass three times over. So with more of them than this, it covers
 * only the first part of a run. */
enum { FEW_SOURCES = 1024, PARTS = 16, LEAST_STEPS = 32 };

static bool takes_tree(const dc_gravity *gravity, int64_t sources) {
    return gravity->by_tree && sources > FEW_SOURCES;
}

dc_memory_need dc_test_particles_need(const dc_gravity *gravity, int64_t sources, int ranks) {
    const int64_t bodies = sources + DC_MOST_DOUBLED;
    const dc_memory_need one =
        dc_gravity_need(gravity, takes_tree(gravity, sources), bodies, ranks);
    return (dc_memory_need){.host = 2 * (one.host + dc_ceil_div(bodies, ranks) * DC_PARTICLE_BYTES),
                            .device = 2 * one.device};
}

/* Lists this rank's bodies with mass and its share of the sample, and returns their number. */
static int64_t choose(dc_team *team, const dc_gravity *gravity, int64_t *chosen) {
    const dc_particles *particles = &gravity->bodies.particles;
    const int64_t total = gravity->test_particles, samples = dc_min(total, DC_MOST_DOUBLED);
    int64_t index = 0, next = 0, count = 0;
    for (int64_t body = 0; body < particles->own.count; body++)
        index += particles->mass[body] == 0;
    dc_team_exscan(team, &index, 1);
    for (int64_t body = 0; body < particles->own.count; body++) {
        while (samples && dc_sample_index(total, samples, next) < index)
            next++;
        if (particles->mass[body] > 0 || dc_sample_index(total, samples, next) == index++)
            chosen[count++] = body;
    }
    return count;
}

static dc_status copy_bodies(dc_team *team, dc_particles *to, const dc_particles *from,
                             const int64_t *chosen, int64_t count) {
    dc_range own = {count, count};
    dc_team_exscan(team, &own.first, 1);
    to->header = from->header;
    to->header.total = dc_team_allreduce_integer(team, DC_SUM, count);
    to->header.extras.count = 0;
    dc_particles_alloc(to, own, &team->error);
    DC_TRY(dc_team_agree(team));
    for (int64_t i = 0; i < count; i++) {
        to->id[i] = from->id[chosen[i]];
        to->mass[i] = from->mass[chosen[i]];
        to->softening[i] = from->softening[chosen[i]];
        memcpy(to->position + 3 * i, from->position + 3 * chosen[i], sizeof(double[3]));
        memcpy(to->velocity + 3 * i, from->velocity + 3 * chosen[i], sizeof(double[3]));
    }
    return DC_OK;
}

dc_status dc_test_particles_sample(dc_team *team, dc_test_particle_check *check,
                                   const dc_gravity *gravity) {
    const dc_particles *particles = &gravity->bodies.particles;
    DC_SCOPED_ARENA(arena);
    int64_t *chosen = dc_arena_alloc(&arena, particles->own.count, sizeof *chosen, &team->error);
    dc_gravity *copies = dc_arena_alloc(&check->arena, 2, sizeof *copies, &team->error);
    if (dc_team_agree(team) || !copies)
        return team->error.status;
    check->coarse = copies;
    check->fine = copies + 1;
    check->sources = particles->header.total - gravity->test_particles;
    const int64_t count = choose(team, gravity, chosen);
    for (dc_gravity *copy = copies; copy < copies + 2; copy++) {
        copy->surroundings = gravity->surroundings;
        copy->by_tree = takes_tree(gravity, check->sources);
        copy->precision = gravity->by_tree && !copy->by_tree ? DC_DOUBLE : gravity->precision;
        copy->by_hermite = gravity->by_hermite;
        copy->lean = gravity->lean;
        copy->binaries = gravity->binaries;
        copy->eta = copy == check->fine ? gravity->eta / 4 : gravity->eta;
        DC_TRY(copy_bodies(team, &copy->bodies.particles, particles, chosen, count));
    }
    return DC_OK;
}

static dc_status measure(dc_job *job, dc_test_particle_check *check, const dc_run *run, double span,
                         dc_doubling_errors *errors) {
    const double dt = dc_job_real(job, &dc_opt_dt);
    DC_TRY(dc_gravity_create(job, check->coarse, dt));
    DC_TRY(dc_gravity_create(job, check->fine, dt / 2));
    check->coarse->tree.unchecked = check->fine->tree.unchecked = true;
    return dc_double_steps(&(dc_step_doubling){check->coarse->integrator, check->fine->integrator,
                                               &check->coarse->surroundings.external,
                                               run->timeline.dt, span, run->checkpointer.deadline,
                                               dc_gravity_order(check->coarse)},
                           errors);
}

dc_status dc_test_particles_verify(dc_job *job, dc_test_particle_check *check, const dc_run *run) {
    dc_team *team = job->team;
    const dc_timeline *timeline = &run->timeline;
    const double whole = timeline->end - timeline->start;
    const double span = check->sources <= FEW_SOURCES
                            ? whole
                            : fmin(whole, fmax(whole / PARTS, LEAST_STEPS * timeline->dt));
    json_t *section = json_object_get(job->sections, "verify");
    json_object_set_new(section, "passed", json_false());
    dc_doubling_errors errors = {0};
    const dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_VERIFY);
    measure(job, check, run, span, &errors);
    dc_profile_enter(&team->profile, outer);
    if (team->error.status) {
        const dc_error cause = team->error;
        team->error.status = DC_OK;
        return dc_fail(&team->error, "--verify failed to check the test particles: %s",
                       cause.message);
    }
    dc_json_set_integer(section, "test_particles", errors.samples);
    dc_json_set_real(section, "test_particle_error_median", errors.median);
    dc_json_set_real(section, "test_particle_error_max", errors.largest);
    dc_json_set_real(section, "test_particles_until", timeline->start + errors.span);
    if (errors.largest > DC_ENERGY_ERROR_LIMIT)
        return dc_fail(&team->error,
                       "--verify failed: the forces are right, but against finer steps the energy "
                       "of the %s with id %" PRIu64 " is off by %.3g%%, and the median "
                       "of %" PRId64 " by %.3g%%; start anew with a smaller %s",
                       check->coarse->surroundings.external.changes ? "body" : "test particle",
                       errors.worst_id, 100 * errors.largest, errors.samples, 100 * errors.median,
                       timeline->dt > 0 ? "--dt, or with --integrator hermite" : "--eta");
    if (errors.span < span)
        return dc_fail(&team->error,
                       "--verify was stopped at time %g of its check of the test particles; the "
                       "run is whole, and --resume --verify checks it anew",
                       timeline->start + errors.span);
    if (span < whole)
        dc_team_say(team, DC_NOTE,
                    "with over %d bodies with mass, --verify checks the test particles only up to "
                    "time %g",
                    FEW_SOURCES, timeline->start + span);
    json_object_set_new(section, "passed", json_true());
    return DC_OK;
}

void dc_test_particles_free(dc_test_particle_check *check) {
    if (check->coarse) {
        dc_bodies_free(&check->coarse->bodies);
        dc_bodies_free(&check->fine->bodies);
    }
    dc_arena_free(&check->arena);
}
