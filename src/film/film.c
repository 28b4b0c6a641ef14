#include "film/film.h"

#include "grids/commands/fields.h"
#include "particles/commands/bodies.h"
#include "run/record.h"
#include "run/stored_line.h"

static DC_DEFINE_OPTION(opt_frames, "Film", "frames", DC_INTEGER, "N",
                        "how many; by default one for each snapshot, or enough for 4 seconds",
                        .least = 1, .most = 1000000);
static DC_DEFINE_OPTION(opt_fps, "Film", "fps", DC_INTEGER, "N", "frames a second", "25",
                        .least = 1, .most = 240);
DC_DEFINE_OPTION(dc_opt_turn, "Film", "turn", DC_REAL, "DEGREES",
                 "that the camera goes around the z axis during the film");
DC_DEFINE_OPTION(dc_opt_tilt, "Film", "tilt", DC_REAL, "DEGREES",
                 "of the camera out of --view; by default 0, or 60 for a turn in the view xy");
DC_DEFINE_OPTION(dc_opt_zoom, "Film", "zoom", DC_POSITIVE, "FACTOR",
                 "by which the last frame is narrower than the first", "1");

enum { LEAST_SECONDS = 4 };
#define MOST_ZOOM 1e6

static dc_status check_line(dc_job *job) {
    const char *output = dc_job_text(job, &dc_opt_output);
    const double zoom = dc_job_real(job, &dc_opt_zoom);
    if (!dc_has_extension(output, ".mp4") && !dc_has_extension(output, ".mkv"))
        return dc_refuse(&job->team->error,
                         "%s: a film's name must end in .mp4, or in .mkv for a lossless one",
                         output);
    if (zoom > MOST_ZOOM || zoom < 1 / MOST_ZOOM)
        return dc_refuse(&job->team->error, "--zoom must be from %g to %g, not %g", 1 / MOST_ZOOM,
                         MOST_ZOOM, zoom);
    /* What --centre may be depends on the run. */
    if (!dc_job_has(job, &dc_opt_centre))
        DC_TRY(dc_picture_style_of(job, &(dc_picture_style){0}));
    return dc_job_has(job, &dc_opt_range) || dc_job_has(job, &dc_opt_dx)
               ? dc_job_any_grid(job, &(dc_grid){0})
               : DC_OK;
}

/* By default every snapshot stays for the same number of frames. */
static int64_t count_frames(const dc_job *job, int64_t snapshots) {
    return dc_job_has(job, &opt_frames)
               ? dc_job_integer(job, &opt_frames)
               : snapshots * dc_ceil_div(LEAST_SECONDS * dc_job_integer(job, &opt_fps), snapshots);
}

static dc_status run(dc_job *job) {
    dc_team *team = job->team;
    const char *folder = job->invocation->input[0];
    DC_TRY(check_line(job));
    DC_TRY(dc_job_check_output(job));
    dc_film film = {job,
                    .format = {.pixels = DC_RGB, .rate = (double)dc_job_integer(job, &opt_fps)}};
    DC_TRY(dc_snapshots_list(team, folder, &film.snapshots, &job->arena));
    if (!film.snapshots.count)
        return dc_refuse(&team->error,
                         "%s holds no snapshots; run nbody, heat or wave with --snapshot-every T",
                         folder);
    if (!team->rank)
        dc_ffmpeg_check(&team->error);
    DC_TRY(dc_team_agree(team));
    DC_TRY(dc_recall_options(job, folder,
                             DC_OPTIONS(DC_BODY_PICTURE_OPTIONS, DC_FIELD_PICTURE_OPTIONS,
                                        &dc_opt_view, &dc_opt_pixels)));
    film.frames = count_frames(job, film.snapshots.count);
    dc_json_set_integer(job->result, "snapshots", film.snapshots.count);
    dc_json_set_integer(job->result, "frames", film.frames);
    dc_json_set_real(job->result, "duration", (double)film.frames / film.format.rate);
    return dc_holds_particles(team, dc_snapshots_path(&film.snapshots, 0, NULL).text)
               ? dc_film_bodies(&film)
               : dc_film_field(&film);
}

const dc_command dc_film_command = {
    .name = "film",
    .usage = "RUN -o FILE.mp4",
    .summary = "make a film of a run's snapshots",
    .details = "RUN is the folder of nbody, heat or wave with --snapshot-every. All ranks draw "
               "frames, and\n"
               "ffmpeg encodes them. The camera can turn about bodies, zoom, and follow them. In a "
               "field,\n"
               "--centre is the place to zoom in on, as for --source-at.",
    .examples = {"distcompute film run -o run.mp4",
                 "mpirun -np 8 distcompute film run --frames 300 --turn 360 --zoom 3 \\\n"
                 "      --centre density -o flight.mp4"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &opt_frames, &opt_fps, &dc_opt_turn, &dc_opt_tilt,
                                  &dc_opt_zoom, &dc_opt_dx, DC_PICTURE_OPTIONS, &dc_opt_range,
                                  &dc_opt_colours, DC_HOST_OPTIONS),
    .needs_output = true,
    .check_line = check_line,
    .run = run,
};
