/* An image in memory, and the shapes that can be painted on it. Places count in pixels from the top
 * left corner, and what lies outside is cut off. Any thread may paint. */
#pragma once

#include "io/picture/colours.h"

typedef struct {
    int width, height;
    dc_colour *pixel; /* top row first */
} dc_canvas;

typedef struct {
    int left, top, width, height;
} dc_pane;

void dc_paint_pixel(const dc_canvas *canvas, int x, int y, dc_colour colour, double opacity);
void dc_paint_rectangle(const dc_canvas *canvas, dc_pane where, dc_colour colour, double opacity);

/* A straight line with smooth edges and round ends. */
void dc_paint_line(const dc_canvas *canvas, const double from[2], const double to[2],
                   double thickness, dc_colour colour);

/* Stretches a matrix of levels from 0 to 1 over the rectangle. A pixel shows the nearest. */
void dc_paint_levels(const dc_canvas *canvas, dc_pane where, const float *levels, int columns,
                     int rows, dc_colour_map map);
