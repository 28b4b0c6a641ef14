#include "particles/commands/gravity.h"
#include "particles/commands/physics.h"

#include <inttypes.h>

static dc_status compute(dc_job *job, dc_gravity *gravity) {
    dc_team *team = job->team;
    const char *output = dc_job_text(job, &dc_opt_output);
    if (output) {
        DC_TRY(dc_particles_check_extension(output, &team->error));
        DC_TRY(dc_job_check_output(job));
    }
    DC_TRY(dc_gravity_open(job, gravity));
    if (output)
        gravity->bodies.extra_body_bytes =
            dc_particles_write_bytes(output, &gravity->bodies.source.header);
    DC_TRY(dc_gravity_read(job, gravity, DC_GPU_FORCE_BODIES));
    if (gravity->gas)
        dc_team_say(team, DC_WARNING,
                    "%" PRId64 " gas particles count as point masses here: they feel no pressure",
                    gravity->gas);
    if (output)
        DC_TRY(
            dc_job_check_room(job, dc_particles_file_bytes(team, output, &gravity->bodies.particles,
                                                           DC_BODY_REALS + 4, false)));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    DC_TRY(dc_gravity_start(job, gravity, 0));
    dc_totals totals;
    double started = dc_now();
    DC_TRY(dc_first_forces(gravity->integrator, &gravity->surroundings.external, true, &totals));
    job->work_seconds = dc_now() - started;
    dc_gravity_report(job, gravity, &totals);
    dc_gravity_report_work(job, gravity);
    if (dc_job_has(job, &dc_opt_verify))
        DC_TRY(dc_gravity_verify(job, gravity, gravity->bodies.particles.header.time));
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    if (gravity->surroundings.external.count)
        dc_whole_potentials(&gravity->bodies.particles, &gravity->surroundings.external,
                            gravity->bodies.particles.potential);
    /* The bodies stay as they were, so the output still calls them comoving if it can. */
    dc_cosmology *cosmology = &gravity->bodies.particles.header.cosmology;
    if (output && !dc_format_holds_comoving(output, cosmology->comoving))
        dc_cosmology_isolate(cosmology);
    return output ? dc_particles_write(team, output, &gravity->bodies.particles, false) : DC_OK;
}

static dc_status check_line(dc_job *job) {
    if (dc_job_has(job, &dc_opt_output))
        DC_TRY(dc_particles_check_extension(dc_job_text(job, &dc_opt_output), &job->team->error));
    return dc_gravity_check_line(job);
}

static dc_status run(dc_job *job) {
    dc_gravity gravity = {0};
    dc_status status = compute(job, &gravity);
    dc_gravity_free(&gravity);
    return status;
}

const dc_command dc_forces_command = {
    .name = "forces",
    .usage = "IN [-o FILE]",
    .summary = "compute accelerations and potentials, once",
    .details =
        "Prints the mass and the energies. FILE gets the bodies with their Acceleration and\n"
        "Potential (per unit mass); .hdf5, .txt and .csv hold both. The softening is the\n"
        "file's, or else 0. A comoving snapshot, or any input with --box, is periodic.",
    .examples = {"distcompute forces plummer:10000 --verify",
                 "mpirun -np 8 distcompute forces galaxy.hdf5 --units gadget --softening 0.4 -o "
                 "forces.hdf5"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, DC_GRAVITY_OPTIONS, &dc_opt_isolated,
                                  DC_EXTERNAL_OPTIONS, DC_LCDM_OPTIONS, DC_PARTICLE_INPUT_OPTIONS,
                                  DC_PRECISION_COMPUTE_OPTIONS),
    .scaling = {.power = 2,
                .sizes = 1,
                .output = "forces.hdf5",
                .pinned = &dc_opt_method,
                .adapt = dc_gravity_adapt_recipe},
    .check_line = check_line,
    .run = run,
    .summarize = dc_summarize_physics,
};
