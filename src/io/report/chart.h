/* Charts, as inline SVG in a page. */
#pragma once

#include "io/report/axis.h"
#include "io/report/page.h"

typedef enum {
    DC_MARK_LINE,
    DC_MARK_LINE_AND_POINTS,
    DC_MARK_SCATTER,
    DC_MARK_GUIDE /* grey and dashed, for an ideal or a limit */
} dc_mark;

/* A point that an axis cannot show leaves a gap. */
typedef struct {
    const char *name; /* for the legend; may be NULL */
    dc_mark mark;
    int64_t count;
    const double *x, *y;
    const double *low, *high; /* the ends of error bars; or NULL */
} dc_plot;

typedef struct {
    const char *title;
    dc_axis x, y;
    bool wide; /* takes a whole row of figures */
} dc_chart;

void dc_draw_plots(FILE *page, const dc_chart *chart, const dc_plot *plots, int count);

typedef struct {
    int count, layers;
    const char *const *names, *const *layer_names;
    const double *values; /* [bar][layer], from the bottom up; none negative */
} dc_bars;

/* Draws stacked bars. Of the axes it uses only the labels. */
void dc_draw_bars(FILE *page, const dc_chart *chart, const dc_bars *bars);
