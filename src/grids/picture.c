#include "grids/picture.h"

#include "base/quantile.h"
#include "grids/quantity.h"
#include "io/shared_file.h"

#include <string.h>

/* A wave is strongest in a few cells at its source, which must not make all the rest pale. */
#define DIVERGING_QUANTILE 0.999

int64_t dc_field_picture_need(dc_field_style style) {
    return 30 * (int64_t)style.pixels * style.pixels;
}

static int64_t area(const dc_field_picture *picture) {
    return (int64_t)picture->shown.width * picture->shown.height;
}

/* The legend must hide no cell, so the field shrinks to make room for it. */
static void place_field(dc_field_picture *picture) {
    const int band = picture->style.bare ? 0 : dc_legend_height(picture->width, picture->height);
    const int height = picture->height - band,
              width = (int)lround((double)picture->width * height / picture->height);
    picture->style.bare = !band;
    picture->shown = (dc_pane){(picture->width - width) / 2, 0, width, height};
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
        .height = (int)lround(style.pixels * fmax(thinnest, fmin(1, high / wide))),
        .middle = {0.5, 0.5, 0.5},
        .zoom = 1,
        .time = NAN,
        .time_decimals = -1};
    place_field(picture);
    picture->values = dc_arena_alloc(&picture->arena, area(picture), sizeof(double), &team->error);
    return dc_team_agree(team);
}

static int64_t cell_of(double share, int64_t cells) {
    return dc_min(cells - 1, (int64_t)(fmax(0, share) * (double)cells));
}

static dc_brick slice_of(const dc_field_picture *picture) {
    const int through = DC_AXES - picture->style.across - picture->style.down;
    dc_brick slice = dc_brick_of(picture->grid->extent);
    slice.axis[through] =
        (dc_range){cell_of(picture->middle[through], slice.axis[through].count), 1};
    return slice;
}

/* The view stays within the field. */
static int64_t cell_at(const dc_field_picture *picture, int axis, int pixel, int pixels) {
    const double span = 1 / picture->zoom,
                 first = fmax(0, fmin(1 - span, picture->middle[axis] - span / 2));
    return cell_of(first + span * ((pixel + 0.5) / pixels), picture->grid->extent[axis]);
}

static void clear(dc_field_picture *picture) {
    memset(picture->values, 0, (size_t)area(picture) * sizeof *picture->values);
}

static void sample(dc_field_picture *picture, dc_brick brick, dc_precision precision,
                   const void *values) {
    const int width = picture->shown.width, height = picture->shown.height;
    const dc_field_style *style = &picture->style;
    const dc_brick slice = slice_of(picture);
    int64_t cell[DC_AXES] = {slice.axis[0].first, slice.axis[1].first, slice.axis[2].first};
    for (int row = 0; row < height; row++) {
        cell[style->down] = cell_at(picture, style->down, row, height);
        for (int column = 0;
             column < width && dc_range_holds(brick.axis[style->down], cell[style->down]);
             column++) {
            cell[style->across] = cell_at(picture, style->across, column, width);
            const int64_t at = dc_brick_find(brick, cell);
            if (at >= 0)
                picture->values[(int64_t)row * width + column] = dc_real_at(values, precision, at);
        }
    }
}

void dc_field_picture_take(dc_field_picture *picture, dc_brick brick, dc_precision precision,
                           const void *values) {
    clear(picture);
    sample(picture, brick, precision, values);
}

dc_status dc_field_picture_read(dc_team *team, dc_field_picture *picture, const dc_array *array) {
    const int down = picture->style.down;
    dc_brick line = slice_of(picture);
    const int64_t cells = line.axis[down].count;
    const dc_range own = dc_split(cells, team->size, team->rank);
    line.axis[down] = (dc_range){-1, 1};
    clear(picture);
    DC_SCOPED_ARENA(arena);
    double *values = dc_arena_alloc(&arena, dc_brick_size(line), sizeof *values, &team->error);
    for (int row = 0; row < picture->shown.height && !team->error.status; row++) {
        const int64_t cell = cell_at(picture, down, row, picture->shown.height);
        if (cell == line.axis[down].first || !dc_range_holds(own, cell))
            continue;
        line.axis[down].first = cell;
        dc_brick_read(array, picture->grid, line, DC_DOUBLE, values, &team->error);
        sample(picture, line, DC_DOUBLE, values);
    }
    return dc_team_agree(team);
}

dc_status dc_field_picture_read_file(dc_team *team, dc_field_picture *picture, const char *path) {
    const dc_shape shape = dc_grid_shape(picture->grid);
    dc_array array = {0};
    if (!dc_array_open(team, &array, (dc_array_request){.name = path})) {
        if (!dc_same_shape(&array.shape, &shape))
            dc_error_set(&team->error, DC_REFUSED,
                         "%s has the shape %s, and the run's other fields have %s; move it away",
                         path, dc_say_shape(&array.shape).text, dc_say_shape(&shape).text);
        else if (!dc_array_prepare(team, &array))
            dc_field_picture_read(team, picture, &array);
    }
    dc_array_close(team, &array);
    return team->error.status;
}

void dc_field_picture_join(dc_team *team, dc_field_picture *picture) {
    dc_team_allgather_in_place(team, picture->values, area(picture) * (int64_t)sizeof(double));
}

/* `reach` is where a diverging map ends. */
typedef struct {
    double low, high, reach;
} extremes;

#define NO_EXTREMES ((extremes){INFINITY, -INFINITY, 0})

static void widen(extremes *found, const dc_field_picture *picture, dc_error *error) {
    DC_SCOPED_ARENA(arena);
    double *sizes = picture->style.map == DC_DIVERGING
                        ? dc_arena_alloc(&arena, area(picture), sizeof *sizes, error)
                        : NULL;
    int64_t count = 0;
    for (int64_t i = 0; i < area(picture); i++) {
        const double value = picture->values[i];
        if (!isfinite(value))
            continue;
        found->low = fmin(found->low, value);
        found->high = fmax(found->high, value);
        if (sizes)
            sizes[count++] = fabs(value);
    }
    if (count)
        found->reach = fmax(found->reach, dc_quantile(sizes, count, DIVERGING_QUANTILE));
}

/* Where a pulse is so small that the quantile misses it, the range still reaches a tenth of it. */
static void take_range(dc_field_style *style, extremes found) {
    if (found.low > found.high)
        found = (extremes){0};
    const double reach = fmax(found.reach, fmax(found.high, -found.low) / 10);
    style->low = style->map == DC_DIVERGING ? 0 - reach : found.low;
    style->high = style->map == DC_DIVERGING ? reach : found.high;
}

dc_status dc_field_picture_fit_range(dc_team *team, dc_field_picture *picture,
                                     const dc_snapshot_list *list, const char *also) {
    extremes found = NO_EXTREMES;
    for (int64_t i = 0; i < list->count + !!also; i++) {
        DC_TRY(dc_field_picture_read_file(
            team, picture, i < list->count ? dc_snapshots_path(list, i, NULL).text : also));
        dc_field_picture_join(team, picture);
        widen(&found, picture, &team->error);
    }
    take_range(&picture->style, found);
    picture->warned = true; /* no --range can be to blame */
    return dc_team_agree(team);
}

dc_figure dc_field_picture_figure(const dc_field_picture *picture, dc_arena *arena,
                                  dc_error *error) {
    dc_field_style style = picture->style;
    if (style.low == style.high) {
        extremes found = NO_EXTREMES;
        widen(&found, picture, error);
        take_range(&style, found);
    }
    float *levels = dc_arena_alloc(arena, area(picture), sizeof *levels, error);
    for (int64_t i = 0; levels && i < area(picture); i++)
        levels[i] = dc_colour_level(picture->values[i], style.low, style.high);
    const dc_grid *grid = picture->grid;
    const double wide = (double)grid->extent[style.across] * grid->spacing[style.across];
    const bool in_cells = grid->spacing[style.across] == 1 && grid->spacing[style.down] == 1;
    const dc_legend legend = {.time = dc_say_time(picture->time, picture->time_decimals, ""),
                              .pixel_length = wide / picture->zoom / picture->shown.width,
                              .length_unit = dc_word_printf("%s", in_cells ? "cells" : ""),
                              .map = style.map,
                              .low = style.low,
                              .high = style.high};
    return (dc_figure){picture->width, picture->height, picture->shown, levels, legend, style.bare};
}

bool dc_field_picture_is_blank(const dc_field_picture *picture) {
    bool all_below = picture->style.low < picture->style.high, all_above = all_below;
    for (int64_t i = 0; i < area(picture) && (all_below || all_above); i++) {
        all_below &= picture->values[i] < picture->style.low;
        all_above &= picture->values[i] > picture->style.high;
    }
    return all_below || all_above;
}

dc_status dc_field_picture_save(dc_team *team, dc_field_picture *picture, const char *const *paths,
                                int count) {
    dc_field_picture_join(team, picture);
    if (!picture->warned && dc_field_picture_is_blank(picture)) {
        dc_team_say(team, DC_WARNING,
                    "%s is of one colour, since no value lies within --range; widen that, or "
                    "leave it out",
                    paths[0]);
        picture->warned = true;
    }
    DC_SCOPED_ARENA(arena);
    int64_t bytes = 0;
    const dc_figure figure =
        team->rank ? (dc_figure){0} : dc_field_picture_figure(picture, &arena, &team->error);
    const void *png = dc_figure_encode(&figure, &arena, &bytes, &team->error);
    for (int i = 0; i < count && !dc_shared_save(team, paths[i], png, bytes); i++)
        continue;
    return team->error.status;
}
