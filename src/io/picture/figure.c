#include "io/picture/figure.h"

#include "io/png.h"

void dc_figure_paint(const dc_figure *figure, dc_colour *pixels) {
    const dc_canvas canvas = {figure->width, figure->height, pixels};
    dc_paint_rectangle(&canvas, (dc_pane){0, 0, canvas.width, canvas.height}, dc_legend_ground, 1);
    dc_paint_levels(&canvas, figure->shown, figure->levels, figure->shown.width,
                    figure->shown.height, figure->legend.map);
    if (!figure->bare)
        dc_paint_legend(&canvas, &figure->legend);
}

const void *dc_figure_encode(const dc_figure *figure, dc_arena *arena, int64_t *bytes,
                             dc_error *error) {
    if (!figure->levels)
        return NULL;
    if (figure->bare)
        return dc_png_of_levels(figure->levels, figure->width, figure->height, figure->legend.map,
                                arena, bytes, error);
    const dc_canvas canvas = {
        figure->width, figure->height,
        dc_arena_alloc(arena, (int64_t)figure->width * figure->height, sizeof(dc_colour), error)};
    if (!canvas.pixel)
        return NULL;
    dc_figure_paint(figure, canvas.pixel);
    return dc_png_of_canvas(&canvas, arena, bytes, error);
}
