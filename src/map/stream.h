/* Takes map through a result whose first axis is a video's frames, in rounds of a few frames. While
 * the ranks work on one round, rank 0 decodes the next and encodes the last. */
#pragma once

#include "map/map.h"

/* Starts zeroed, and must not be moved. */
typedef struct {
    dc_job *job;
    dc_formula_map *map;
    dc_video *videos; /* among which those that are not open are passed over */
    int video_count;
    int64_t length;      /* in frames; 0 until it is known */
    dc_encoder *encoder; /* or NULL, if the results go elsewhere */
    bool verifies;
    dc_array_check check;

    int64_t batch;        /* the frames of a round */
    int64_t reach, ahead; /* of the neighbours in time: either way, and forwards */
    dc_map_rounds rounds;
    unsigned char *spare_levels; /* the last round's, which the writer hands to the encoder */
    int64_t spare_frames;
    dc_worker writer;
    double started;
} dc_frame_stream;

/* For a stream that has its first members: sets the batch, and returns the bytes of the frames that
 * a rank will hold. Not collective. */
int64_t dc_frame_stream_plan(dc_frame_stream *stream);

/* As dc_formula_map_run, for tiles of one batch. Afterwards the map's shape is the whole result's.
 */
dc_status dc_frame_stream_run(dc_frame_stream *stream, const dc_map_tiles *tiles,
                              const dc_array_sink *sink, dc_map_summary *summary,
                              dc_pipeline_tally *tally);
