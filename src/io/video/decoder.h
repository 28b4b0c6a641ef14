/* The frames of a video file, a pipe or a camera, in their order, from ffmpeg. Nothing here is
 * collective. */
#pragma once

#include "io/ffmpeg.h"

typedef enum { DC_NO_VIDEO, DC_VIDEO_FILE, DC_VIDEO_PIPE, DC_CAMERA } dc_video_kind;

/* Starts zeroed. */
typedef struct {
    const dc_team *team; /* whose job may be cancelled */
    const char *name;
    dc_video_kind kind;
    const char *container;
    int source;
    dc_video_format format;
    int64_t frames; /* read so far */

    dc_ffmpeg ffmpeg;
    bool started;
    int output;
    unsigned char *planes; /* of one frame in colour */
    atomic_bool abandoned; /* any thread may set it, to end a read that waits */
} dc_decoder;

/* Sets the kind. What is no video is left alone, unless it is named as one, which is refused. */
dc_status dc_decoder_open(dc_decoder *decoder, const dc_team *team, const char *name,
                          dc_error *error);

/* Starts ffmpeg, and sets the format. A file may be started again, from its first frame. */
dc_status dc_decoder_start(dc_decoder *decoder, dc_pixels pixels, dc_error *error);

/* The frames a second among a file's first `limit`, from their times and without decoding them; or
 * 0 if that cannot be told. */
double dc_decoder_mean_rate(const dc_decoder *decoder, int64_t limit);

/* Returns false at the end, or after an error. It refuses a video that is cut short or damaged. */
bool dc_decoder_read(dc_decoder *decoder, unsigned char *frame, dc_error *error);

void dc_decoder_close(dc_decoder *decoder);
