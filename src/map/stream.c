#include "map/stream.h"

#include <inttypes.h>
#include <stdlib.h>

/* A round has about so many values: four grey frames of 1080p. */
enum { ROUND_VALUES = 1 << 23, MOST_BATCH = 32 };

/* A shorter job shows no progress, so a refusal of its input still stands alone. */
#define QUIET_SECONDS 2.0

static dc_video *next_video(const dc_frame_stream *stream, dc_video *after) {
    for (int64_t i = after ? after - stream->videos + 1 : 0; i < stream->video_count; i++)
        if (stream->videos[i].kind)
            return &stream->videos[i];
    return NULL;
}

#define EACH_VIDEO(video, stream)                                                                  \
    dc_video *video = next_video(stream, NULL);                                                    \
    video;                                                                                         \
    (video) = next_video(stream, video)

static int64_t frame_values(const dc_frame_stream *stream) {
    return dc_shape_columns(&stream->map->shape);
}

/* A mirror at either end turns a neighbour round, so the window reaches as far both ways. */
int64_t dc_frame_stream_plan(dc_frame_stream *stream) {
    const dc_formula_map *map = stream->map;
    for (int i = 0; i < map->operand_count; i++) {
        const int64_t offset = map->operands[i].video ? map->operands[i].offset[0] : 0;
        stream->reach = dc_max(stream->reach, labs(offset));
        stream->ahead = dc_max(stream->ahead, offset);
    }
    stream->batch = dc_max(1, dc_min(MOST_BATCH, ROUND_VALUES / frame_values(stream)));
    for (EACH_VIDEO(video, stream))
        if (video->kind != DC_VIDEO_FILE)
            stream->batch = 1; /* a live frame must not wait for later ones */
    double bytes = stream->encoder ? 2 * (double)(stream->batch * frame_values(stream)) : 0;
    for (EACH_VIDEO(video, stream)) {
        video->capacity = 2 * (stream->batch + stream->reach);
        bytes += (double)video->capacity * (double)dc_frame_bytes(video->format);
    }
    return (int64_t)fmin(bytes, (double)DC_MOST_VALUES);
}

/* For the round that starts with that frame. */
static void read_ahead(dc_frame_stream *stream, int64_t first) {
    for (EACH_VIDEO(video, stream))
        dc_video_read_ahead(stream->job->team, video,
                            dc_max(first + stream->batch + stream->ahead, stream->reach));
}

/* Until the end has been seen, it lies so far off that no neighbour is beyond it. */
static void set_extents(dc_frame_stream *stream) {
    dc_formula_map *map = stream->map;
    map->shape.extent[0] = stream->length ? stream->length : INT64_MAX / 4;
    for (int i = 0; i < map->operand_count; i++)
        if (map->operands[i].video)
            map->operands[i].shape.extent[0] = map->shape.extent[0];
}

static dc_status await_frames(dc_frame_stream *stream) {
    dc_team *team = stream->job->team;
    for (EACH_VIDEO(video, stream)) {
        DC_TRY(dc_video_await(team, video));
        if (video->ended && !stream->length)
            stream->length = video->frames;
    }
    for (EACH_VIDEO(video, stream)) {
        const bool longer = stream->length && video->frames > stream->length;
        if (longer || (video->ended && video->frames < stream->length))
            return dc_refuse(&team->error,
                             "%s has %s than the result's %" PRId64
                             " frames; give all inputs one length, as --first-frames %" PRId64
                             " does for videos",
                             video->name, longer ? "more" : "fewer", stream->length,
                             dc_min(stream->length, video->frames));
    }
    set_extents(stream);
    return DC_OK;
}

static void write_frames(void *argument, dc_error *error) {
    const dc_frame_stream *stream = argument;
    const int64_t bytes = dc_frame_bytes(stream->encoder->format);
    for (int64_t frame = 0; frame < stream->spare_frames; frame++)
        dc_encoder_write(stream->encoder, stream->spare_levels + frame * bytes, error);
}

/* Rank 0's own places come first, and it gets all the others. */
static void gather_levels(dc_frame_stream *stream, dc_range own) {
    dc_team *team = stream->job->team;
    unsigned char *levels = stream->rounds.levels;
    const dc_range none = {0, 0},
                   rest = {own.count, stream->rounds.rows.count * frame_values(stream) - own.count};
    if (team->size > 1)
        dc_team_repartition(team, 1, levels + own.first, team->rank ? own : none,
                            levels + own.count, team->rank ? none : rest);
}

static void end_round(dc_frame_stream *stream, dc_range own) {
    dc_team *team = stream->job->team;
    unsigned char *levels = stream->rounds.levels;
    if (levels)
        gather_levels(stream, own);
    if (stream->verifies && !team->rank)
        dc_formula_map_verify_round(stream->map, &stream->rounds, &stream->check, &team->error);
    dc_worker_join(&stream->writer, &team->error);
    if (team->rank || !levels || team->error.status)
        return;
    stream->rounds.levels = stream->spare_levels;
    stream->spare_levels = levels;
    stream->spare_frames = stream->rounds.rows.count;
    dc_worker_start(&stream->writer, write_frames, stream);
}

/* Without a length there is nothing to tell, but that the job was accepted. */
static void note_progress(const dc_frame_stream *stream, int64_t done) {
    const double elapsed = dc_now() - stream->started;
    if (elapsed > QUIET_SECONDS && done)
        dc_team_progress(
            stream->job->team,
            (dc_progress){.step = stream->length ? done : 0,
                          .steps = stream->length,
                          .time = NAN,
                          .seconds_left =
                              elapsed * (double)dc_max(0, stream->length - done) / (double)done,
                          .unit = "frame"});
}

static void advance(void *argument, dc_range own) {
    dc_frame_stream *stream = argument;
    dc_team *team = stream->job->team;
    const int64_t first = dc_range_end(stream->rounds.rows);
    const dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    if (stream->rounds.rows.count)
        end_round(stream, own);
    dc_profile_enter(&team->profile, DC_PHASE_READ);
    stream->rounds.rows = (dc_range){first, 0};
    if (!dc_team_agree(team) && !await_frames(stream)) {
        stream->rounds.rows.count = dc_min(stream->batch, stream->map->shape.extent[0] - first);
        read_ahead(stream, first + stream->batch);
        note_progress(stream, first);
    }
    dc_profile_enter(&team->profile, outer);
}

dc_status dc_frame_stream_run(dc_frame_stream *stream, const dc_map_tiles *tiles,
                              const dc_array_sink *sink, dc_map_summary *summary,
                              dc_pipeline_tally *tally) {
    dc_job *job = stream->job;
    dc_team *team = job->team;
    stream->rounds = (dc_map_rounds){stream, advance};
    for (EACH_VIDEO(video, stream))
        video->window = dc_arena_alloc(&job->arena, video->capacity, dc_frame_bytes(video->format),
                                       &team->error);
    if (stream->encoder) {
        const int64_t bytes = stream->batch * frame_values(stream);
        stream->rounds.levels = dc_arena_alloc(&job->arena, bytes, 1, &team->error);
        stream->spare_levels = dc_arena_alloc(&job->arena, team->rank ? 0 : bytes, 1, &team->error);
    }
    DC_TRY(dc_team_agree(team));
    stream->started = dc_now();
    read_ahead(stream, 0);
    dc_formula_map_run(job, stream->map, tiles, sink, &stream->rounds, summary, tally);
    dc_worker_join(&stream->writer, &team->error);
    dc_team_broadcast(team, 0, &stream->check, sizeof stream->check);
    return dc_team_agree(team);
}
