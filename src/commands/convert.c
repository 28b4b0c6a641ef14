#include "base/words.h"
#include "commands/bodies.h"
#include "commands/resources.h"
#include "io/particles/writer.h"

#include <string.h>

static dc_status convert(dc_job *job, dc_bodies *bodies) {
    dc_team *team = job->team;
    const char *output = job->value[DC_OPT_OUTPUT].text;
    DC_TRY(dc_particles_check_extension(output, &team->error));
    DC_TRY(dc_job_check_output(job));
    DC_TRY(dc_bodies_open(job, bodies));
    if (bodies->source.plain_text && !dc_job_has(job, DC_OPT_PARTICLES) &&
        !dc_has_extension(output, ".gadget") && !dc_has_extension(output, ".tipsy"))
        return dc_refuse(&team->error,
                         "%s is text, which could be any table; add --particles if its "
                         "rows are bodies",
                         job->invocation->input[0]);
    bodies->extra_body_bytes = dc_particles_write_bytes(output);
    DC_TRY(dc_job_check_memory(job, dc_bodies_need, bodies));
    double started = dc_now();
    DC_TRY(dc_bodies_read(job, bodies));
    if (dc_job_has(job, DC_OPT_DRY_RUN))
        return DC_OK;
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    DC_TRY(dc_particles_write(team, output, &bodies->particles,
                              !strcmp(job->value[DC_OPT_PRECISION].text, "single")));
    job->work_seconds = dc_now() - started;
    return DC_OK;
}

static dc_status run(dc_job *job) {
    dc_bodies bodies = {0};
    dc_status status = convert(job, &bodies);
    dc_bodies_free(&bodies);
    return status;
}

const dc_command dc_convert_command = {
    .name = "convert",
    .usage = "IN -o FILE",
    .summary = "write particles in another format",
    .details =
        "FILE's extension picks the format: .hdf5, .gadget, .tipsy, .txt or .csv. A note names\n"
        "whatever the new file leaves out. --units, --G and --softening go into the file; no\n"
        "value is rescaled.",
    .examples = {"distcompute convert galaxy.dat --units gadget -o galaxy.hdf5",
                 "distcompute convert bodies.csv --particles -o bodies.hdf5",
                 "distcompute convert collision:100000 -o start.tipsy"},
    .inputs = 1,
    .options = DC_OPT(OUTPUT) | DC_OPT(PARTICLES) | DC_PHYSICS_OPTIONS | DC_INPUT_OPTIONS |
               DC_HOST_OPTIONS,
    .needs_output = true,
    .run = run,
};
