#include "base/words.h"
#include "grids/commands/fields.h"
#include "io/shared_file.h"
#include "particles/commands/bodies.h"
#include "run/record.h"
#include "run/resources.h"

static dc_status draw_bodies(dc_job *job, dc_bodies *bodies, dc_picture *picture) {
    dc_team *team = job->team;
    dc_picture_style style;
    DC_TRY(dc_picture_style_of(job, &style));
    DC_TRY(dc_bodies_open(job, bodies));
    DC_TRY(dc_job_refuse_options(job, DC_OPTIONS(DC_FIELD_PICTURE_OPTIONS), "holds particles"));
    dc_bodies_skip_extras(bodies);
    bodies->extra_bytes = dc_picture_need(style);
    bodies->extra_body_bytes = style.centring == DC_CENTRE_OF_DENSITY ? sizeof(double) : 0;
    DC_TRY(dc_job_check_memory(job, dc_bodies_need, bodies));
    DC_TRY(dc_bodies_read(job, bodies));
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    double started = dc_now();
    DC_TRY(dc_picture_create(team, picture, &bodies->particles, style));
    dc_json_set_real(job->result, "width", picture->style.width);
    const double *centre = picture->camera.centre;
    json_object_set_new(job->result, "centre", json_pack("[fff]", centre[0], centre[1], centre[2]));
    dc_job_note_no_legend(job, style.pixels, style.pixels);
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    dc_picture_bin(picture, &bodies->particles);
    dc_picture_merge(team, picture);
    if (!team->rank)
        dc_picture_draw(picture, &team->error);
    if (picture->empty)
        dc_picture_warn_of_empty(team, picture->time);
    job->work_seconds = dc_now() - started;
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    return dc_shared_save(team, dc_job_text(job, &dc_opt_output), picture->png, picture->png_bytes);
}

/* It reads only the lines of cells that pixels show, so the field may have any size. */
static dc_status draw_field(dc_job *job, dc_quantity *field, dc_field_picture *picture) {
    dc_team *team = job->team;
    dc_grid grid;
    dc_field_style style;
    DC_TRY(dc_job_open_grid(job, field, &grid));
    DC_TRY(dc_job_refuse_options(job, DC_OPTIONS(DC_BODY_PICTURE_OPTIONS, &dc_opt_units),
                                 "holds a field"));
    DC_TRY(dc_field_style_of(job, &grid, &style));
    dc_job_plan(job, "memory_per_rank",
                dc_field_picture_need(style) + 8 * grid.extent[style.across]);
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    double started = dc_now();
    DC_TRY(dc_array_prepare(team, &field->array));
    DC_TRY(dc_field_picture_create(team, picture, &grid, style));
    dc_job_note_no_legend(job, picture->width, picture->height);
    DC_TRY(dc_field_picture_read(team, picture, &field->array));
    job->work_seconds = dc_now() - started;
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    const char *output = dc_job_text(job, &dc_opt_output);
    return dc_field_picture_save(team, picture, &output, 1);
}

static dc_status check_output_name(const char *path, dc_error *error) {
    return dc_has_extension(path, ".png")
               ? DC_OK
               : dc_refuse(error, "%s: a picture's name must end in .png", path);
}

static dc_status check_line(dc_job *job) {
    DC_TRY(check_output_name(dc_job_text(job, &dc_opt_output), &job->team->error));
    if (dc_job_first_given(job, DC_OPTIONS(DC_FIELD_PICTURE_OPTIONS)))
        DC_TRY(
            dc_job_refuse_options(job, DC_OPTIONS(DC_BODY_PICTURE_OPTIONS), "counts as a field"));
    DC_TRY(dc_picture_style_of(job, &(dc_picture_style){0}));
    return dc_job_any_grid(job, &(dc_grid){0});
}

static dc_status run(dc_job *job) {
    const char *input = job->invocation->input[0], *output = dc_job_text(job, &dc_opt_output);
    DC_TRY(check_output_name(output, &job->team->error));
    DC_TRY(dc_job_check_output(job));
    if (!dc_holds_particles(job->team, input) &&
        (dc_job_first_given(job, DC_OPTIONS(DC_FIELD_PICTURE_OPTIONS)) ||
         dc_holds_array(job->team, input))) {
        dc_quantity field = {0};
        dc_field_picture picture = {0};
        draw_field(job, &field, &picture);
        dc_arena_free(&picture.arena);
        dc_array_close(job->team, &field.array);
        return job->team->error.status;
    }
    dc_bodies bodies = {0};
    dc_picture picture = {0};
    dc_status status = draw_bodies(job, &bodies, &picture);
    dc_picture_free(&picture);
    dc_bodies_free(&bodies);
    return status;
}

const dc_command dc_render_command = {
    .name = "render",
    .usage = "IN -o FILE.png",
    .summary = "draw a picture of particles or of a field",
    .details =
        "Shows four decades of the particles' surface density on a log scale; or a field, or the\n"
        "middle slice of a 3-D one. Delimited text counts as particles, unless --dx, --range or\n"
        "--colours is given.",
    .examples = {"distcompute render run/final.hdf5 -o final.png",
                 "distcompute render galaxy.dat --types 2 --view xz --width 300 -o discs.png",
                 "distcompute render a.npy --range 0,100 -o a.png"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &dc_opt_dx, DC_PICTURE_OPTIONS, &dc_opt_range,
                                  &dc_opt_colours, &dc_opt_units, DC_PARTICLE_INPUT_OPTIONS,
                                  DC_HOST_OPTIONS),
    .needs_output = true,
    .check_line = check_line,
    .run = run,
};
