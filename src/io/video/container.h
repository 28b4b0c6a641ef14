/* Which files and pipes hold a video. Nothing here is collective. */
#pragma once

#include "io/input.h"

#include <stdatomic.h>

#define DC_Y4M "yuv4mpegpipe"

/* ffmpeg's name for the container that these first bytes show, or NULL. None of the containers can
 * refer to another file, and ffmpeg is never left to guess, so it follows no playlist. */
const char *dc_video_container(const unsigned char head[DC_HEAD_BYTES]);

/* The same for an open file, pipe or socket, of which it uses nothing up. It waits for the first
 * bytes for as long as there is a writer, unless `cancelled`, which may be NULL, gets set. */
const char *dc_peek_at_video(int descriptor, const atomic_bool *cancelled);

/* Whether the extension is that of a video, or of a playlist. */
bool dc_is_named_as_video(const char *path);

#define DC_VIDEO_CONTAINERS "MP4, MOV, MKV, WebM, AVI, MPEG, TS, FLV, Ogg, GIF, NUT or Y4M"
