/* A film of a run's snapshots. All ranks read each snapshot together, and take turns to draw. */
#pragma once

#include "io/ffmpeg.h"
#include "io/picture/figure.h"
#include "io/picture/snapshots.h"
#include "run/job.h"

extern const dc_option dc_opt_turn, dc_opt_tilt, dc_opt_zoom;

typedef struct {
    int64_t snapshot; /* its index in the list */
    double progress;  /* from 0 at the first frame to 1 at the last */
} dc_film_moment;

typedef struct {
    dc_job *job;
    dc_snapshot_list snapshots;
    int64_t frames;
    dc_video_format format; /* the subject sets the size */
} dc_film;

/* What is filmed: bodies or a field. */
typedef struct {
    void *context;
    /* Collective. The rank `drawer` must keep what it needs for the frame, while others are taken.
     */
    dc_status (*take)(void *context, dc_film_moment frame, int drawer);
    /* Not collective. The frame that this rank has kept. `empty` says that it shows nothing. */
    dc_figure (*draw)(void *context, dc_arena *arena, bool *empty, dc_error *error);
    const char *remedy; /* for empty frames */
} dc_subject;

/* The snapshots share the frames evenly, the first and the last among them. */
dc_film_moment dc_film_frame(const dc_film *film, int64_t number);

/* Draws the frames, and has ffmpeg write the job's output. */
dc_status dc_film_shoot(const dc_film *film, const dc_subject *subject);

/* Each sets its subject up and, unless it is a dry run, shoots. */
dc_status dc_film_bodies(dc_film *film);
dc_status dc_film_field(dc_film *film);
