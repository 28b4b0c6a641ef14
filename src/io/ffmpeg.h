/* The ffmpeg program as a child process, and an encoder that hands it raw frames.
 *
 * No shell is involved, and ffmpeg never sees a file's name: it gets a descriptor that we opened.
 */
#pragma once

#include "io/shared_file.h"

/* Refuses, with the remedy, unless ffmpeg is on the PATH. Not collective. */
dc_status dc_ffmpeg_check(dc_error *error);

/* The arguments' name for the `file` of dc_ffmpeg_streams. */
#define DC_FFMPEG_FILE "/dev/fd/3"

/* The descriptors that the child gets; -1 for none. */
typedef struct {
    int input, output, file;
} dc_ffmpeg_streams;

/* Starts zeroed. Nothing about it is collective. */
typedef struct {
    pid_t process;       /* 0 unless it has been started and not yet waited for */
    int log;             /* its standard error */
    char complaint[200]; /* the first line of that, once it has ended */
} dc_ffmpeg;

/* The arguments end with NULL. ffmpeg is told to print nothing but errors. */
dc_status dc_ffmpeg_start(dc_ffmpeg *ffmpeg, const char *const *arguments,
                          dc_ffmpeg_streams streams, dc_error *error);

/* Waits for its end. Returns false, with the complaint set, if it failed or printed an error. */
bool dc_ffmpeg_wait(dc_ffmpeg *ffmpeg);

/* Kills it, if it runs. */
void dc_ffmpeg_stop(dc_ffmpeg *ffmpeg);

/* The values are the bytes of a pixel. */
typedef enum { DC_GREY = 1, DC_RGB = 3 } dc_pixels;

/* A frame is its rows from the top down, with nothing between them. */
typedef struct {
    int width, height;
    dc_pixels pixels;
    double rate;         /* frames a second */
    double pixel_aspect; /* a pixel's width over its height, or 0 if that is not known */
} dc_video_format;

static inline int64_t dc_frame_bytes(dc_video_format format) {
    return (int64_t)format.width * format.height * format.pixels;
}

/* Starts zeroed. ffmpeg runs beside rank 0. */
typedef struct {
    dc_video_format format;
    dc_shared_file file;
    dc_ffmpeg ffmpeg;
    bool feeding;
    int feed; /* ffmpeg's standard input */
    int64_t frames;
} dc_encoder;

/* Begins a draft of `path`, which dc_output_check has passed. A name that ends in .mkv gets FFV1,
 * which is lossless. Any other gets an MP4 of H.264 in yuv420p, where an odd width or height gains
 * a black line. If this fails, nothing is left. */
dc_status dc_encoder_begin(dc_team *team, dc_encoder *encoder, const char *path,
                           dc_video_format format);

/* The same, but the frames go to rank 0's standard output as they come, uncompressed in NUT. */
dc_status dc_encoder_begin_stream(dc_team *team, dc_encoder *encoder, dc_video_format format);

/* Adds one frame. For any one thread of rank 0, and not collective. After an error it does nothing.
 */
dc_status dc_encoder_write(dc_encoder *encoder, const void *frame, dc_error *error);

/* Gives the video its name if no rank has an error, and removes the draft otherwise. On an encoder
 * that was not begun it only agrees. */
dc_status dc_encoder_finish(dc_team *team, dc_encoder *encoder);
