/* Pictures of a field, or of the middle slice of a 3-D one. A pixel shows the nearest cell. */
#pragma once

#include "grids/grid.h"
#include "mpi/team.h"

typedef struct {
    int across, down; /* axes */
    int pixels;       /* along the longer side */
    double low, high; /* the colour range; if equal, each picture's own extremes */
    bool centred;     /* makes a picture's own range symmetric about 0 */
} dc_field_style;

/* Starts zeroed. */
typedef struct {
    const dc_grid *grid;
    dc_field_style style;
    int width, height;
    double *values; /* of each pixel whose cell this rank has; else 0 */
    dc_arena arena;
} dc_field_picture;

int64_t dc_field_picture_need(dc_field_style style);

dc_status dc_field_picture_create(dc_team *team, dc_field_picture *picture, const dc_grid *grid,
                                  dc_field_style style);

/* Samples the pixels whose cells are in the brick. Any single thread may call it. Not
 * collective. */
void dc_field_picture_take(dc_field_picture *picture, dc_brick brick, dc_precision precision,
                           const void *values);

/* Samples all pixels from a field in a file. */
dc_status dc_field_picture_read(dc_team *team, dc_field_picture *picture, const dc_array *array);

/* Joins the ranks' pixels and writes them to each path. The picture is empty afterwards. */
dc_status dc_field_picture_save(dc_team *team, dc_field_picture *picture, const char *const *paths,
                                int count);
