/* Pictures of the log of the surface density. The first one fixes the colours and the frame, which
 * may then follow the density centre. */
#pragma once

#include "io/particles/particles.h"
#include "io/picture/figure.h"
#include "io/picture/unit_names.h"
#include "mpi/team.h"

typedef enum { DC_CENTRE_OF_BODIES, DC_CENTRE_GIVEN, DC_CENTRE_OF_DENSITY } dc_centring;

typedef struct {
    int across, up; /* axes */
    int pixels;     /* along each side */
    double width;   /* in the input's units; 0 to fit the bodies */
    unsigned types; /* a bit for each type to show */
    dc_centring centring;
    double centre[3];
    bool orbiting; /* in an external potential, where the bodies will soon leave their start */
    bool bare;
} dc_picture_style;

/* What the frame shows. The directions are unit vectors. */
typedef struct {
    double centre[3], across[3], up[3];
    double width;
} dc_camera;

/* Starts zeroed. */
typedef struct {
    dc_picture_style style;
    dc_camera camera;
    double time;
    int time_decimals; /* as for dc_say_time */
    bool time_is_scale_factor;
    dc_shown_units units;
    double mean_mass;
    int64_t bodies;
    double brightest; /* in mean bodies for each pixel, at the style's width */
    /* Mass in fixed point, so that the ranks' grids add up exactly. It reaches beyond the frame, as
     * far as the smoothing does. */
    int64_t *grid;
    bool empty;      /* after a drawing: no body lay within the frame */
    const void *png; /* on rank 0, after dc_picture_draw */
    int64_t png_bytes;
    dc_arena arena, drawing;
} dc_picture;

/* Memory on the rank that draws. */
int64_t dc_picture_need(dc_picture_style style);

int64_t dc_picture_grid_cells(dc_picture_style style);

/* It aims at these bodies too. */
dc_status dc_picture_create(dc_team *team, dc_picture *picture, const dc_particles *particles,
                            dc_picture_style style);
void dc_picture_free(dc_picture *picture);

/* Takes the time of a later state, and moves to its density centre if the style says so. */
dc_status dc_picture_aim(dc_team *team, dc_picture *picture, const dc_particles *particles,
                         double time);

/* A picture takes these three steps. The first and the last are not collective, and any one thread
 * may take them; the last is for rank 0. The next bin may begin only when the draw has ended. */
void dc_picture_bin(dc_picture *picture, const dc_particles *particles);
void dc_picture_merge(dc_team *team, dc_picture *picture);
void dc_picture_draw(dc_picture *picture, dc_error *error);

/* The last step without the PNG, for any rank that has the merged grid. It lasts until the next. */
dc_figure dc_picture_figure(dc_picture *picture, dc_error *error);

/* Says what to do about an empty frame. Not collective. */
void dc_picture_warn_of_empty(dc_team *team, double time);
