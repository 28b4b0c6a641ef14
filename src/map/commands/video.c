#include "map/commands/video.h"

#include "io/unpack.h"
#include "io/video/container.h"
#include "run/record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

DC_DEFINE_OPTION(dc_opt_video_colour, "Video", "colour", DC_FLAG, NULL,
                 "read videos with a last axis of red, green and blue, and not as grey");
DC_DEFINE_OPTION(dc_opt_video_frames, "Video", "first-frames", DC_INTEGER, "N",
                 "read only so many frames of each video", .least = 1, .most = DC_MOST_VALUES);
DC_DEFINE_OPTION(dc_opt_video_rate, "Video", "fps", DC_POSITIVE, "RATE",
                 "frames a second of the output; by default the input's, or else 30");

#define DEFAULT_RATE 30.0
#define LEAST_RATE 0.01
#define MOST_RATE 1000.0

/* H.264 holds no larger frames. */
enum { MOST_SIDE = 16384 };

/* The length that the choices of a device and of the compiler assume, where it is not known. */
enum { USUAL_FRAMES = 1000 };

static bool writes_stream(const dc_job *job) {
    const char *path = dc_job_text(job, &dc_opt_output);
    return path && !strcmp(path, DC_STANDARD_OUTPUT);
}

bool dc_writes_video(const dc_job *job) {
    const char *path = dc_job_text(job, &dc_opt_output);
    return writes_stream(job) ||
           (path && (dc_has_extension(path, ".mp4") || dc_has_extension(path, ".mkv")));
}

dc_status dc_mapping_check_line(dc_job *job) {
    dc_error *error = &job->team->error;
    const char *path = dc_job_text(job, &dc_opt_output);
    const bool has_rate = dc_job_has(job, &dc_opt_video_rate);
    const double rate = has_rate ? dc_job_real(job, &dc_opt_video_rate) : DEFAULT_RATE;
    if (!dc_writes_video(job)) {
        if (path && dc_is_named_as_video(path))
            return dc_refuse(error, "%s: a video is written as .mp4, or without loss as .mkv",
                             path);
        if (has_rate)
            return dc_refuse(error, "--fps is for a video as the output; add -o FILE.mp4");
        return dc_arrays_check_line(job);
    }
    if (rate < LEAST_RATE || rate > MOST_RATE)
        return dc_refuse(error, "--fps must be from %g to %g", LEAST_RATE, MOST_RATE);
    if (!writes_stream(job))
        return DC_OK;
    if (!job->result || job->team->fixed_placement)
        return dc_refuse(error, "a job that runs later has no standard output; name a file in -o");
    const dc_option *prints = dc_job_first_given(job, DC_OPTIONS(&dc_opt_json, &dc_opt_profile));
    if (prints)
        return dc_refuse(error, "--%s would print into the video of -o -; use --record FILE",
                         prints->name);
    return DC_OK;
}

/* mpirun gives a rank a terminal wherever its own output goes. */
dc_status dc_mapping_check_output(dc_job *job) {
    dc_team *team = job->team;
    if (!writes_stream(job))
        DC_TRY(dc_job_check_output(job));
    else if (team->size == 1 && !getenv("OMPI_COMM_WORLD_SIZE") && isatty(STDOUT_FILENO))
        return dc_refuse(&team->error, "-o - would write a video to the terminal; send it on, as "
                                       "with | ffplay -, or name a file");
    if (!team->rank && dc_writes_video(job))
        dc_ffmpeg_check(&team->error);
    return dc_team_agree(team);
}

dc_status dc_mapping_open_video(dc_mapping *mapping, int named) {
    dc_job *job = mapping->arrays.job;
    dc_video *video = &mapping->videos[named];
    const char *name = mapping->request.named[named].value;
    for (int other = 0; other < mapping->request.named_count; other++)
        if (mapping->videos[other].kind > DC_VIDEO_FILE &&
            !strcmp(mapping->videos[other].name, name))
            return dc_refuse(&job->team->error,
                             "%s can be read only once; give it one name in the formula", name);
    const bool colour = dc_job_has(job, &dc_opt_video_colour);
    const int64_t limit = dc_job_has(job, &dc_opt_video_frames)
                              ? dc_job_integer(job, &dc_opt_video_frames)
                              : INT64_MAX;
    DC_TRY(dc_video_open(job->team, video, name, colour ? DC_RGB : DC_GREY, limit));
    if (video->kind)
        mapping->named[named] = (dc_array){
            name,
            {3 + colour, {1, video->format.height, video->format.width, DC_RGB}},
            .precision = DC_SINGLE,
        };
    return DC_OK;
}

static dc_status check_operand(dc_mapping *mapping, const dc_operand *operand) {
    const dc_formula_map *map = &mapping->map;
    const dc_job *job = mapping->arrays.job;
    dc_error *error = &job->team->error;
    const dc_video *video = operand->video;
    const bool endless = video->limit == INT64_MAX;
    if (operand->shape.dimensions != map->shape.dimensions)
        return dc_refuse(error,
                         "the frames of %s must be the result's first axis, but it has %d axes and "
                         "the result has %d; leave the other inputs' first axes out",
                         video->name, operand->shape.dimensions, map->shape.dimensions);
    if (operand->offset[0] && operand->beyond == DC_BEYOND_PERIODIC)
        return dc_refuse(error,
                         "%s is read once from start to end, so its frames cannot wrap round; "
                         "choose another --boundary",
                         video->name);
    if (video->kind == DC_CAMERA && endless && !writes_stream(job))
        return dc_refuse(error, "the camera %s has no end; add --first-frames N, or use -o -",
                         video->name);
    if (video->kind == DC_VIDEO_PIPE && endless && dc_job_has(job, &dc_opt_output) &&
        !dc_writes_video(job))
        return dc_refuse(error,
                         "an array needs its length before it is written, and %s is a pipe; add "
                         "--first-frames N, or name a file",
                         video->name);
    return DC_OK;
}

/* A screen recording states its highest rate, at which it would play too fast. */
static double rate_like(dc_team *team, const dc_video *input) {
    double mean = team->rank ? 0 : dc_decoder_mean_rate(&input->decoder, input->limit);
    dc_team_broadcast(team, 0, &mean, sizeof mean);
    const bool uneven = mean > 0 && mean < 0.98 * input->format.rate;
    const double rate = fmax(LEAST_RATE, fmin(uneven ? mean : input->format.rate, MOST_RATE));
    if (uneven)
        dc_team_say(team, DC_WARNING,
                    "the frames of %s come at uneven times; the output spaces them evenly, at %.4g "
                    "a second",
                    input->name, rate);
    else if (rate != input->format.rate)
        dc_team_say(team, DC_NOTE, "%s has %g frames a second, and the output gets %g", input->name,
                    input->format.rate, rate);
    return rate;
}

static dc_status choose_format(dc_mapping *mapping, const dc_video *input) {
    dc_job *job = mapping->arrays.job;
    const dc_shape *shape = &mapping->map.shape;
    const bool colour = shape->dimensions == 4 && shape->extent[3] == DC_RGB;
    if ((shape->dimensions != 3 && !colour) || !dc_shape_bytes(shape, 1) ||
        dc_max(shape->extent[1], shape->extent[2]) > MOST_SIDE)
        return dc_refuse(&job->team->error,
                         "a video has the shape (frames, rows, columns), or (frames, rows, "
                         "columns, 3) in colour, with at most %d rows and columns, and the result "
                         "has %s; write .npy or .h5",
                         MOST_SIDE, dc_say_shape(shape).text);
    const double rate = dc_job_has(job, &dc_opt_video_rate) ? dc_job_real(job, &dc_opt_video_rate)
                        : input                             ? rate_like(job->team, input)
                                                            : DEFAULT_RATE;
    mapping->encoder.format =
        (dc_video_format){(int)shape->extent[2], (int)shape->extent[1], colour ? DC_RGB : DC_GREY,
                          rate, input ? input->format.pixel_aspect : 0};
    mapping->stream.encoder = &mapping->encoder;
    dc_json_set_real(job->options, dc_opt_video_rate.name, rate);
    return DC_OK;
}

dc_status dc_mapping_plan_video(dc_mapping *mapping) {
    dc_job *job = mapping->arrays.job;
    dc_formula_map *map = &mapping->map;
    dc_frame_stream *stream = &mapping->stream;
    *stream = (dc_frame_stream){job, map, mapping->videos, mapping->request.named_count,
                                .verifies = dc_job_has(job, &dc_opt_verify)};
    for (int i = 0; i < map->operand_count; i++)
        if (map->operands[i].video)
            DC_TRY(check_operand(mapping, &map->operands[i]));
    dc_video *first = NULL;
    for (int i = stream->video_count - 1; i >= 0; i--)
        first = mapping->videos[i].kind ? &mapping->videos[i] : first;
    const dc_option *unused =
        dc_job_first_given(job, DC_OPTIONS(&dc_opt_video_colour, &dc_opt_video_frames));
    if (!first && unused)
        return dc_refuse(&job->team->error, "--%s is for a video as an input, and there is none",
                         unused->name);
    if (dc_writes_video(job))
        DC_TRY(choose_format(mapping, first));
    mapping->streams = first || stream->encoder;
    if (!mapping->streams)
        return DC_OK;
    if (!dc_shape_bytes(&map->shape, 1))
        return dc_refuse(&job->team->error, "an input is empty, so the result has the shape %s",
                         dc_say_shape(&map->shape).text);
    if (!first || map->shape.extent[0] > 1)
        stream->length = map->shape.extent[0];
    else if (dc_job_has(job, &dc_opt_output) && !stream->encoder && first->kind == DC_VIDEO_FILE)
        DC_TRY(dc_video_count(job->team, first, &stream->length));
    else if (dc_job_has(job, &dc_opt_output) && !stream->encoder)
        stream->length = first->limit;
    map->shape.extent[0] = stream->length ? stream->length
                           : first        ? dc_min(first->limit, USUAL_FRAMES)
                                          : 0;
    return DC_OK;
}

dc_status dc_mapping_begin_video(dc_mapping *mapping) {
    dc_job *job = mapping->arrays.job;
    dc_encoder *encoder = mapping->stream.encoder;
    if (!encoder)
        return DC_OK;
    if (writes_stream(job))
        return dc_encoder_begin_stream(job->team, encoder, encoder->format);
    return dc_encoder_begin(job->team, encoder, dc_job_text(job, &dc_opt_output), encoder->format);
}

/* The encoder's last frames count as work. */
dc_status dc_mapping_finish_video(dc_mapping *mapping) {
    dc_job *job = mapping->arrays.job;
    for (int i = 0; mapping->videos && i < mapping->request.named_count; i++)
        dc_video_close(&mapping->videos[i]);
    if (!mapping->stream.encoder)
        return job->team->error.status;
    const dc_phase outer = dc_profile_enter(&job->team->profile, DC_PHASE_WRITE);
    dc_encoder_finish(job->team, &mapping->encoder);
    dc_profile_enter(&job->team->profile, outer);
    if (job->rate_unit)
        job->work_seconds = dc_now() - mapping->arrays.started;
    return job->team->error.status;
}
