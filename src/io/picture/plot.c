#include "io/picture/plot.h"

#include "base/quantile.h"
#include "base/sizes.h"
#include "io/picture/legend.h"
#include "io/picture/text.h"
#include "io/report/axis.h"

#include <math.h>

/* Okabe and Ito's, which colour-blind eyes tell apart. */
static const dc_colour line_colours[] = {{86, 180, 233}, {230, 159, 0},   {0, 158, 115},
                                         {240, 228, 66}, {204, 121, 167}, {213, 94, 0}};

static dc_ruler ruler_over(double low, double high, double from, double to, double gap) {
    dc_ruler ruler = dc_ruler_of((dc_axis){0}, from, to);
    dc_ruler_include(&ruler, low);
    dc_ruler_include(&ruler, high);
    dc_ruler_finish(&ruler, gap);
    return ruler;
}

/* Takes the ruler's margins away, so that it spans an image exactly. */
static dc_ruler tight_ruler(double low, double high, double from, double to, double gap) {
    dc_ruler ruler = ruler_over(low, high, from, to, gap);
    ruler.low = low;
    ruler.high = high;
    return ruler;
}

static void paint_axes(const dc_canvas *canvas, dc_pen pen, dc_pane box, const dc_ruler *across,
                       const dc_ruler *up, double grid_opacity) {
    const int bottom = box.top + box.height, tick = (int)(0.35 * pen.size);
    dc_paint_rectangle(canvas, (dc_pane){box.left - 1, box.top, 1, box.height}, pen.colour, 1);
    dc_paint_rectangle(canvas, (dc_pane){box.left - 1, bottom, box.width + 1, 1}, pen.colour, 1);
    for (int i = 0; i < across->tick_count; i++) {
        const double x = round(dc_ruler_place(across, across->ticks[i]));
        if (!(x >= box.left && x <= box.left + box.width))
            continue;
        dc_paint_rectangle(canvas, (dc_pane){(int)x - 1, bottom, 1, tick}, pen.colour, 1);
        dc_paint_text(canvas, pen, x, bottom + 1.4 * pen.size, DC_CENTRED,
                      dc_ruler_say(across, i).text);
    }
    for (int i = 0; i < up->tick_count; i++) {
        const double y = round(dc_ruler_place(up, up->ticks[i]));
        if (!(y >= box.top && y <= bottom))
            continue;
        dc_paint_rectangle(canvas, (dc_pane){box.left - tick, (int)y, tick, 1}, pen.colour, 1);
        dc_paint_rectangle(canvas, (dc_pane){box.left, (int)y, box.width, 1}, pen.colour,
                           grid_opacity);
        dc_paint_text(canvas, pen, box.left - 0.6 * pen.size, y + 0.35 * pen.size, DC_FLUSH_RIGHT,
                      dc_ruler_say(up, i).text);
    }
}

static void paint_lines(const dc_canvas *canvas, const dc_time_plot *plot, dc_pen pen, dc_pane box,
                        double low, double high) {
    const dc_ruler time =
                       tight_ruler(0, plot->duration, box.left, box.left + box.width, 5 * pen.size),
                   value = ruler_over(low, high, box.top + box.height, box.top, 2.5 * pen.size);
    paint_axes(canvas, pen, box, &time, &value, 0.15);
    dc_paint_text(canvas, pen, box.left + box.width / 2.0, canvas->height - 0.8 * pen.size,
                  DC_CENTRED, "time");
    double key = box.left;
    dc_paint_text(canvas, pen, key, 1.5 * pen.size, DC_FLUSH_LEFT, plot->series_name);
    key += dc_text_width(pen, plot->series_name) + pen.size;
    for (int column = 0; column < plot->columns; column++, key += 3.6 * pen.size) {
        const dc_colour colour = line_colours[column];
        const double thickness = fmax(1.5, pen.size / 9);
        dc_paint_line(canvas, (double[]){key, 1.15 * pen.size},
                      (double[]){key + 1.5 * pen.size, 1.15 * pen.size}, 1.5 * thickness, colour);
        dc_paint_text(canvas, pen, key + 1.9 * pen.size, 1.5 * pen.size, DC_FLUSH_LEFT,
                      dc_word_printf("%d", column).text);
        double last[2] = {NAN, NAN};
        for (int64_t i = 0; i < plot->stretches; i++) {
            const double x = box.left + box.width * (double)i / fmax(1, plot->stretches - 1);
            const double ends[2] = {dc_ruler_place(&value, plot->low[i * plot->columns + column]),
                                    dc_ruler_place(&value, plot->high[i * plot->columns + column])};
            const bool nearer = fabs(ends[1] - last[1]) < fabs(ends[0] - last[1]);
            dc_paint_line(canvas, last, (double[]){x, ends[nearer]}, thickness, colour);
            last[0] = x;
            last[1] = ends[!nearer];
            if (ends[0] != ends[1])
                dc_paint_line(canvas, (double[]){x, ends[nearer]}, last, thickness, colour);
        }
    }
}

/* The traces beside a source dwarf the others. So a diverging map ends at the median of the
 * traces' peaks, where that is not next to nothing. */
static double clip_of(const dc_time_plot *plot, double largest) {
    enum { MOST_PEAKS = 255 };
    double peaks[MOST_PEAKS] = {0};
    const int64_t count = dc_min(MOST_PEAKS, plot->columns);
    for (int64_t k = 0; k < count; k++)
        for (int64_t i = 0; i < plot->stretches; i++) {
            const int64_t at = i * plot->columns + k * plot->columns / count;
            peaks[k] = fmax(peaks[k], fmax(-plot->low[at], plot->high[at]));
        }
    return fmax(dc_quantile(peaks, count, 0.5), largest / 30);
}

static void paint_image(const dc_canvas *canvas, const dc_time_plot *plot, dc_pen pen, dc_pane box,
                        double low, double high, float *levels) {
    if (plot->map == DC_DIVERGING) {
        high = clip_of(plot, fmax(high, -low));
        low = -high;
    }
    for (int64_t i = 0; i < (int64_t)plot->stretches * plot->columns; i++) {
        const double value = -plot->low[i] > plot->high[i] ? plot->low[i] : plot->high[i];
        levels[i] = dc_colour_level(value, low, high);
    }
    box.height -= dc_legend_height(canvas->width, canvas->height) - (int)(1.5 * pen.size);
    dc_paint_levels(canvas, box, levels, plot->columns, plot->stretches, plot->map);
    dc_paint_legend(canvas, &(dc_legend){.map = plot->map, .low = low, .high = high});
    const double series = (double)plot->series;
    const dc_ruler across = tight_ruler(-0.5, series - 0.5, box.left, box.left + box.width,
                                        fmax(4 * pen.size, box.width / series)),
                   down = tight_ruler(0, plot->duration, box.top, box.top + box.height,
                                      2.5 * pen.size);
    paint_axes(canvas, pen, box, &across, &down, 0);
    dc_paint_text(canvas, pen, box.left - 0.6 * pen.size, 1.4 * pen.size, DC_FLUSH_RIGHT, "time");
    dc_paint_text(canvas, pen, box.left + box.width / 4.0, box.top + box.height + 2.9 * pen.size,
                  DC_CENTRED, plot->series_name);
}

void dc_paint_time_plot(const dc_canvas *canvas, const dc_time_plot *plot, float *levels) {
    const dc_pen pen = {canvas->width / 50.0, dc_legend_ink};
    const int left = (int)(5.5 * pen.size), top = (int)(2.5 * pen.size);
    const dc_pane box = {left, top, canvas->width - left - (int)(2 * pen.size),
                         canvas->height - top - (int)(3.6 * pen.size)};
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < (int64_t)plot->stretches * plot->columns; i++) {
        low = fmin(low, plot->low[i]);
        high = fmax(high, plot->high[i]);
    }
    dc_paint_rectangle(canvas, (dc_pane){0, 0, canvas->width, canvas->height}, dc_legend_ground, 1);
    if (plot->series <= DC_COUNT(line_colours))
        paint_lines(canvas, plot, pen, box, low, high);
    else
        paint_image(canvas, plot, pen, box, low, high, levels);
}
