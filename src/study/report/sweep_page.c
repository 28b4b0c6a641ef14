#include "io/report/chart.h"
#include "study/report/sweep.h"

#include <math.h>

/* What a page shows at most; a sheet has every record. */
enum { MOST_ROWS = 500, MOST_CHARTS = 24, MOST_LINES = 8 };

/* Values that span more than this factor get a logarithmic axis. */
#define LOG_SPAN 30

static double number_in(const json_t *row, const char *part, const char *name) {
    const json_t *value = json_object_get(json_object_get(row, part), name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool spans_decades(const double *values, int count) {
    double least = INFINITY, most = -INFINITY;
    for (int i = 0; i < count; i++) {
        least = fmin(least, values[i]);
        most = fmax(most, values[i]);
    }
    return least > 0 && most > LOG_SPAN * least;
}

/* The settings of a row but one, which name its line. */
static dc_word others_of(const json_t *sweep, size_t row, size_t across) {
    dc_word text = {""};
    for (size_t column = 0; column < json_array_size(json_object_get(sweep, "varies")); column++)
        if (column != across)
            dc_append(text.text, sizeof text.text, "%s%s %s", *text.text ? ", " : "",
                      dc_sweep_entry(sweep, 0, column).text,
                      dc_sweep_entry(sweep, row + 1, column).text);
    return text;
}

/* Runs that share all other settings are one line. If that makes too many, or none of two points,
 * the runs are scattered. Returns whether there was anything to draw. */
static bool draw(FILE *page, const json_t *sweep, size_t across, const char *result) {
    const json_t *rows = json_object_get(sweep, "rows");
    const char *setting =
        json_string_value(json_array_get(json_object_get(sweep, "varies"), across));
    const size_t count = json_array_size(rows) < MOST_ROWS ? json_array_size(rows) : MOST_ROWS;
    dc_word names[MOST_ROWS];
    double x[MOST_ROWS], y[MOST_ROWS];
    bool taken[MOST_ROWS] = {0};
    for (size_t i = 0; i < count; i++)
        names[i] = others_of(sweep, i, across);
    dc_plot plots[MOST_ROWS];
    int lines = 0, points = 0;
    for (size_t first = 0; first < count; first++) {
        dc_plot plot = {*names[first].text ? names[first].text : NULL, DC_MARK_LINE_AND_POINTS, 0,
                        x + points, y + points};
        for (size_t i = first; i < count; i++) {
            if (taken[i] || strcmp(names[i].text, names[first].text) != 0)
                continue;
            taken[i] = true;
            x[points] = number_in(json_array_get(rows, i), "settings", setting);
            y[points] = number_in(json_array_get(rows, i), "result", result);
            if (!isnan(x[points] + y[points])) {
                points++;
                plot.count++;
            }
        }
        plots[lines] = plot;
        lines += plot.count > 0;
    }
    if (points < 2)
        return false;
    if (lines > MOST_LINES || lines == points) {
        plots[0] = (dc_plot){NULL, DC_MARK_SCATTER, points, x, y};
        lines = 1;
    }
    dc_draw_plots(page,
                  &(dc_chart){result,
                              {setting, spans_decades(x, points)},
                              {result, spans_decades(y, points)}},
                  plots, lines);
    return true;
}

void dc_page_sweep(FILE *page, const json_t *sweep) {
    const json_t *results = json_object_get(sweep, "results");
    const size_t rows = json_array_size(json_object_get(sweep, "rows"));
    dc_page_element(
        page, "h2", NULL,
        dc_word_printf("A sweep of %s", dc_excerpt(dc_text_at(sweep, "command")).text).text);
    fputs("<div class=\"table\"><table>\n", page);
    for (size_t line = 0; line <= rows && line <= MOST_ROWS; line++) {
        fputs("<tr>", page);
        for (size_t column = 0; column < dc_sweep_columns(sweep); column++)
            dc_page_element(page, line ? "td" : "th", NULL,
                            dc_sweep_entry(sweep, line, column).text);
        fputs("</tr>\n", page);
    }
    fputs("</table></div>\n", page);
    if (rows > MOST_ROWS)
        dc_page_element(page, "p", "caution",
                        "This table leaves runs out; a report as .csv has every record.");
    dc_page_begin_figures(page, false);
    int charts = 0;
    for (size_t across = 0; across < json_array_size(json_object_get(sweep, "varies")); across++)
        for (size_t i = 0; i < json_array_size(results) && charts < MOST_CHARTS; i++)
            charts += draw(page, sweep, across, json_string_value(json_array_get(results, i)));
    dc_page_end_figures(page);
}
