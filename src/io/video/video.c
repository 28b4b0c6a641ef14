#include "io/video/video.h"

#include "base/arena.h"

dc_status dc_video_open(dc_team *team, dc_video *video, const char *name, dc_pixels pixels,
                        int64_t limit) {
    dc_decoder *decoder = &video->decoder;
    if (!team->rank && !dc_decoder_open(decoder, team, name, &team->error) && decoder->kind)
        dc_decoder_start(decoder, pixels, &team->error);
    DC_TRY(dc_team_agree(team));
    video->name = name;
    video->limit = limit;
    video->kind = decoder->kind;
    video->format = decoder->format;
    dc_team_broadcast(team, 0, &video->kind, sizeof video->kind);
    dc_team_broadcast(team, 0, &video->format, sizeof video->format);
    return DC_OK;
}

dc_status dc_video_count(dc_team *team, dc_video *video, int64_t *frames) {
    dc_decoder *decoder = &video->decoder;
    dc_error *error = &team->error;
    DC_SCOPED_ARENA(arena);
    unsigned char *frame =
        team->rank ? NULL : dc_arena_alloc(&arena, dc_frame_bytes(video->format), 1, error);
    while (frame && decoder->frames < video->limit && dc_decoder_read(decoder, frame, error))
        continue;
    *frames = decoder->frames;
    dc_team_broadcast(team, 0, frames, sizeof *frames);
    if (frame && !error->status)
        dc_decoder_start(decoder, video->format.pixels, error);
    return dc_team_agree(team);
}

static unsigned char *frame_at(const dc_video *video, int64_t frame) {
    return video->window + frame % video->capacity * dc_frame_bytes(video->format);
}

static void decode(void *argument, dc_error *error) {
    dc_video *video = argument;
    dc_decoder *decoder = &video->decoder;
    while (decoder->frames < video->wanted &&
           dc_decoder_read(decoder, frame_at(video, decoder->frames), error))
        continue;
}

void dc_video_read_ahead(const dc_team *team, dc_video *video, int64_t end) {
    video->wanted = dc_min(end, video->limit);
    if (!team->rank && !video->ended)
        dc_worker_start(&video->reader, decode, video);
}

dc_status dc_video_await(dc_team *team, dc_video *video) {
    dc_worker_join(&video->reader, &team->error);
    DC_TRY(dc_team_agree(team));
    int64_t decoded = video->decoder.frames;
    dc_team_broadcast(team, 0, &decoded, sizeof decoded);
    for (; video->frames < decoded; video->frames++)
        dc_team_broadcast(team, 0, frame_at(video, video->frames), dc_frame_bytes(video->format));
    video->ended |= decoded < video->wanted || decoded == video->limit;
    return DC_OK;
}

void dc_video_read(const dc_video *video, dc_rectangle rectangle, double *to) {
    const int64_t count = rectangle.columns.count;
    for (int64_t row = 0; row < rectangle.rows.count; row++, to += count) {
        const unsigned char *from =
            frame_at(video, rectangle.rows.first + row) + rectangle.columns.first;
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            to[i] = from[i];
    }
}

void dc_video_close(dc_video *video) {
    video->decoder.abandoned = true;
    dc_worker_join(&video->reader, &(dc_error){0});
    dc_decoder_close(&video->decoder);
}
