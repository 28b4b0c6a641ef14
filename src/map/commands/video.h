/* What map does differently if an input or its output is a video. */
#pragma once

#include "map/commands/mapping.h"

extern const dc_option dc_opt_video_colour, dc_opt_video_frames, dc_opt_video_rate;

#define DC_VIDEO_OPTIONS &dc_opt_video_colour, &dc_opt_video_frames, &dc_opt_video_rate

/* The -o that sends a video to the standard output. */
#define DC_STANDARD_OUTPUT "-"

bool dc_writes_video(const dc_job *job);

/* As dc_arrays_check_line, but the output may be a video. */
dc_status dc_mapping_check_line(dc_job *job);
dc_status dc_mapping_check_output(dc_job *job);

/* If that named value is a video, this opens it, and gives its array the shape of one frame. */
dc_status dc_mapping_open_video(dc_mapping *mapping, int named);

/* For bound names: refuses what a stream of frames cannot do, and sets `streams`. If that is set,
 * the map's shape has as many frames as the job may expect. */
dc_status dc_mapping_plan_video(dc_mapping *mapping);

/* Begins the output, if that is a video. */
dc_status dc_mapping_begin_video(dc_mapping *mapping);

/* Closes the videos, and gives the output its name if there was no error. */
dc_status dc_mapping_finish_video(dc_mapping *mapping);
