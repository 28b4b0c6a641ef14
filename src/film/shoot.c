#include "film/film.h"
#include "run/record.h"

#include <inttypes.h>

dc_film_moment dc_film_frame(const dc_film *film, int64_t number) {
    const int64_t count = film->snapshots.count, frames = film->frames;
    if (frames == 1)
        return (dc_film_moment){count - 1, 1};
    return (dc_film_moment){frames >= count
                                ? number * count / frames
                                : (number * (count - 1) + (frames - 1) / 2) / (frames - 1),
                            (double)number / (double)(frames - 1)};
}

/* Rank k draws the frame `first` + k, and rank 0 then hands them on in that order. */
static dc_status shoot_round(const dc_film *film, const dc_subject *subject, int64_t first,
                             dc_encoder *encoder, dc_colour *pixels, int64_t *empty_frames) {
    dc_team *team = film->job->team;
    const int count = (int)dc_min(team->size, film->frames - first);
    const int64_t bytes = dc_frame_bytes(film->format);
    for (int rank = 0; rank < count; rank++)
        DC_TRY(subject->take(subject->context, dc_film_frame(film, first + rank), rank));
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    if (team->rank < count) {
        DC_SCOPED_ARENA(arena);
        bool empty = false;
        const dc_figure figure = subject->draw(subject->context, &arena, &empty, &team->error);
        if (!team->error.status)
            dc_figure_paint(&figure, pixels);
        *empty_frames += empty;
    }
    DC_TRY(dc_team_agree(team));
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    if (team->rank && team->rank < count)
        dc_team_sendrecv(team, 0, pixels, bytes, 0, NULL, 0);
    for (int rank = 0; !team->rank && rank < count; rank++) {
        if (rank)
            dc_team_sendrecv(team, rank, NULL, 0, rank, pixels, bytes);
        dc_encoder_write(encoder, pixels, &team->error);
    }
    return dc_team_agree(team);
}

dc_status dc_film_shoot(const dc_film *film, const dc_subject *subject) {
    dc_job *job = film->job;
    dc_team *team = job->team;
    dc_colour *pixels = dc_arena_alloc(&job->arena, dc_frame_bytes(film->format), 1, &team->error);
    DC_TRY(dc_team_agree(team));
    dc_encoder encoder = {0};
    DC_TRY(dc_encoder_begin(team, &encoder, dc_job_text(job, &dc_opt_output), film->format));
    const double started = dc_now();
    int64_t empty = 0;
    dc_team_progress(team, (dc_progress){0});
    for (int64_t done = 0;
         done < film->frames && !shoot_round(film, subject, done, &encoder, pixels, &empty);) {
        done = dc_min(film->frames, done + team->size);
        dc_team_progress(
            team, (dc_progress){done, film->frames, NAN,
                                (dc_now() - started) * (double)(film->frames - done) / (double)done,
                                .unit = "frame"});
    }
    DC_TRY(dc_encoder_finish(team, &encoder));
    job->work_seconds = dc_now() - started;
    job->work = (double)film->frames;
    job->rate_unit = "frames/s";
    empty = dc_team_allreduce_integer(team, DC_SUM, empty);
    if (empty)
        dc_team_say(team, DC_WARNING, "%" PRId64 " of the %" PRId64 " frames are empty; %s", empty,
                    film->frames, subject->remedy);
    return DC_OK;
}
