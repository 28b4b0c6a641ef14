#include "io/picture/canvas.h"

#include <math.h>

static uint8_t mix(uint8_t under, uint8_t over, double opacity) {
    return (uint8_t)lrint(under + (over - under) * opacity);
}

void dc_paint_pixel(const dc_canvas *canvas, int x, int y, dc_colour colour, double opacity) {
    if (x < 0 || x >= canvas->width || y < 0 || y >= canvas->height)
        return;
    dc_colour *pixel = &canvas->pixel[(int64_t)y * canvas->width + x];
    *pixel = opacity >= 1 ? colour
                          : (dc_colour){mix(pixel->red, colour.red, opacity),
                                        mix(pixel->green, colour.green, opacity),
                                        mix(pixel->blue, colour.blue, opacity)};
}

void dc_paint_rectangle(const dc_canvas *canvas, dc_pane where, dc_colour colour, double opacity) {
    for (int y = where.top; y < where.top + where.height; y++)
        for (int x = where.left; x < where.left + where.width; x++)
            dc_paint_pixel(canvas, x, y, colour, opacity);
}

void dc_paint_line(const dc_canvas *canvas, const double from[2], const double to[2],
                   double thickness, dc_colour colour) {
    const double dx = to[0] - from[0], dy = to[1] - from[1], reach = thickness / 2 + 0.5;
    const double length2 = dx * dx + dy * dy;
    if (!isfinite(length2))
        return;
    const int left = (int)fmax(0, fmin(from[0], to[0]) - reach),
              right = (int)fmin(canvas->width, fmax(from[0], to[0]) + reach),
              top = (int)fmax(0, fmin(from[1], to[1]) - reach),
              bottom = (int)fmin(canvas->height, fmax(from[1], to[1]) + reach);
    for (int y = top; y <= bottom; y++)
        for (int x = left; x <= right; x++) {
            const double px = x + 0.5 - from[0], py = y + 0.5 - from[1];
            const double along = length2 > 0 ? fmin(1, fmax(0, (px * dx + py * dy) / length2)) : 0;
            const double cover = reach - hypot(px - along * dx, py - along * dy);
            if (cover > 0)
                dc_paint_pixel(canvas, x, y, colour, cover);
        }
}

void dc_paint_levels(const dc_canvas *canvas, dc_pane where, const float *levels, int columns,
                     int rows, dc_colour_map map) {
    const dc_palette palette = dc_palette_of(map);
    for (int y = 0; y < where.height; y++) {
        const float *row = levels + (int64_t)((y + 0.5) * rows / where.height) * columns;
        for (int x = 0; x < where.width; x++)
            dc_paint_pixel(
                canvas, where.left + x, where.top + y,
                palette.colour[dc_colour_index(row[(int)((x + 0.5) * columns / where.width)])], 1);
    }
}
