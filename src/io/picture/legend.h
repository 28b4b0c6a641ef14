/* The band along the foot of a picture, with the time, a scale bar and a colour bar. */
#pragma once

#include "base/words.h"
#include "io/picture/canvas.h"

/* An empty word, or a pixel without length, leaves that item out. */
typedef struct {
    dc_word time;
    double pixel_length;
    dc_word length_unit;

    dc_colour_map map;
    double low, high; /* the values at the levels 0 and 1 */
    bool log;
    dc_word quantity;
} dc_legend;

extern const dc_colour dc_legend_ground, dc_legend_ink;

/* The band's height in a picture of that size. It is 0 where the text would be too small to read,
 * and in a build without a font. */
int dc_legend_height(int width, int height);

/* It dims what lies under the band. */
void dc_paint_legend(const dc_canvas *canvas, const dc_legend *legend);

/* As in "t = 1.25 Gyr", with so many decimals, or if that is negative with as many as it needs.
 * Empty for NaN. */
dc_word dc_say_time(double time, int decimals, const char *unit);

/* The decimals that tell times apart which lie so far from each other. */
int dc_time_decimals(double interval);
