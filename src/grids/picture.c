#include "grids/picture.h"

#include "grids/quantity.h"
#include "io/png.h"
#include "io/shared_file.h"

#include <string.h>

int64_t dc_field_picture_need(dc_field_style style) {
    return 16 * (int64_t)style.pixels * style.pixels;
}

dc_status dc_field_picture_create(dc_team *team, dc_field_picture *picture, const dc_grid *grid,
                                  dc_field_style style) {
    const double wide = (double)grid->extent[style.across] * grid->spacing[style.across];
    const double high = (double)grid->extent[style.down] * grid->spacing[style.down];
    /* A long, thin field still gets a strip that the eye can see. */
    const double thinnest = 1.0 / 16;
    *picture = (dc_field_picture){
        .grid = grid,
        .style = style,
        .width = (int)lround(style.pixels * fmax(thinnest, fmin(1, wide / high))),
        .height = (int)lround(style.pixels * fmax(thinnest, fmin(1, high / wide)))};
    picture->values = dc_arena_alloc(&picture->arena, (int64_t)picture->width * picture->height,
                                     sizeof(double), &team->error);
    return dc_team_agree(team);
}

static dc_brick slice_of(const dc_field_picture *picture) {
    const int through = DC_AXES - picture->style.across - picture->style.down;
    dc_brick slice = dc_brick_of(picture->grid->extent);
    slice.axis[through] = (dc_range){slice.axis[through].count / 2, 1};
    return slice;
}

static int64_t cell_at(int pixel, int pixels, int64_t cells) {
    return (int64_t)((pixel + 0.5) / pixels * (double)cells);
}

void dc_field_picture_take(dc_field_picture *picture, dc_brick brick, dc_precision precision,
                           const void *values) {
    const dc_field_style *style = &picture->style;
    const dc_brick slice = slice_of(picture);
    int64_t cell[DC_AXES] = {slice.axis[0].first, slice.axis[1].first, slice.axis[2].first};
    for (int row = 0; row < picture->height; row++) {
        cell[style->down] = cell_at(row, picture->height, slice.axis[style->down].count);
        for (int column = 0;
             column < picture->width && dc_range_holds(brick.axis[style->down], cell[style->down]);
             column++) {
            cell[style->across] = cell_at(column, picture->width, slice.axis[style->across].count);
            const int64_t at = dc_brick_find(brick, cell);
            if (at >= 0)
                picture->values[(int64_t)row * picture->width + column] =
                    dc_real_at(values, precision, at);
        }
    }
}

dc_status dc_field_picture_read(dc_team *team, dc_field_picture *picture, const dc_array *array) {
    const int down = picture->style.down;
    dc_brick line = slice_of(picture);
    const int64_t cells = line.axis[down].count;
    const dc_range own = dc_split(cells, team->size, team->rank);
    line.axis[down] = (dc_range){-1, 1};
    double *values =
        dc_arena_alloc(&picture->arena, dc_brick_size(line), sizeof *values, &team->error);
    for (int row = 0; row < picture->height && !team->error.status; row++) {
        const int64_t cell = cell_at(row, picture->height, cells);
        if (cell == line.axis[down].first || !dc_range_holds(own, cell))
            continue;
        line.axis[down].first = cell;
        dc_brick_read(array, picture->grid, line, DC_DOUBLE, values, &team->error);
        dc_field_picture_take(picture, line, DC_DOUBLE, values);
    }
    return dc_team_agree(team);
}

static const void *draw(const dc_field_picture *picture, dc_arena *arena, int64_t *bytes,
                        dc_error *error) {
    const int64_t pixels = (int64_t)picture->width * picture->height;
    double low = picture->style.low, high = picture->style.high;
    if (low == high) {
        low = INFINITY;
        high = -INFINITY;
        for (int64_t i = 0; i < pixels; i++)
            if (isfinite(picture->values[i])) {
                low = fmin(low, picture->values[i]);
                high = fmax(high, picture->values[i]);
            }
        high = picture->style.centred ? fmax(high, -low) : high;
        low = picture->style.centred ? -high : low;
    }
    float *levels = dc_arena_alloc(arena, pixels, sizeof *levels, error);
    /* The values are halved, so that no difference overflows. */
    for (int64_t i = 0; levels && i < pixels; i++)
        levels[i] =
            high > low
                ? (float)fmin(1, fmax(0, (picture->values[i] / 2 - low / 2) / (high / 2 - low / 2)))
                : 0.5F;
    return levels ? dc_png_encode(levels, picture->width, picture->height, arena, bytes, error)
                  : NULL;
}

dc_status dc_field_picture_save(dc_team *team, dc_field_picture *picture, const char *const *paths,
                                int count) {
    const int64_t size = (int64_t)picture->width * picture->height * (int64_t)sizeof(double);
    dc_team_allgather_in_place(team, picture->values, size);
    DC_SCOPED_ARENA(arena);
    int64_t bytes = 0;
    const void *png = team->rank ? NULL : draw(picture, &arena, &bytes, &team->error);
    for (int i = 0; i < count && !dc_shared_save(team, paths[i], png, bytes); i++)
        continue;
    memset(picture->values, 0, (size_t)size);
    return team->error.status;
}
