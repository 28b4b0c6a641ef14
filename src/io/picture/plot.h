/* A plot of several series in time: a line for each of a few, and else an image with a column for
 * each and time going down. */
#pragma once

#include "io/picture/canvas.h"

/* The samples are thinned to stretches of time, of which the extremes are kept. */
typedef struct {
    int64_t series;
    int columns;   /* the series that are kept, spread evenly */
    int stretches; /* from time 0 to `duration` */
    double duration;
    const double *low, *high; /* a row of the columns for each stretch */
    const char *series_name;
    dc_colour_map map; /* of an image */
} dc_time_plot;

/* `levels` is room for one number for each stretch of each column. */
void dc_paint_time_plot(const dc_canvas *canvas, const dc_time_plot *plot, float *levels);
