/* Pictures of a field, or of the middle slice of a 3-D one. A pixel shows the nearest cell. */
#pragma once

#include "grids/grid.h"
#include "io/picture/figure.h"
#include "io/picture/snapshots.h"
#include "mpi/team.h"

typedef struct {
    int across, down;  /* axes */
    int pixels;        /* along the longer side */
    double low, high;  /* the colour range; if equal, each picture's own extremes */
    dc_colour_map map; /* a diverging one makes a picture's own range symmetric about 0 */
    bool bare;
} dc_field_style;

/* Starts zeroed. */
typedef struct {
    const dc_grid *grid;
    dc_field_style style;
    int width, height;
    dc_pane shown;          /* the field's place, above any legend */
    double middle[DC_AXES]; /* of the view, as shares of the field; it sets the slice too */
    double zoom;            /* from 1 up */
    double time;            /* NaN for none */
    int time_decimals;      /* as for dc_say_time */
    double *values;         /* of each shown pixel whose cell this rank has; else 0 */
    bool warned;
    dc_arena arena;
} dc_field_picture;

int64_t dc_field_picture_need(dc_field_style style);

dc_status dc_field_picture_create(dc_team *team, dc_field_picture *picture, const dc_grid *grid,
                                  dc_field_style style);

/* Starts a picture anew, with the pixels whose cells are in the brick. Any single thread may call
 * it. Not collective. */
void dc_field_picture_take(dc_field_picture *picture, dc_brick brick, dc_precision precision,
                           const void *values);

/* Samples all pixels from a field in a file. */
dc_status dc_field_picture_read(dc_team *team, dc_field_picture *picture, const dc_array *array);

/* The same from a file of a run. Refuses one of another shape. */
dc_status dc_field_picture_read_file(dc_team *team, dc_field_picture *picture, const char *path);

/* Sets the colour range to one that suits all of the snapshots, and `also` if that is not NULL. */
dc_status dc_field_picture_fit_range(dc_team *team, dc_field_picture *picture,
                                     const dc_snapshot_list *list, const char *also);

/* Gives every rank all the pixels. */
void dc_field_picture_join(dc_team *team, dc_field_picture *picture);

/* After a join. Not collective. */
dc_figure dc_field_picture_figure(const dc_field_picture *picture, dc_arena *arena,
                                  dc_error *error);

/* After a join: whether the style has a range, and every value lies beyond one end of it. Not
 * collective. */
bool dc_field_picture_is_blank(const dc_field_picture *picture);

/* Joins the ranks' pixels and writes them to each path. */
dc_status dc_field_picture_save(dc_team *team, dc_field_picture *picture, const char *const *paths,
                                int count);
