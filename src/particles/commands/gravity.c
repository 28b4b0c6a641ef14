#include "particles/commands/gravity.h"

#include "particles/commands/method.h"
#include "particles/commands/test_particles.h"
#include "particles/external_force.h"
#include "particles/potential_formula.h"
#include "particles/survivors.h"
#include "particles/verify.h"
#include "run/long_run.h"
#include "run/record.h"
#include "run/resources.h"

#include <inttypes.h>

DC_DEFINE_OPTION(dc_opt_gas, "Gravity", "gas", DC_CHOICE, "HOW",
                 "collisionless moves gas by gravity alone",
                 .choices = DC_CHOICES("collisionless"));

DC_DEFINE_OPTION(dc_opt_collisions, "Gravity", "collisions", DC_CHOICE, "HOW",
                 "what hermite does when bodies with a radius touch", "none",
                 DC_CHOICES("none", "merge", "stop"));

dc_status dc_gravity_check_line(dc_job *job) {
    const char *units = dc_job_text(job, &dc_opt_units);
    const double given = dc_job_real(job, &dc_opt_G);
    const double G = given > 0 ? given : units ? dc_units_named(units).G : 1;
    DC_TRY(dc_bodies_check_line(job));
    DC_TRY(dc_periodic_check_line(job));
    DC_TRY(dc_surroundings_check_line(job, G));
    return dc_gravity_check_method(job);
}

dc_status dc_gravity_open(dc_job *job, dc_gravity *gravity) {
    const bool moves = job->invocation->command->output_is_folder;
    DC_TRY(dc_periodic_open(job, &gravity->periodic, &gravity->bodies, moves));
    dc_particle_header *header = &gravity->bodies.source.header;
    gravity->checks_test_particles &= !gravity->periodic.on;
    DC_TRY(dc_surroundings_choose(job, header, &gravity->surroundings));
    if (dc_job_has(job, &dc_opt_output) || gravity->collisions)
        dc_bodies_skip_forces(&gravity->bodies, !moves);
    else
        dc_bodies_skip_extras(&gravity->bodies);
    dc_json_set_real(job->options, "G", header->units.G);
    return dc_gravity_choose_method(job, gravity);
}

dc_memory_need dc_gravity_need(const dc_gravity *gravity, bool by_tree, int64_t bodies, int ranks) {
    if (gravity->by_hermite)
        return dc_hermite_need(bodies, ranks, gravity->lean);
    dc_memory_need sum = by_tree ? dc_tree_need(bodies, ranks, gravity->precision)
                                 : dc_direct_need(bodies, ranks, gravity->precision, gravity->lean);
    if (gravity->periodic.on) {
        const dc_memory_need mesh = dc_treepm_need(bodies, ranks, gravity->precision);
        sum.host += mesh.host;
        sum.device += mesh.device;
    }
    if (gravity->eta > 0) {
        sum.host += dc_ceil_div(bodies, ranks) * DC_BLOCK_LEAPFROG_BYTES;
        /* The tree then has a copy for its outputs. */
        sum.device += by_tree ? dc_ceil_div(bodies, ranks) * (int64_t)sizeof(dc_tree_body)
                              : dc_direct_steps_need(bodies, ranks, gravity->precision).device;
    }
    return sum;
}

static dc_memory_need need(const void *problem, int ranks) {
    const dc_gravity *gravity = problem;
    const int64_t total = gravity->bodies.source.header.total;
    dc_memory_need sum = dc_gravity_need(gravity, gravity->by_tree, total, ranks);
    /* The survivors of collisions are a second copy. */
    sum.host += (gravity->collisions ? 2 : 1) * dc_bodies_need(&gravity->bodies, ranks).host;
    if (dc_gravity_doubles_steps(gravity)) {
        const dc_memory_need more =
            dc_test_particles_need(gravity, total - gravity->test_particles, ranks);
        sum.host += more.host;
        sum.device += more.device;
    }
    return dc_with_live_sample(sum, gravity->job, DC_VALUES_PER_POINT * dc_min(total, INT32_MAX));
}

static dc_status plan_memory(dc_job *job, dc_gravity *gravity) {
    gravity->lean = false;
    gravity->lean = !dc_job_has_memory(job, need, gravity);
    return dc_job_check_memory(job, need, gravity);
}

dc_status dc_gravity_read(dc_job *job, dc_gravity *gravity, int64_t gpu_bodies) {
    dc_team *team = job->team;
    gravity->job = job;
    DC_TRY(dc_job_take_device(
        job, gravity->bodies.source.header.total >= gpu_bodies ? NULL : DC_TOO_SMALL));
    DC_TRY(plan_memory(job, gravity));
    DC_TRY(dc_bodies_read(job, &gravity->bodies));
    DC_TRY(dc_periodic_settle(job, &gravity->periodic, &gravity->bodies.particles));
    DC_TRY(dc_surroundings_place(job, &gravity->surroundings, &gravity->bodies.particles));

    const dc_particles *particles = &gravity->bodies.particles;
    enum { GAS, SOURCES };
    int64_t counts[] = {[GAS] = 0, [SOURCES] = 0};
    for (int64_t body = 0; body < particles->own.count; body++) {
        counts[GAS] += particles->type[body] == DC_GAS;
        counts[SOURCES] += particles->mass[body] > 0;
    }
    dc_team_allreduce_integers(team, DC_SUM, counts, DC_COUNT(counts));
    dc_gravity_settle_method(job, gravity, counts[SOURCES]);
    gravity->test_particles = particles->header.total - counts[SOURCES];
    /* The first plan knew neither the method nor the test particles. */
    if (dc_gravity_passed_over_tree(job, gravity) || (dc_gravity_doubles_steps(gravity))) {
        gravity->bodies.source.header.total = particles->header.total;
        DC_TRY(plan_memory(job, gravity));
    }
    if (!gravity->by_tree && counts[SOURCES] > DC_MOST_SOURCES)
        return dc_refuse(&team->error,
                         "%s has %" PRId64 " bodies with mass, and direct gravity takes %" PRId64
                         " at most",
                         job->invocation->input[0], counts[SOURCES], DC_MOST_SOURCES);
    gravity->gas = counts[GAS];
    dc_job_plan(job, "sources", counts[SOURCES]);
    dc_job_plan(job, "test_particles", gravity->test_particles);
    if (!gravity->by_tree)
        dc_job_plan(job, "source_tiles",
                    dc_ceil_div(counts[SOURCES], dc_tile_size(gravity->precision)));
    return DC_OK;
}

/* Whether the header's box is only a leftover, which the bodies do not lie in. */
static bool has_stray_box(dc_team *team, const dc_particles *particles) {
    const dc_cosmology *cosmology = &particles->header.cosmology;
    if (cosmology->comoving || cosmology->box_size == 0)
        return false;
    bool outside = false;
    for (int64_t i = 0; i < 3 * particles->own.count; i++)
        outside |= fabs(particles->position[i]) > cosmology->box_size;
    return dc_team_allreduce_integer(team, DC_MAX, outside);
}

dc_status dc_gravity_admit_to_run(dc_job *job, dc_gravity *gravity) {
    dc_particle_header *header = &gravity->bodies.particles.header;
    if (gravity->gas && !dc_job_has(job, &dc_opt_gas))
        return dc_refuse(&job->team->error,
                         "%s has %" PRId64 " gas particle%s (type 0), and nbody has no pressure; "
                         "--gas collisionless moves gas by gravity alone",
                         job->invocation->input[0], gravity->gas, gravity->gas == 1 ? "" : "s");
    if (gravity->collisions)
        DC_TRY(dc_check_radii(job->team, &gravity->bodies.particles, &gravity->radii));
    if (gravity->periodic.on)
        return DC_OK;
    /* yt would show only the bodies inside it. */
    if (has_stray_box(job->team, &gravity->bodies.particles)) {
        header->cosmology.box_size = 0;
        dc_note_unread(header, "a box that does not hold the bodies");
    }
    /* Once the clock has moved, it is no scale factor. */
    dc_cosmology_isolate(&header->cosmology);
    return DC_OK;
}

static dc_status start_periodic(dc_job *job, dc_gravity *gravity) {
    dc_leapfrog *leapfrog = &gravity->leapfrog;
    dc_particles *particles = &gravity->bodies.particles;
    const dc_expansion *expansion = gravity->periodic.expands ? &gravity->periodic.expansion : NULL;
    for (int axis = 0; axis < 3; axis++)
        leapfrog->box[axis] = particles->header.cosmology.box_size;
    dc_leapfrog_add_force(leapfrog, dc_treepm_force(&gravity->treepm));
    if (expansion) {
        dc_leapfrog_expand(leapfrog, expansion);
        dc_scale_vectors(particles, particles->velocity, expansion->start * sqrt(expansion->start));
    }
    DC_TRY(dc_tree_create(&gravity->tree, job->team, &job->device, particles, gravity->precision,
                          dc_job_real(job, &dc_opt_theta)));
    return dc_treepm_create(&gravity->treepm, &gravity->tree, expansion);
}

/* The tree must be the first force, and the direct sum is quickest as the last. */
static dc_status start_leapfrog(dc_job *job, dc_gravity *gravity, double dt) {
    dc_leapfrog *leapfrog = &gravity->leapfrog;
    *leapfrog =
        dc_leapfrog_of(gravity->by_tree ? &gravity->tree.system : &gravity->direct.system, dt);
    gravity->integrator = &leapfrog->integrator;
    if (gravity->periodic.on)
        return start_periodic(job, gravity);
    if (gravity->by_tree)
        dc_leapfrog_add_force(leapfrog, dc_tree_force(&gravity->tree));
    if (gravity->surroundings.external.count)
        dc_leapfrog_add_force(leapfrog, dc_external_force(&gravity->surroundings.external));
    if (gravity->by_tree)
        return dc_tree_create(&gravity->tree, job->team, &job->device, &gravity->bodies.particles,
                              gravity->precision, dc_job_real(job, &dc_opt_theta));
    dc_leapfrog_add_force(leapfrog, dc_direct_force(&gravity->direct));
    return dc_direct_create(&gravity->direct, job->team, &job->device, &gravity->bodies.particles,
                            gravity->precision, gravity->lean);
}

dc_status dc_gravity_create(dc_job *job, dc_gravity *gravity, double dt) {
    dc_potential_upload(&gravity->surroundings.external, &job->device);
    if (gravity->eta == 0)
        return start_leapfrog(job, gravity, dt);
    if (!gravity->by_hermite) {
        DC_TRY(start_leapfrog(job, gravity, 0));
        if (!gravity->by_tree)
            DC_TRY(dc_direct_allow_steps(&gravity->direct));
        gravity->integrator = &gravity->blocks.integrator;
        return dc_block_leapfrog_create(&gravity->blocks, &gravity->leapfrog, gravity->eta);
    }
    gravity->integrator = &gravity->hermite.integrator;
    return dc_hermite_create(&gravity->hermite, job->team, &job->device, &gravity->bodies.particles,
                             &gravity->surroundings.external, gravity->eta, dt, gravity->binaries,
                             gravity->lean);
}

dc_status dc_gravity_start(dc_job *job, dc_gravity *gravity, double dt) {
    if (gravity->surroundings.external.count && !dc_job_has(job, &dc_opt_external))
        dc_team_say(job->team, DC_NOTE,
                    "the external potentials stored in %s apply: %s; --external none drops them",
                    job->invocation->input[0], gravity->surroundings.spelling);
    dc_profile_enter(&job->team->profile, DC_PHASE_START);
    DC_TRY(dc_gravity_create(job, gravity, dt));
    return gravity->collisions ? dc_hermite_allow_collisions(&gravity->hermite, gravity->collisions,
                                                             job->folder.path ? &job->folder : NULL)
                               : DC_OK;
}

void dc_gravity_report(dc_job *job, const dc_gravity *gravity, const dc_totals *totals) {
    dc_json_set_real(job->result, "mass", totals->value[DC_TOTAL_MASS]);
    dc_json_set_real(job->result, "kinetic", totals->value[DC_TOTAL_KINETIC]);
    dc_json_set_real(job->result, "potential", dc_totals_potential(totals));
    if (gravity->surroundings.external.count)
        dc_json_set_real(job->result, "external_potential", totals->value[DC_TOTAL_EXTERNAL]);
}

dc_status dc_gravity_verify(dc_job *job, const dc_gravity *gravity, double time) {
    dc_particles now = *dc_shown_bodies(gravity->integrator->system);
    now.header.time = time;
    dc_force_check check =
        dc_verify_forces(job->team, &now, &gravity->surroundings.external, gravity->precision,
                         gravity->by_tree ? dc_job_real(job, &dc_opt_theta) : 0);
    json_object_set_new(job->sections, "verify",
                        json_pack("{s:b, s:I, s:o, s:o}", "passed", check.passed, "samples",
                                  (json_int_t)check.samples, "error_median",
                                  dc_json_real(check.median), "error_max",
                                  dc_json_real(check.largest)));
    if (check.passed)
        return DC_OK;
    return dc_fail(&job->team->error,
                   "--verify failed: against %s sum, the forces' median error is "
                   "%.2g and their largest %.2g, where %.0e and %.0e are allowed%s",
                   gravity->periodic.on ? "an Ewald" : "a plain", check.median, check.largest,
                   check.median_limit, check.largest_limit,
                   gravity->precision == DC_DOUBLE
                       ? gravity->by_tree ? "; try a smaller --theta" : ""
                   : gravity->by_tree ? "; try a smaller --theta, or --precision double"
                                      : "; try --precision double");
}

void dc_gravity_free(dc_gravity *gravity) {
    dc_treepm_free(&gravity->treepm);
    dc_bodies_free(&gravity->bodies);
}
