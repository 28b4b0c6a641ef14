#include "io/report/chart.h"

#include "base/sizes.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 500, WIDE = 1020, HEIGHT = 320, LEFT = 68, RIGHT = 14, TOP = 52, BOTTOM = 44 };
enum { X_TICK_GAP = 60, Y_TICK_GAP = 30, WIDEST_BAR = 64, LETTER_WIDTH = 7 };

#define GUIDE_COLOUR "#8a93a3"

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
static const char *colour_of(int index) {
    static const char *const colours[] = {"#0072b2", "#e69f00", "#009e73", "#d55e00",
                                          "#cc79a7", "#56b4e9", "#f0e442", "#000000"};
    return colours[index % DC_COUNT(colours)];
}

typedef struct {
    FILE *page;
    const dc_chart *chart;
    dc_ruler x, y;
    double legend_x; /* where its next entry goes */
} canvas;

static void put_text(canvas *canvas, double x, double y, const char *attributes, const char *text) {
    fprintf(canvas->page, "<text x=\"%.1f\" y=\"%.1f\"%s>", x, y, attributes);
    dc_page_text(canvas->page, text ? text : "");
    fputs("</text>\n", canvas->page);
}

static void put_line(canvas *canvas, double x0, double y0, double x1, double y1,
                     const char *colour) {
    fprintf(canvas->page, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\"/>\n", x0, y0, x1, y1,
            colour);
}

static void put_x_label(canvas *canvas, double x, const char *text) {
    put_text(canvas, x, HEIGHT - BOTTOM + 17, " text-anchor=\"middle\"", text);
}

static canvas canvas_of(FILE *page, const dc_chart *chart) {
    return (canvas){.page = page,
                    .chart = chart,
                    .x = dc_ruler_of(chart->x, LEFT, (chart->wide ? WIDE : WIDTH) - RIGHT),
                    .y = dc_ruler_of(chart->y, HEIGHT - BOTTOM, TOP),
                    .legend_x = LEFT};
}

/* Draws all but the data and the ticks of the x axis. */
static void begin(canvas *canvas) {
    const dc_chart *chart = canvas->chart;
    const dc_ruler *x = &canvas->x, *y = &canvas->y;
    dc_ruler_finish(&canvas->y, Y_TICK_GAP);
    fprintf(canvas->page, "<figure%s><svg viewBox=\"0 0 %d %d\" role=\"img\">\n",
            chart->wide ? " class=\"wide\"" : "", chart->wide ? WIDE : WIDTH, HEIGHT);
    dc_page_element(canvas->page, "title", NULL, chart->title);
    put_text(canvas, LEFT, 16, " class=\"title\"", chart->title);
    for (int tick = 0; tick < y->tick_count; tick++) {
        double place = dc_ruler_place(y, y->ticks[tick]);
        put_line(canvas, x->from, place, x->to, place, "#e6e9ee");
        put_text(canvas, LEFT - 7, place + 4, " text-anchor=\"end\"", dc_ruler_say(y, tick).text);
    }
    put_line(canvas, x->from, y->from, x->to, y->from, GUIDE_COLOUR);
    put_text(canvas, (x->from + x->to) / 2, HEIGHT - 7, " text-anchor=\"middle\"", chart->x.label);
    put_text(canvas, -(y->from + y->to) / 2, 13,
             " text-anchor=\"middle\" transform=\"rotate(-90)\"", chart->y.label);
}

static void end(canvas *canvas) {
    fputs("</svg></figure>\n", canvas->page);
}

/* One line of entries; those that do not fit are left out. */
static void add_to_legend(canvas *canvas, const char *name, const char *colour, int height) {
    double x = canvas->legend_x;
    canvas->legend_x += name ? 27 + LETTER_WIDTH * (double)strlen(name) : 0;
    if (!name || canvas->legend_x > canvas->x.to + RIGHT)
        return;
    fprintf(canvas->page, "<rect x=\"%.1f\" y=\"%d\" width=\"11\" height=\"%d\" fill=\"%s\"/>\n", x,
            34 - height / 2, height, colour);
    put_text(canvas, x + 15, 38, "", name);
}

static bool shows(const canvas *canvas, const dc_plot *plot, int64_t i) {
    return dc_ruler_shows(&canvas->x, plot->x[i]) && dc_ruler_shows(&canvas->y, plot->y[i]);
}

static void draw_line(canvas *canvas, const dc_plot *plot, const char *colour) {
    fprintf(canvas->page,
            "<path class=\"line\" fill=\"none\" stroke=\"%s\" stroke-width=\"1.8\" "
            "stroke-linejoin=\"round\"%s d=\"",
            colour, plot->mark == DC_MARK_GUIDE ? " stroke-dasharray=\"5 4\"" : "");
    for (int64_t i = 0; i < plot->count; i++)
        if (shows(canvas, plot, i))
            fprintf(canvas->page, "%c%.1f %.1f", i && shows(canvas, plot, i - 1) ? 'L' : 'M',
                    dc_ruler_place(&canvas->x, plot->x[i]), dc_ruler_place(&canvas->y, plot->y[i]));
    fputs("\"/>\n", canvas->page);
}

static void draw_point(canvas *canvas, const dc_plot *plot, int64_t i, const char *colour) {
    const dc_ruler *up = &canvas->y;
    double x = dc_ruler_place(&canvas->x, plot->x[i]), y = dc_ruler_place(up, plot->y[i]);
    if (plot->low && dc_ruler_shows(up, plot->low[i]) && dc_ruler_shows(up, plot->high[i]))
        fprintf(canvas->page,
                "<path class=\"spread\" d=\"M%.1f %.1fh8m-4 0V%.1fm-4 0h8\" fill=\"none\" "
                "stroke=\"%s\"/>\n",
                x - 4, dc_ruler_place(up, plot->low[i]), dc_ruler_place(up, plot->high[i]), colour);
    if (plot->mark == DC_MARK_SCATTER)
        fprintf(canvas->page,
                "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2\" fill=\"%s\" opacity=\".6\"/>\n", x, y,
                colour);
    else if (plot->mark == DC_MARK_LINE_AND_POINTS)
        fprintf(canvas->page,
                "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\" fill=\"%s\"><title>%g: "
                "%.4g</title></circle>\n",
                x, y, colour, plot->x[i], plot->y[i]);
}

void dc_draw_plots(FILE *page, const dc_chart *chart, const dc_plot *plots, int count) {
    canvas canvas = canvas_of(page, chart);
    for (const dc_plot *plot = plots; plot < plots + count; plot++)
        for (int64_t i = 0; i < plot->count; i++) {
            dc_ruler_include(&canvas.x, plot->x[i]);
            dc_ruler_include(&canvas.y, plot->y[i]);
            dc_ruler_include(&canvas.y, plot->low ? plot->low[i] : NAN);
            dc_ruler_include(&canvas.y, plot->low ? plot->high[i] : NAN);
        }
    dc_ruler_finish(&canvas.x, X_TICK_GAP);
    begin(&canvas);
    for (int tick = 0; tick < canvas.x.tick_count; tick++) {
        double place = dc_ruler_place(&canvas.x, canvas.x.ticks[tick]);
        put_line(&canvas, place, canvas.y.from, place, canvas.y.from + 4, GUIDE_COLOUR);
        put_x_label(&canvas, place, dc_ruler_say(&canvas.x, tick).text);
    }
    int coloured = 0;
    for (const dc_plot *plot = plots; plot < plots + count; plot++) {
        const char *colour = plot->mark == DC_MARK_GUIDE ? GUIDE_COLOUR : colour_of(coloured++);
        add_to_legend(&canvas, plot->name, colour, plot->mark == DC_MARK_SCATTER ? 11 : 3);
        if (plot->mark != DC_MARK_SCATTER)
            draw_line(&canvas, plot, colour);
        for (int64_t i = 0; i < plot->count; i++)
            if (shows(&canvas, plot, i))
                draw_point(&canvas, plot, i, colour);
    }
    end(&canvas);
}

static double bar_value(const dc_bars *bars, int bar, int layer) {
    double value = bars->values[(int64_t)bar * bars->layers + layer];
    return value > 0 && value < 1e290 ? value : 0;
}

static void draw_bar(canvas *canvas, const dc_bars *bars, int bar, double middle, double width) {
    double sum = 0;
    for (int layer = 0; layer < bars->layers; layer++) {
        double value = bar_value(bars, bar, layer), foot = dc_ruler_place(&canvas->y, sum);
        sum += value;
        double top = dc_ruler_place(&canvas->y, sum);
        if (value == 0)
            continue;
        fprintf(canvas->page,
                "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"><title>",
                middle - width / 2, top, width, foot - top, colour_of(layer));
        dc_page_text(canvas->page, bars->layer_names[layer] ? bars->layer_names[layer] : "");
        fprintf(canvas->page, " %.4g</title></rect>\n", value);
    }
}

void dc_draw_bars(FILE *page, const dc_chart *chart, const dc_bars *bars) {
    canvas canvas = canvas_of(page, chart);
    canvas.y = dc_ruler_of((dc_axis){.from_zero = true}, canvas.y.from, canvas.y.to);
    for (int bar = 0; bar < bars->count; bar++) {
        double sum = 0;
        for (int layer = 0; layer < bars->layers; layer++)
            sum += bar_value(bars, bar, layer);
        dc_ruler_include(&canvas.y, sum);
    }
    begin(&canvas);
    for (int layer = 0; layer < bars->layers; layer++)
        add_to_legend(&canvas, bars->layer_names[layer], colour_of(layer), 11);
    double room = (canvas.x.to - canvas.x.from) / fmax(1, bars->count), free_from = 0;
    for (int bar = 0; bar < bars->count; bar++) {
        double middle = canvas.x.from + (bar + 0.5) * room;
        double half_label = LETTER_WIDTH * (double)(strlen(bars->names[bar]) + 1) / 2;
        draw_bar(&canvas, bars, bar, middle, fmin(WIDEST_BAR, 0.7 * room));
        if (middle - half_label < free_from)
            continue;
        put_x_label(&canvas, middle, bars->names[bar]);
        free_from = middle + half_label;
    }
    end(&canvas);
}
