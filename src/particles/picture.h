/* Pictures of the log of the surface density. The first one fixes the frame and the colours. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

typedef struct {
    int across, up; /* axes */
    int pixels;     /* along each side */
    double width;   /* in the input's units; 0 to fit the bodies */
    unsigned types; /* a bit for each type to show */
} dc_picture_style;

/* Starts zeroed. */
typedef struct {
    dc_picture_style style;
    double centre[3];
    double mean_mass;
    int64_t bodies;
    float brightest;
    int64_t *grid;   /* mass in fixed point, so that the ranks' grids add up exactly */
    const void *png; /* on rank 0, after dc_picture_draw */
    int64_t png_bytes;
    dc_arena arena, drawing;
} dc_picture;

/* Memory on the rank that draws. */
int64_t dc_picture_need(dc_picture_style style);

dc_status dc_picture_create(dc_team *team, dc_picture *picture, const dc_particles *particles,
                            dc_picture_style style);
void dc_picture_free(dc_picture *picture);

/* A picture takes these three steps. The first and the last are not collective, and any one thread
 * may take them; the last is for rank 0. The next bin may begin only when the draw has ended. */
void dc_picture_bin(dc_picture *picture, const dc_particles *particles);
void dc_picture_merge(dc_team *team, dc_picture *picture);
void dc_picture_draw(dc_picture *picture, dc_error *error);
