#include "base/words.h"
#include "commands/bodies.h"
#include "commands/record.h"
#include "commands/resources.h"
#include "mpi/shared_file.h"

static dc_status render(dc_job *job, dc_bodies *bodies, dc_picture *picture) {
    dc_team *team = job->team;
    const char *output = job->value[DC_OPT_OUTPUT].text;
    dc_picture_style style;
    DC_TRY(dc_picture_style_of(job, &style));
    if (!dc_has_extension(output, ".png"))
        return dc_refuse(&team->error, "%s: a picture's name must end in .png", output);
    DC_TRY(dc_job_check_output(job));
    DC_TRY(dc_bodies_open(job, bodies));
    bodies->extra_bytes = dc_picture_need(style);
    DC_TRY(dc_job_check_memory(job, dc_bodies_need, bodies));
    DC_TRY(dc_bodies_read(job, bodies));
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    double started = dc_now();
    DC_TRY(dc_picture_create(team, picture, &bodies->particles, style));
    dc_json_set_real(job->result, "width", picture->style.width);
    if (dc_job_has(job, DC_OPT_DRY_RUN))
        return DC_OK;
    dc_picture_bin(picture, &bodies->particles);
    dc_picture_merge(team, picture);
    if (!team->rank)
        dc_picture_draw(picture, &team->error);
    job->work_seconds = dc_now() - started;
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    return dc_shared_save(team, output, picture->png, picture->png_bytes);
}

static dc_status run(dc_job *job) {
    dc_bodies bodies = {0};
    dc_picture picture = {0};
    dc_status status = render(job, &bodies, &picture);
    dc_picture_free(&picture);
    dc_bodies_free(&bodies);
    return status;
}

const dc_command dc_render_command = {
    .name = "render",
    .usage = "IN -o FILE.png",
    .summary = "draw a picture of particles",
    .details = "Shows four decades of surface density on a log scale.",
    .examples = {"distcompute render run/final.hdf5 -o final.png",
                 "distcompute render galaxy.dat --types 2 --view xz --width 300 -o discs.png"},
    .inputs = 1,
    .options = DC_OPT(OUTPUT) | DC_PICTURE_OPTIONS | DC_INPUT_OPTIONS | DC_HOST_OPTIONS,
    .needs_output = true,
    .run = run,
};
